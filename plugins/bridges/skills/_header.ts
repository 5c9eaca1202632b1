/**
 * A skill's front matter. It is meant as YAML, but real headers hold `description: Use when: x` and
 * `argument-hint: [a] [b]`, which a YAML parser refuses. Only top-level text and flags matter, so those are read here.
 */
import { parseYaml } from "../../../kernel/boot/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Skill } from "./mod.ts";

export type Header = Omit<Skill, "load" | "resourceBase">;

/** Throws unless the text opens with a header. */
export function split(text: string): { header: string; body: string } {
  const lines = text.trimStart().split(/\r\n?|\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === "---");
  if (lines[0].trimEnd() !== "---" || end < 0) throw new Error("it must start with a header between two lines of ---");
  return { header: lines.slice(1, end).join("\n"), body: lines.slice(end + 1).join("\n").trim() };
}

/** `fileName` stands in for a missing `name`. Throws, saying why, if the skill cannot be used. */
export async function parseHeader(text: string, fileName: string): Promise<Header> {
  const entries = new Map<string, string>();
  const [, ...parts] = `\n${split(text).header.replace(/(^|\n)#[^\n]*/g, "")}`.split(/\n["']?([\w-]+)["']?[ \t]*:/);
  for (let index = 0; index < parts.length; index += 2) {
    entries.set(parts[index].toLowerCase().replaceAll("_", "-"), parts[index + 1]);
  }
  const field = async (key: string): Promise<string> => oneLine(await scalar(entries.get(key) ?? ""), 500);
  const flag = async (key: string): Promise<boolean | undefined> => {
    const value = await field(key);
    if (/^(true|yes|on|false|no|off)$/i.test(value)) return /^(true|yes|on)$/i.test(value);
    if (entries.has(key)) throw new Error(`${key} must be true or false`);
  };

  const name = (await field("name") || fileName).toLowerCase().replaceAll(" ", "-");
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.:-]{0,63}$/u.test(name)) {
    throw new Error("its name must be up to 64 letters, digits and hyphens");
  }
  const description = await field("description");
  if (!description) throw new Error("its header needs a description");
  return {
    name,
    description,
    hint: await field("argument-hint") || undefined,
    modelInvocable: !await flag("disable-model-invocation"),
    userInvocable: await flag("user-invocable") ?? true,
  };
}

/** What follows a key's colon, as text. Line breaks need no care: every field ends up on one line. */
async function scalar(source: string): Promise<string> {
  const value = source.trim();
  const block = /^[|>][-+\d]{0,2}[ \t]*(#[^\n]*)?(\n|$)/.exec(value);
  if (block) return value.slice(block[0].length);
  const [, single, double] = /^(?:'((?:[^']|'')*)'|"((?:[^"\\]|\\.)*)")(?:\s+#.*)?$/s.exec(value) ?? [];
  if (single !== undefined) return single.replaceAll("''", "'");
  // In "fixes issue #12" the author means no comment.
  if (double === undefined) return value.replace(/[ \t]#[ \t][^\n]*/g, "");
  return double.includes("\\") ? String(await parseYaml(`"${double}"`, "").catch(() => double)) : double;
}
