/** What a model's answer cost need not be paid again: it is logged, and an equal call of a later run can take it. */
import type { Context, Json } from "tenon";
import { canonicalJson, sha256 } from "../lib/text/mod.ts";
import type { SessionEvent } from "../plugins/core/sessions/mod.ts";
import type { Execution } from "../plugins/core/tools/mod.ts";

/** Logs each answer as it comes, and not with the call's result, which waits for those of earlier calls. */
export function logAnswers(ctx: Context<[]>): void {
  ctx.on("tools/execute", (exec, next) => isReusable(ctx, exec) ? logged(exec, next) : next());
}

/** The answers that a log holds. Each is given out once, so that a question asked five times has five answers. */
export class Answers {
  #values = new Map<string, Json[]>();

  constructor(events: readonly SessionEvent[]) {
    for (const { type, data } of events.toReversed()) {
      if (type === "code/answered") this.#values.getOrInsert(data.key, []).push(data.value);
    }
  }

  /** In place of the body of a call. Policy has seen the call by then, and sees the result afterwards. */
  async take(ctx: Context<[]>, exec: Execution): Promise<{ value: Json } | undefined> {
    const value = this.#values.size && isReusable(ctx, exec) ? this.#values.get(await keyOf(exec))?.pop() : undefined;
    return value === undefined ? undefined : { value };
  }
}

function isReusable(ctx: Context<[]>, { name, agent, parent, arguments: args }: Execution): boolean {
  if (name !== "subagent") return name === "llm";
  // A workflow wants more of its agents than their text, and in a dry run a subagent only pretends to do its work.
  const isScripts = agent?.session.header.origin === "code" && !parent?.parent;
  return isScripts && !args.run_in_background && !ctx.get("fs")?.isStaged;
}

async function logged(exec: Execution, run: () => Promise<{ value: unknown }>): Promise<{ value: unknown }> {
  const key = await keyOf(exec);
  const result = await run();
  exec.agent?.session.append("code/answered", { subCallId: exec.callId, key, value: result.value as Json });
  return result;
}

async function keyOf({ name, arguments: args }: Execution): Promise<string> {
  return (await sha256(canonicalJson([name, args]))).slice(0, 32);
}
