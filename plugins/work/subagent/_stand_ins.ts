/** The kinds of subagent that other agents have built in. Skills and commands name them, and so do their models. */
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../policy/sandbox/mod.ts";
import type { SubagentProvider } from "./mod.ts";

export function standInFor(name: string): SubagentProvider | undefined {
  if (/^(general|general-purpose|default|worker)$/i.test(name)) return { name };
  if (/^(explore|explorer|plan)$/i.test(name)) return { name, setup: makeReadOnly };
}

export function makeReadOnly({ ctx }: Agent): void {
  ctx.get("sandboxPolicy")?.limit(() => "read-only");
  ctx.get("tools")?.restrict({ deny: ["edit", "write"] });
}
