/** `/context`: what fills the window. */
import type { Context } from "tenon";
import type { Agent } from "../agents/mod.ts";
import type {} from "../commands/mod.ts";
import type { Message } from "../llm/mod.ts";
import { standardMeter, table, type TokenMeter } from "./mod.ts";

export const name = "tokens/context_command";
export const inject = ["commands", "llm"] as const;

/** What the built-in plugins add, as people would call it. */
const SOURCES: [RegExp, string][] = [
  [/^context\/instructions$/, "Instruction files"],
  [/^(context\/\w+_references|mcp\/resource)$/, "Attachments"],
  [/^(skills\/|subagent\/folders$|mcp\/prompt$)/, "Skills and commands"],
  [/^shell$/, "Your own commands"],
  [/^hooks\//, "From hooks"],
  [/^(jobs|subagent)$/, "Jobs and subagents"],
  [/^compaction/, "Summary"],
  [/^(prompt\/|context\/|(goal|schedule|checkpoints|conversation|agents)$)/, "Notes from Tenon"],
];

export function apply(ctx: Context<typeof inject>): void {
  ctx.commands.register({
    name: "context",
    description: "Show what fills the context window",
    async execute({ agent, signal }) {
      const { provider, model } = agent.config;
      const llm = agent.ctx.get("llm")!;
      await llm.prepare({ provider, model, sessionId: agent.id, signal });
      const meter = ctx.get("tokenMeter") ?? standardMeter(llm);
      const parts = [...await fixedParts(agent, meter), ...messageParts(agent, meter)].filter(([, tokens]) => tokens);
      const measured = meter.measure(agent.session, agent.config);
      // Before the first request, the log holds no prompt to measure.
      const used = agent.session.latest("request/header") ? measured.tokens : parts.reduce((sum, [, n]) => sum + n, 0);
      const { contextWindow } = measured;
      const size = contextWindow
        ? ` of ${contextWindow.toLocaleString("en")} tokens (${Math.round(100 * used / contextWindow)}%)`
        : " tokens";
      return [
        `${provider}/${model}: ${used.toLocaleString("en")}${size}`,
        table([["Part", "Estimate"], ...parts]),
        llm.resolveModel(provider, model).isWindowGuessed && "The window is a guess; give --context-window.",
      ].filter(Boolean).join("\n");
    },
  });
}

async function fixedParts(agent: Agent, meter: TokenMeter): Promise<[string, number][]> {
  const { system = "", tools = [] } = agent.session.latest("request/header")?.data.header ??
    { ...await agent.ctx.get("systemPrompt")?.assemble(agent), tools: agent.ctx.get("tools")?.schemas(agent) };
  return [
    ["System prompt", meter.estimateText(system)],
    [`Tools (${tools.length})`, tools.length && meter.estimateText(JSON.stringify(tools))],
  ];
}

/** Largest first. */
function messageParts({ session }: Agent, meter: TokenMeter): [string, number][] {
  const messages = session.deriveMessages();
  const calls = messages.flatMap(({ content }) => content.filter((block) => block.type === "tool-call"));
  const tools = new Map(calls.map(({ id, name }) => [id, name]));
  const labelOf = ({ source }: Message) => {
    if (source.kind === "tool") return `Results of ${tools.get(source.callId)}`;
    if (source.kind === "plugin") {
      return SOURCES.find(([id]) => id.test(source.plugin))?.[1] ?? `From the plugin ${source.plugin}`;
    }
    return source.kind === "user" ? "Your messages" : "Replies";
  };
  const sizeOf = (group: Message[]) => group.reduce((sum, message) => sum + meter.estimateMessage(message), 0);
  return Array.from(Map.groupBy(messages, labelOf), ([label, group]): [string, number] => [label, sizeOf(group)])
    .sort(([, a], [, b]) => b - a);
}
