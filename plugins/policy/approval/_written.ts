/** The rules that people write: putting them in force, and holding calls and hosts to `deny` and `ask`. */
import { type Context, messageOf } from "tenon";
import { counted } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Effect, RuleSet } from "../../core/approval/mod.ts";
import type { Finding } from "../../core/doctor/mod.ts";
import type { SessionEvents } from "../../core/sessions/mod.ts";
import type { Execution, PreDecision } from "../../core/tools/mod.ts";
import { whyNeverAdmits } from "../../../lib/commands/mod.ts";
import { callOf, isForHost, isForTool, placeFor, stopping } from "./_match.ts";
import { holds, looksAbsolute, regionsOf } from "./_paths.ts";
import { deniedBy, nameOf, parseRule, type Rule, stopsNothing } from "./_syntax.ts";

export { bindSandbox } from "./_bans.ts";

const EFFECTS: readonly Effect[] = ["deny", "ask", "allow"];
/** Where git, builds and tests keep their work. */
const TOOLS_FOLDERS = [".git", "node_modules", ".venv", "vendor", "target", "build", "dist", ".next", ".turbo"];

export function parseRules(ctx: Context<[]>, set: RuleSet): Rule[] {
  const { origin, folder, isForeign, passedOver = [] } = set;
  const unused = passedOver.length ? [`Tenon has no rules like these: ${passedOver.join(", ")}.`] : [];
  const parse = (effect: Effect, text: string): Rule[] => {
    try {
      const rule = parseRule(effect, text, origin);
      return [{ ...rule, path: rule.path && { ...rule.path, folder }, isForeign }];
    } catch (error) {
      // To go without one of these lets nothing happen that it would have stopped.
      if (!isForeign || (effect !== "allow" && !stopsNothing(text))) throw error;
      unused.push(messageOf(error));
      return [];
    }
  };
  const rules = EFFECTS.flatMap((effect) => (set[effect] ?? []).flatMap((text) => parse(effect, text)));
  for (const rule of rules) {
    const problem = rule.effect === "allow" && rule.command && whyNeverAdmits(rule.command);
    if (problem) unused.push(`The ${nameOf(rule)} allows nothing: ${problem}.`);
  }
  if (!isForeign) unused.forEach((message) => ctx.warn(message));
  else ctx.on("doctor/check", ({ report }) => reportOn(ctx, set, rules, unused).forEach(report));
  return rules;
}

function reportOn(ctx: Context<[]>, { origin }: RuleSet, rules: readonly Rule[], unused: readonly string[]): Finding[] {
  const idle = rules.filter((rule) => isIdle(ctx, rule) && !rule.text.startsWith("mcp__")).map(({ text }) => text);
  const notes = [
    ...unused,
    ...rules.flatMap((rule) => hindranceOf(ctx, rule) ?? []),
    ...idle.length ? [`No tool here matches ${idle.join(", ")}.`] : [],
  ];
  const message = [
    `${counted(rules.length, "rule")} from ${origin}`,
    ...notes.map((note) => note.replace(` of ${origin}`, "")),
  ];
  return [{ subject: "rules", status: notes.length ? "warn" : "ok", message: message.join("\n") }];
}

/** Other agents apply such a rule to their file tools alone, so people write it to save tokens. */
function hindranceOf(ctx: Context<[]>, rule: Rule): string | undefined {
  if (rule.effect !== "deny" || !rule.path) return undefined;
  const place = placeFor(ctx, undefined);
  const regions = regionsOf(rule.path, place);
  const needed = TOOLS_FOLDERS.filter((name) => regions.some((region) => holds(region, `${place.cwd}/${name}/a`)));
  if (needed.length === 0) return undefined;
  return `The ${nameOf(rule)} binds commands too, so those that need ${needed.join(" or ")} fail.`;
}

function isIdle(ctx: Context<[]>, rule: Rule, agent?: Agent): boolean {
  const mayBeCommand = rule.command && !/_|^[A-Z][A-Za-z]+$/.test(rule.text);
  // Each session gets a tool `skill` of its own, once it has a skill.
  const names = [...ctx.get("tools")?.names(agent) ?? [], ...ctx.get("skills") ? ["skill"] : []];
  return !!rule.tools && !mayBeCommand && !isForTool(rule, { names });
}

/** What `deny` and `ask` rules say to a call, if anything. */
export async function judge(
  ctx: Context<[]>,
  rules: readonly Rule[],
  exec: Execution,
): Promise<PreDecision | undefined> {
  const { agent, name: toolName, callId } = exec;
  const strict = rules.filter(({ effect }) => effect !== "allow");
  const matched = strict.length ? stopping(strict, await callOf(ctx, agent, toolName, exec.arguments)) : [];
  const denial = matched.find(({ effect }) => effect === "deny");
  if (denial) {
    logRuling(agent, "deny", [denial], { toolName, callId });
    return { kind: "deny", reason: `This ${toolName} call did not run: ${deniedBy(denial)}` };
  }
  if (matched.length === 0) return undefined;
  logRuling(agent, "ask", matched, { toolName, callId });
  const quoted = [...new Set(matched.map(({ text }) => `"${text}"`))].join(" and ");
  const origins = [...new Set(matched.map(({ origin }) => origin))].join(" and ");
  const demands = [...new Set(matched.map(demandOf))];
  return { kind: "ask", reason: `it matches ${quoted} in the ask list of ${origins}`, demands };
}

export function hostDenial(rules: readonly Rule[], agent: Agent, host: string): string | undefined {
  const denial = rules.find((rule) => rule.effect === "deny" && isForHost(rule, host));
  if (!denial) return undefined;
  logRuling(agent, "deny", [denial], { host });
  return `Cannot connect to ${host}: ${deniedBy(denial)}`;
}

export function demandOf({ text }: Rule): string {
  return `the ask rule ${text}`;
}

export function logRuling(
  agent: Agent | undefined,
  effect: Effect,
  rules: readonly Pick<Rule, "text" | "origin">[],
  about: Pick<SessionEvents["approval/ruled"], "toolName" | "callId" | "host">,
): void {
  const ruling = { effect, rules: [...new Set(rules)].map(({ text, origin }) => ({ rule: text, origin })), ...about };
  // One command may connect to a host a thousand times.
  const isRepeat = about.host &&
    JSON.stringify(agent?.session.latest("approval/ruled")?.data) === JSON.stringify(ruling);
  if (!isRepeat) agent?.session.append("approval/ruled", ruling);
}

const checked = new WeakSet<Rule>();

/** Warns once of each rule that is about nothing here, which can be told only when the tools are all there. */
export function warnOfIdleRules(ctx: Context<[]>, rules: readonly Rule[], agent?: Agent): void {
  for (const rule of rules.filter((rule) => !rule.isForeign && !checked.has(rule))) {
    checked.add(rule);
    // A rule in the home patch is for whichever projects have that server.
    const isForElsewhere = rule.text.startsWith("mcp__") &&
      !ctx.get("tools")?.names(agent).some((name) => name.startsWith("mcp__"));
    if (!isForElsewhere && isIdle(ctx, rule, agent)) {
      ctx.warn(`The ${nameOf(rule)} matches no tool here. Check its spelling; a command is written as Bash(name *).`);
    }
    if (rule.path && looksAbsolute(rule.path, placeFor(ctx, agent))) {
      ctx.warn(`The ${nameOf(rule)} starts at the top of the project. For the top of the disk, start it with "//".`);
    }
  }
}
