import type { Agent, AgentOptions, Outcome } from "../../core/agents/mod.ts";
import { pluginMessage, textOf } from "../../core/llm/mod.ts";
import type { TurnEnd } from "../../core/sessions/mod.ts";
import type { StopReason, SubagentInfo, SubagentResult } from "./mod.ts";

const STOP_REASONS: Partial<Record<TurnEnd["kind"], StopReason>> = {
  "aborted": "aborted",
  "max-tokens": "max-tokens",
  "blocked": "refusal",
};

/** One stretch of a child's life: it is loaded, works until it settles, and is unloaded. */
export class Run {
  /** Rejects only if the child could not start. */
  readonly result: Promise<SubagentResult>;
  #child?: Agent;
  /** What was sent before the child was there to take it. */
  #early: string[] = [];
  #state: "open" | "stopped" | "settled" = "open";

  constructor(readonly parent: Agent, readonly info: SubagentInfo, options: AgentOptions, prompt: string) {
    this.#early.push(prompt);
    parent.session.append("subagent/started", info);
    this.result = this.#run(options);
  }

  /** `false` if it is too late for this run. */
  send(text: string): boolean {
    if (this.#state !== "open") return false;
    // Not a person's message: a parent has no human authority to pass on.
    if (this.#child) this.#child.followup(pluginMessage("subagent", text, { task: true }));
    else this.#early.push(text);
    return true;
  }

  stop(): void {
    if (this.#state !== "open") return;
    this.#state = "stopped";
    this.#child?.cancel({ kind: "parent" });
  }

  async #run(options: AgentOptions): Promise<SubagentResult> {
    const { parent, info } = this;
    let child: Agent | undefined;
    let result: SubagentResult = { subagentId: info.id, stopReason: "error", output: "" };
    try {
      // Created from the parent's context, so that its scope lies inside the parent's.
      child = await parent.ctx.get("agents")!.create({ ...options, parent });
      await parent.ctx.announce("subagent/start", { ...info, agent: parent, child });
      return result = { ...result, ...await this.#work(child) };
    } finally {
      this.#state = "settled";
      await child?.dispose();
      if (parent.ctx.get("agents")?.get(parent.id) === parent) {
        parent.session.append("subagent/ended", { id: info.id, stopReason: result.stopReason });
      }
      if (child) parent.ctx.emit("subagent/end", { ...info, ...result, agent: parent, child });
    }
  }

  async #work(child: Agent): Promise<Omit<SubagentResult, "subagentId">> {
    const { session } = child;
    const firstSeq = session.events.length;
    this.#child = child;
    for (const text of this.#early.splice(0)) this.send(text);
    let outcome: Outcome = await child.whenSettled();
    while (child.status === "running") outcome = await child.whenSettled();
    const stopped = this.#state === "stopped";
    this.#state = "settled";

    const output = session.events.slice(firstSeq)
      .map((event) => event.type === "assistant/message" ? textOf(event.data.message.content) : "")
      .findLast((text) => text.trim()) ?? "";
    if (stopped) return { stopReason: "aborted", output, problem: outcome.problem ?? "It was stopped." };
    if (outcome.ok) return { stopReason: "completed", output };
    const end = session.latest("turn/end")?.data.reason.kind ?? "error";
    return { stopReason: STOP_REASONS[end] ?? "error", output, problem: outcome.problem };
  }
}
