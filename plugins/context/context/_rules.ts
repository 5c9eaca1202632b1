/** Rules: instruction files that come many to a folder, and whose header may say when they apply. */
import { messageOf } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { globMatcher } from "../../../lib/glob/mod.ts";
import type { Dialect } from "../../../lib/places/mod.ts";
import { noteUnread, split } from "../../../lib/prompt_files/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import { digestOf, inBatches, type Instructions, type Reader, USER } from "./_reader.ts";

export interface Rule extends Instructions {
  /** Absent if it always applies. Else it does once a file that it `matches` is used, or a person says `@name`. */
  when?: { name: string; matches?(path: string): boolean };
}

/** A folder of rules, or a file of OpenCode's settings. */
export interface RuleSource {
  path: string;
  dialect: Dialect;
}

const MAX_DEPTH = 6;
const PATTERN_KEYS = ["paths", "globs", "applyTo"];

export async function rulesIn(reader: Reader, scope: string, { path, dialect }: RuleSource): Promise<Rule[]> {
  if (dialect === "opencode") return listedIn(reader, scope, path);
  const rules: Rule[] = [];
  const index: string[] = [];
  for (const file of await inBatches(await walk(reader, scope, path), (each) => reader.read(scope, each))) {
    try {
      const { rule, description } = file ? await ruleOf(reader, file, dialect) : {};
      if (rule) rules.push(rule);
      if (rule && description) index.push(`${rule.path}: ${description}`);
    } catch (error) {
      reader.skip(file!.path, messageOf(error));
    }
  }
  if (index.length === 0) return rules;
  const text = `Before work that one of these rules is about, read its file.\n${index.join("\n")}`;
  return [...rules, { path, real: path, scope, text, digest: await digestOf(text) }];
}

/** It has a `description` if the model is to decide by that. */
async function ruleOf(
  reader: Reader,
  file: Instructions,
  dialect: Dialect,
): Promise<{ rule: Rule; description?: string }> {
  const { header, body } = split(file.text);
  const rule = { ...file, text: body, digest: await digestOf(body) };
  const patterns = (await Promise.all(PATTERN_KEYS.map((key) => header.list(key)))).flat();
  const isAlways = await header.flag("alwaysApply") ?? (dialect === "claude" && patterns.length === 0);
  const description = await header.text("description", 1024);
  const name = await header.text("name") ||
    file.path.replace(/\/RULE\.md$/, "").split("/").at(-1)!.replace(/(\.instructions)?\.mdc?$/i, "");
  for (const problem of noteUnread(header)) reader.note(problem, file.path);
  if (isAlways || patterns.some((pattern) => /^\*\*(\/\*)?$/.test(pattern))) return { rule };
  if (patterns.length === 0) return { rule: { ...rule, when: { name } }, description };
  const matches = matcherOf(patterns, file.scope === USER ? reader.root : file.scope, dialect);
  return { rule: { ...rule, when: { name, matches } } };
}

/** For real paths. To all but Claude Code, `*.ts` means any depth. A folder stands for all that is in it. */
function matcherOf(patterns: string[], base: string, dialect: Dialect): (path: string) => boolean {
  const compile = (written: string) => {
    const start = dialect !== "claude" && !written.includes("/") ? "**/" : "";
    const pattern = start + written.replace(/^\.?\/|\/$/g, "");
    return (pattern.includes("*") ? [pattern] : [pattern, `${pattern}/**`]).map(globMatcher);
  };
  const included = patterns.filter((pattern) => !pattern.startsWith("!")).flatMap(compile);
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).flatMap((it) => compile(it.slice(1)));
  const prefix = base.replace(/\/?$/, "/");
  return (path) => {
    const isMatch = (matches: (path: string) => boolean): boolean => matches(path.slice(prefix.length));
    return path.startsWith(prefix) && (included.length === 0 || included.some(isMatch)) && !excluded.some(isMatch);
  };
}

/** The Markdown files under a folder. Links are followed as far as they may be, and round no circle. */
async function walk(
  reader: Reader,
  scope: string,
  folder: string,
  visited = new Set<string>(),
  depth = 0,
): Promise<string[]> {
  const fs = reader.fs(scope);
  if ((await fs.stat(folder).catch(() => undefined))?.type !== "directory") return [];
  const paths: string[] = [];
  try {
    if (depth > MAX_DEPTH) throw new Error("it is nested too deeply");
    const real = await reader.permitted(scope, folder);
    if (visited.has(real)) return [];
    visited.add(real);
    for (const { name, type } of await fs.listDir(real)) {
      const path = `${folder}/${name}`;
      if (/^\.|^readme\.md$/i.test(name)) continue;
      if (/\.mdc?$/i.test(name) && type !== "directory") paths.push(path);
      else if (type === "file") reader.note("Left out, as it is not Markdown", path);
      else paths.push(...await walk(reader, scope, path, visited, depth + 1));
    }
  } catch (error) {
    reader.skip(folder, messageOf(error));
  }
  return paths;
}

/** What the `instructions` of OpenCode's settings name. Relative paths are the project's, whoever names them. */
async function listedIn(reader: Reader, scope: string, path: string): Promise<Rule[]> {
  const file = await reader.read(scope, path);
  if (!file) return [];
  const rules: Rule[] = [];
  try {
    const { instructions = [] } = await readSettings(path, file.text);
    for (const entry of [instructions].flat().map(String)) {
      const owner = scope === USER && !/^[/~]/.test(entry) ? reader.root : scope;
      const paths = /^https?:/.test(entry) ? [] : await expanded(reader, owner, entry);
      const files = (await inBatches(paths, (each) => reader.read(owner, each))).filter((each) => each !== undefined);
      if (/^https?:/.test(entry)) reader.note("Not fetched", entry);
      else if (files.length === 0) reader.note('An entry of "instructions" brings in no file', entry);
      rules.push(...files);
    }
  } catch (error) {
    reader.skip(path, messageOf(error));
  }
  return rules;
}

async function expanded(reader: Reader, scope: string, entry: string): Promise<string[]> {
  const fs = reader.fs(scope);
  const [, fixed = "", pattern] = /^([^*?[{]*\/)?(.*)$/s.exec(entry)!;
  const folder = fixed.startsWith("~/") ? await fs.resolve(fixed) : resolvePath(scope, fixed || ".");
  if (!/[*?[{]/.test(pattern)) return [resolvePath(folder, pattern)];
  // Nothing outside the project is even searched.
  const real = await reader.permitted(scope, folder).catch((error) => reader.skip(entry, messageOf(error)));
  const found = real ? await fs.glob(`./${pattern}`, { cwd: real }).catch(() => undefined) : undefined;
  return found?.items.map((item) => resolvePath(folder, item)) ?? [];
}
