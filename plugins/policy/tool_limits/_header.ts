/** From the keys of a header to rules. Each throws if it cannot tell what is meant, since a guess might give too much. */
import { isRecord } from "tenon";
import type { Entry } from "../../../lib/prompt_files/mod.ts";
import type { ToolRule } from "./mod.ts";

const VERDICTS = new Map<unknown, boolean>([[true, true], [false, false], ["allow", true], ["ask", false], [
  "deny",
  false,
]]);
/** A tool, and what is in its brackets, which may be a folder such as `(auth)`. */
const ITEM = /([^\s()]+)(?:\(((?:[^()]|\([^()]*\))*)\))?/g;
const COMMA_OUTSIDE_BRACES = /,(?![^{}]{0,500}\})/;

/** `tools`, as a list or as OpenCode's switches, and OpenCode's `permission`. */
export async function allowListOf({ place, header, note }: Entry): Promise<ToolRule[]> {
  const rules: ToolRule[] = [];
  const switches = await header.map("tools");
  const listed = switches ? [] : await header.list("tools");
  if (!switches && header.has("tools") && !/^(all|all tools|inherit)$/i.test(listed.join())) {
    rules.push({ tool: "*", isAllowed: false }, ...rulesOf(listed, true));
  }
  const permission = await header.map("permission") ??
    (header.has("permission") ? { "*": await header.text("permission") } : {});
  for (const [tool, value] of [switches ?? {}, permission].flatMap(Object.entries)) {
    for (const [pattern, verdict] of Object.entries(isRecord(value) ? value : { "*": value })) {
      const isAllowed = VERDICTS.get(verdict);
      if (isAllowed === undefined) throw new Error(`what it says of ${tool} must be true, false, allow, ask or deny`);
      if (verdict === "ask") note('"ask" refuses, as a subagent can ask nobody');
      rules.push({ tool, ...pattern !== "*" && { pattern }, isAllowed });
    }
  }
  // To all but Claude Code, `edit` is every way of changing a file.
  return rules.map((rule) =>
    rule.tool === "edit" && place.dialect !== "claude" ? { ...rule, tool: "editFiles" } : rule
  );
}

export async function denyListOf({ header }: Entry): Promise<ToolRule[]> {
  return rulesOf(await header.list("disallowedTools"), false);
}

/** Such as `Read`, `Bash(git diff:*)` or `Agent(a, b)`. */
function rulesOf(entries: readonly string[], isAllowed: boolean): ToolRule[] {
  const unclear = entries.find((entry) => entry.replace(ITEM, "").trim());
  if (unclear) throw new Error(`the brackets of "${unclear}" must be closed, and follow the tool's name at once`);
  return entries.flatMap((entry) => [...entry.matchAll(ITEM)]).flatMap(([, tool, inside]) => {
    if (!inside || inside === "*") return [{ tool, isAllowed }];
    return inside.split(COMMA_OUTSIDE_BRACES).map((pattern) => ({
      tool,
      pattern: pattern.trim().replace(/(?<!\s)\s*:\*$/, " *"),
      isAllowed,
    }));
  });
}
