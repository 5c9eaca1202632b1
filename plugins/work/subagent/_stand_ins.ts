/** The kinds of subagent that other agents have built in. Skills and commands name them, and so do their models. */
import type { Agent } from "../../core/agents/mod.ts";
import type { SubagentProvider } from "./mod.ts";

export function standInFor(name: string): SubagentProvider | undefined {
  if (/^(general|general-purpose|default|worker)$/i.test(name)) return { name };
  if (/^(explore|explorer|plan)$/i.test(name)) return { name, setup: (child) => makeReadOnly(child, name) };
}

async function makeReadOnly(child: Agent, name: string): Promise<void> {
  const { confine } = await import("../../policy/tool_limits/mod.ts");
  confine(child, `The agent "${name}"`, { rules: [], isReadOnly: true });
}
