/** The tools that the file of an agent, a skill or a command leaves to it. They only take away. Import it lazily. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../sandbox/mod.ts";
import { permits, rulesAbout } from "./_calls.ts";
import { isAbout } from "./_names.ts";

export { allowListOf, denyListOf } from "./_header.ts";

export type ToolRule = {
  /** In any agent's words, perhaps with `*`. */
  tool: string;
  /** For a command, a path, a host, a skill or an agent. Without one, the rule is about every call. */
  pattern?: string;
  isAllowed: boolean;
};

export type ToolLimits = {
  /** The last that matches a call decides. With none, it may go on to the rest of policy. */
  rules: readonly ToolRule[];
  isReadOnly: boolean;
};

/** Holds the calls in the scope of `ctx` to the limits, whenever their tool appears. `who` starts a sentence. */
export function enforce(ctx: Context<[]>, who: string, limits: ToolLimits): void {
  if (limits.isReadOnly) ctx.get("sandboxPolicy")?.limit(() => "read-only");
  ctx.get("tools")?.guard(async (exec) => {
    const rules = rulesAbout(limits, exec.name);
    if (await permits(rules, exec)) return undefined;
    const allowed = rules.flatMap(({ pattern, isAllowed }) => pattern && isAllowed ? [pattern] : []);
    return `${who} does not allow this ${exec.name} call.${allowed.length ? ` It allows: ${allowed.join(", ")}.` : ""}`;
  });
}

/** For the whole life of a subagent, which is then not even offered what it cannot use. */
export function confine(child: Agent, who: string, limits: ToolLimits): void {
  const isUsable = (tool: string): boolean =>
    rulesAbout(limits, tool).findLast(({ pattern, isAllowed }) => isAllowed || !pattern)?.isAllowed ?? true;
  const tools = child.ctx.get("tools");
  tools?.restrict({ deny: tools.names(child.parent).filter((tool) => !isUsable(tool)) });
  enforce(child.ctx, who, limits);
}

/** The names in the rules that are about none of `tools`, nor about one that comes and goes. */
export function unmatched({ rules }: ToolLimits, tools: readonly string[]): string[] {
  const known = [...tools, "skill", "lsp", "web_search", "ask_user_question"];
  return rules.map(({ tool }) => tool).filter((tool) => !known.some((name) => isAbout(tool, name)));
}
