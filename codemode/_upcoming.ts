/** Says which tools a program names, as soon as that shows, so that a sandbox or a checkpoint can be under way. */
import type { Context } from "tenon";
import type { Agent } from "../plugins/core/agents/mod.ts";
import { RUN_CODE } from "../plugins/core/tools/mod.ts";

const CALL = /tools\.(\w+)\(/g;
/** Longer than the start of any call. */
const TAIL_LENGTH = 80;

export function announceCallsIn(agent: Agent, code: string): void {
  const names = new Set(Array.from(code.matchAll(CALL), ([, name]) => name));
  if (names.size) agent.ctx.emit("tools/upcoming", { agent, names: [...names] });
}

/** While the model is still writing a program. A name may come in several chunks. */
export function announceStreamedCalls(ctx: Context<[]>): void {
  const tails = new WeakMap<Agent, string>();
  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (chunk.type !== "tool-call-delta" || chunk.name !== RUN_CODE) return;
    const text = (tails.get(agent) ?? "") + chunk.argumentsDelta;
    tails.set(agent, text.slice(text.lastIndexOf("(") + 1).slice(-TAIL_LENGTH));
    announceCallsIn(agent, text);
  });
}
