/** A replacement for the agent loop: one request a turn, and no tools. */
import type { Context } from "tenon";

export const name = "plain-loop";
export const inject = ["agents", "llm", "systemPrompt"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.agents.registerLoop(async ({ agent, turn, signal, claim }) => {
    const { session, config } = agent;
    const step = { turn, step: 1 };
    const { system } = await ctx.systemPrompt.assemble(agent);

    // What the model sees is logged first and then read from the log. Any other request is refused.
    session.append("step/start", step);
    for (const message of claim()) session.append("user/message", message);
    const reason = session.latest("request/header") ? "change" : "initial";
    const { header } =
      session.append("request/header", { header: { config, adapterDefaults: [], system }, reason }).data;
    const request = { ...header.config, system, messages: session.deriveMessages(), sessionId: session.id, signal };

    const { content, usage, finish } = await ctx.llm.generate(request);
    if ("failure" in finish) return { kind: "error", error: finish.failure };
    const source = { kind: "model", provider: config.provider, model: config.model } as const;
    const message = { id: crypto.randomUUID(), role: "assistant", content, source } as const;
    session.append("assistant/message", { ...step, message, usage });
    session.append("step/end", step);
    return { kind: "completed" };
  });
}
