/** `/rules`. */
import { TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { ListedRule } from "../../core/approval/mod.ts";
import { describe, type SavedRules } from "./_saved.ts";
import type { Rule } from "./_syntax.ts";

export async function runCommand(
  agent: Agent,
  input: string,
  written: readonly Rule[],
  store: SavedRules,
): Promise<string> {
  const saved = await store.list(agent);
  if (!input) return listing(written, saved);
  const which = /^remove\s+(.+)/s.exec(input)?.[1];
  if (!which) throw new TenonError("USAGE", "Use /rules, or /rules remove with a rule's number, its text, or all.");
  const chosen = saved.filter(({ text }, index) => ["all", text, String(index + 1)].includes(which));
  if (chosen.length === 0) {
    const origin = written.find(({ text }) => text === which)?.origin;
    const hint = origin ? `It is written in ${origin}; remove it there.` : "/rules lists them.";
    throw new TenonError("USAGE", `No saved rule matches "${which}". ${hint}`);
  }
  for (const rule of chosen) await store.remove(agent, rule);
  return chosen.map(({ saved, origin }) => `Removed from ${origin}: ${describe(saved!)}`).join("\n");
}

export function listed({ effect, text, origin, saved }: Rule): ListedRule {
  return { effect, text: saved ? describe(saved) : text, origin, isSaved: saved !== undefined };
}

export async function remove(
  agent: Agent,
  { text, origin }: Pick<ListedRule, "text" | "origin">,
  store: SavedRules,
): Promise<boolean> {
  const rule = (await store.list(agent)).find((rule) => rule.origin === origin && listed(rule).text === text);
  if (rule) await store.remove(agent, rule);
  return rule !== undefined;
}

function listing(written: readonly Rule[], saved: readonly Rule[]): string {
  const lines = [
    ...written.map(({ effect, text, origin }) => ({ heading: `From ${origin}:`, line: `${effect.padEnd(5)} ${text}` })),
    ...saved.map(({ saved, origin }, index) => ({
      heading: `Saved for ${origin}:`,
      line: `${index + 1}. allow ${describe(saved!)}`,
    })),
  ];
  if (lines.length === 0) return "There are no rules. Save one at an approval, or write them in your tenon.patch.yml.";
  const groups = [...Map.groupBy(lines, ({ heading }) => heading)]
    .flatMap(([heading, group]) => [heading, ...group.map(({ line }) => `  ${line}`)]);
  return [...groups, ...saved.length ? ["/rules remove NUMBER removes a saved one."] : []].join("\n");
}
