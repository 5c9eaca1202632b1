/** A denied path or host is handed to the sandbox, which keeps file tools, searches and commands from it alike. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { PathBan } from "../sandbox/mod.ts";
import { placeFor } from "./_match.ts";
import { type Findings, holds, isTooWide, pathsIn, type Region, regionsOf } from "./_paths.ts";
import type { Place } from "./_project.ts";
import { deniedBy, nameOf, type Rule } from "./_syntax.ts";

export function bindSandbox(ctx: Context<["sandboxPolicy"]>, rules: readonly Rule[]): void {
  for (const access of ["read", "write"] as const) {
    const denials = rules.filter(({ effect, path }) => effect === "deny" && path?.access === access);
    if (denials.length) ctx.sandboxPolicy.ban(banOf(ctx, access, denials));
  }
  // `WebFetch(domain:...)` is written with one tool in mind, and is no reason to take the network from other programs.
  if (rules.some(({ effect, host, text }) => effect !== "allow" && host && /^network/i.test(text))) {
    ctx.sandboxPolicy.filterHosts();
  }
}

function banOf(ctx: Context<[]>, access: PathBan["access"], rules: readonly Rule[]): PathBan {
  const known = new WeakMap<Place, (Region & { rule: Rule })[]>();
  let latest = { walked: "", findings: new Map() as Findings };
  const warned = new Set<Rule>();
  const locate = (place: Place) =>
    rules.flatMap((rule) => regionsOf(rule.path!, place).map((region) => ({ ...region, rule })));

  function reason(agent: Agent | undefined, realPath: string): string | undefined {
    const region = known.getOrInsertComputed(placeFor(ctx, agent), locate).find((region) => holds(region, realPath));
    return region && deniedBy(region.rule);
  }

  function paths(agent: Agent | undefined): Promise<string[]> {
    const place = placeFor(ctx, agent);
    // A link on the way may have changed.
    const regions = locate(place);
    known.set(place, regions);
    for (const { rule } of regions.filter((region) => isTooWide(region, place) && !warned.has(region.rule))) {
      warned.add(rule);
      ctx.warn(`The ${nameOf(rule)} binds commands only in ${place.top}. To bind them elsewhere, name those folders.`);
    }
    const walked = JSON.stringify([place.top, regions.flatMap(({ folder, glob }) => glob ? folder : [])]);
    if (latest.walked !== walked) latest = { walked, findings: new Map() };
    return pathsIn(regions, place, latest.findings);
  }

  return { access, reason, paths };
}
