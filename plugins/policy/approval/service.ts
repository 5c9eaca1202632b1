/** Rules and approvals. A run that has no rule and asks no question loads no more than this file. */
import { type Context, type Disposer, Registry } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { type Approval, type ApprovalPolicy, CONFIGURED, type RuleSet } from "../../core/approval/mod.ts";
import type { Command } from "../../core/commands/mod.ts";
import { RUN_CODE } from "../../core/tools/mod.ts";
import type { Questions } from "./_questions.ts";
import type { Rule } from "./_syntax.ts";

export const name = "approval/service";

const Policy = z.enum(["ask", "never"]);
const Rules = z.array(z.string().trim().min(1)).default([]);
export const Config = z.strictObject({
  policy: Policy.optional().describe("For new sessions. By default never with danger-full-access, else ask"),
  override: Policy.optional().describe("A policy that also replaces that of a resumed session, as the flag does"),
  deny: Rules.describe("What never happens, in any mode: Read(./private/**), Bash(git push *), Network(*.example.com)"),
  ask: Rules.describe(
    "What always needs approval: the same forms, tools (write, mcp__github__*) and commands (rm -rf *)",
  ),
  allow: Rules.describe("What needs no approval, unless an ask rule or a hook insists or it asks for a wider sandbox"),
});

export async function apply(ctx: Context<[]>, config: z.infer<typeof Config>): Promise<void> {
  const sets = new Registry<readonly Rule[]>("rule set");
  const rulesFor = (agent?: Agent) => sets.list((agent?.ctx ?? ctx).scope).flat();
  const written = () => import("./_written.ts");
  let loading: Promise<Questions> | undefined;
  const questions = () => loading ??= import("./_questions.ts").then(({ Questions }) => new Questions(ctx));

  function policy(agent: Agent): ApprovalPolicy {
    if (agent.parent || agent.session.header.origin === "subagent") return "never";
    return agent.session.latest("approval/policy")?.data.policy ?? config.override ?? config.policy ?? "ask";
  }

  function setPolicy({ session }: Agent, policy: ApprovalPolicy): void {
    if (session.latest("approval/policy")?.data.policy !== policy) session.append("approval/policy", { policy });
  }

  async function addRules(caller: Context<[]>, set: RuleSet): Promise<Disposer> {
    const { parseRules, bindSandbox } = await written();
    const rules = parseRules(caller, set);
    const remove = sets.add(caller, Symbol(), rules);
    const bans = caller.inject(["sandboxPolicy"], (own) => bindSandbox(own, rules));
    await bans;
    return async () => {
      await remove();
      await bans.dispose();
    };
  }

  const { deny, ask, allow } = config;
  if (deny.length || ask.length || allow.length) await addRules(ctx, { origin: CONFIGURED, deny, ask, allow });

  ctx.provide("approval", (caller): Approval => ({
    policy,
    setPolicy,
    configured: { policy: config.policy, override: config.override },
    addRules: (set) => addRules(caller, set),
    async rules(agent) {
      const { listed } = await import("./_command.ts");
      return [...rulesFor(agent), ...await (await questions()).saved.list(agent)].map(listed);
    },
    removeRule: async (agent, rule) => (await import("./_command.ts")).remove(agent, rule, (await questions()).saved),
    request: async (request) => (await questions()).decide(request, rulesFor(request.agent)),
    async hostDenial(agent, host) {
      const rules = rulesFor(agent);
      return rules.length ? (await written()).hostDenial(rules, agent, host) : undefined;
    },
    async asksAbout(agent, host) {
      const rules = rulesFor(agent).filter(({ effect }) => effect === "ask");
      if (rules.length === 0) return false;
      const { isForHost } = await import("./_match.ts");
      return rules.some((rule) => isForHost(rule, host));
    },
  }));

  ctx.on("tools/pre-execute", async (exec, next) => {
    const rules = rulesFor(exec.agent);
    if (rules.length === 0) return next();
    const { judge, warnOfIdleRules } = await written();
    // Before a program starts, the tools of MCP servers may still be on their way.
    if (exec.name !== RUN_CODE) warnOfIdleRules(ctx, rules, exec.agent);
    return await judge(ctx, rules, exec) ?? next();
  }, { prepend: true });

  ctx.on("agent/request", async ({ agent }, next) => {
    const rules = rulesFor(agent);
    if (rules.length) (await written()).warnOfIdleRules(ctx, rules, agent);
    return next();
  });

  // A command's own error would say nothing of a rule.
  ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
    systemPrompt.context({ name: "rules", text: (agent) => describeDeniedPaths(rulesFor(agent)) });
  });

  const command: Command = {
    name: "rules",
    description: "List the rules in force, or remove a saved one",
    hint: "[remove NUMBER]",
    async execute({ agent, input }) {
      const { runCommand } = await import("./_command.ts");
      return runCommand(agent, input, rulesFor(agent), (await questions()).saved);
    },
  };
  ctx.inject(["commands"], ({ commands }) => commands.register({ ...command, yields: true }));
}

function describeDeniedPaths(rules: readonly Rule[]): string | undefined {
  const denied = rules.filter(({ effect, path }) => effect === "deny" && path).map(({ text }) => text);
  if (denied.length === 0) return undefined;
  return `The user's rules deny ${[...new Set(denied)].join(", ")}. ` +
    "To commands, those paths look read-only, unreadable or missing.";
}
