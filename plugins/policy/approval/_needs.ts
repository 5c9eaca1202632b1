/** A question as the separate things that it asks for, and the rules that can answer each. */
import { within } from "../../../kernel/boot/mod.ts";
import { parseHost } from "../../../lib/hosts/mod.ts";
import type { ApprovalRequest } from "../../core/approval/mod.ts";
import { type Call, covering, isForHost } from "./_match.ts";
import type { Rule } from "./_syntax.ts";
import { demandOf } from "./_written.ts";

export type Need =
  /** `demands` are the `ask` rules about that host. */
  | { host: string; demands: readonly string[] }
  | { grant: string }
  /** Unless it is a demand, a written `allow` answers it too. */
  | { askedBy: string; isDemand: boolean };

/** A request that tells none, such as for a plugin's permissions, is for a person alone. */
export function needsOf({ concerns, host }: ApprovalRequest, rules: readonly Rule[]): Need[] {
  const hostNeed = (host: string): Need => ({
    host,
    demands: rules.filter((rule) => rule.effect === "ask" && isForHost(rule, host)).map(demandOf),
  });
  if (!concerns) return host ? [hostNeed(host)] : [];
  return concerns.flatMap(({ owner, host, grants = [], demands = [] }) => {
    const needs: Need[] = [
      ...host ? [hostNeed(host)] : [],
      ...grants.map((grant) => parseHost(grant)?.port ? hostNeed(grant) : { grant }),
      ...demands.map((askedBy) => ({ askedBy, isDemand: true })),
    ];
    return needs.length ? needs : [{ askedBy: `the plugin ${owner}`, isDemand: false }];
  });
}

/** The rules that answer a need of a call, or `undefined` if a person must. */
export function answerTo(need: Need, call: Call, rules: readonly Rule[]): Rule[] | undefined {
  const allows = rules.filter(({ effect }) => effect === "allow");
  if ("grant" in need) {
    const isHeld = (held: string) => held === need.grant || (held.startsWith("/") && within(held, need.grant));
    return covering(allows.filter(({ saved }) => saved?.grants?.some(isHeld)), call);
  }
  if ("askedBy" in need) {
    return covering(allows.filter(({ saved }) => saved ? saved.askedBy?.includes(need.askedBy) : !need.isDemand), call);
  }
  const fit = allows.filter(({ saved }) => need.demands.every((demand) => saved?.askedBy?.includes(demand)));
  const rule = fit.find((rule) => isForHost(rule, need.host));
  if (rule) return [rule];
  // A tool that only fetches would be allowed in vain without its host. A command is not thereby given any.
  return call.kind === "fetch" && call.host === need.host
    ? covering(fit.filter(({ saved }) => !saved), call)
    : undefined;
}
