/** Finds the instruction files that apply to one agent. */
import { OPENCODE_SETTINGS, userPath } from "../../../lib/places/mod.ts";
import type { Fs } from "../../machines/fs/mod.ts";
import { within } from "../../policy/sandbox/mod.ts";
import { folderOf, inBatches, type Instructions, join, type Reader, USER } from "./_reader.ts";
import type { Rule, RuleSource } from "./_rules.ts";

export interface Settings {
  files: readonly string[];
  userHome: string | false;
  home: string;
}

/** Codex reads this in place of the `AGENTS.md` beside it. */
const OVERRIDE = "AGENTS.override.md";
const OTHER_FILES = [".cursorrules", ".github/copilot-instructions.md", ".claude/CLAUDE.md", ".claude/CLAUDE.local.md"];
const RULES: readonly RuleSource[] = [
  { path: ".github/instructions", dialect: "copilot" },
  { path: ".cursor/rules", dialect: "cursor" },
  { path: ".claude/rules", dialect: "claude" },
  { path: ".tenon/rules", dialect: "claude" },
  ...OPENCODE_SETTINGS.project.map((path): RuleSource => ({ path, dialect: "opencode" })),
];
const USER_FILES = [
  ".copilot/copilot-instructions.md",
  ".config/opencode/AGENTS.md",
  ".codex/AGENTS.md",
  `.codex/${OVERRIDE}`,
  ".claude/CLAUDE.md",
];
const USER_RULES: readonly RuleSource[] = [
  { path: ".copilot/instructions", dialect: "copilot" },
  { path: ".cursor/rules", dialect: "cursor" },
  { path: ".claude/rules", dialect: "claude" },
  ...OPENCODE_SETTINGS.user.map((path): RuleSource => ({ path, dialect: "opencode" })),
];
/** Cuts the path of a file that an agent keeps in a project down to the folder that it is about. */
const AGENTS_OWN =
  /\/(\.(claude|cursor|github|opencode|tenon)\/(?!.*\/\.(claude|cursor|github|opencode|tenon)\/).*|\.cursorrules|opencode\.jsonc?|AGENTS\.override\.md)$/s;

/** What one folder holds. Its files are looked at again after each step, and its rules, which may be many, each turn. */
interface Holdings {
  paths: string[];
  files: Instructions[];
  rules: Rule[];
}

export class InstructionFiles {
  #reader: Reader;
  #chain: readonly string[];
  #settings: Settings;
  /** The folders that have been searched in this turn. */
  #folders = new Map<string, Holdings>();
  /** In this turn, by the importer's path and digest. */
  #imports = new Map<string, Instructions[]>();
  #touched = new Set<string>();
  #isStale = false;
  /** The paths of the rules whose condition has been met. */
  #met = new Set<string>();
  #last: Instructions[] = [];

  /** `chain` is the project's root, then each folder down to the working one. */
  constructor(reader: Reader, chain: readonly string[], settings: Settings) {
    this.#reader = reader;
    this.#chain = chain;
    this.#settings = settings;
  }

  /** Notes that a tool used a real path. It does no I/O: a program may call it for every file of a project. */
  touch(path: string): void {
    this.#touched.add(path);
    if (this.#reader.forget(path) || this.#scopeOf(path) !== undefined) this.#isStale = true;
  }

  /** The rules that have been found and do not apply yet. */
  waiting(): Rule[] {
    return [...this.#folders.values()].flatMap(({ rules }) => rules).filter((rule) => !this.#applies(rule));
  }

  /**
   * Broadest first. Unless `fresh`, a folder that held nothing is not searched again. `known` files stay watched, and
   * `named` is what a person has just written after `@`.
   */
  async list(fresh: boolean, known: readonly string[], named: readonly string[] = []): Promise<Instructions[]> {
    if (!fresh && this.#touched.size + named.length === 0) return this.#last;
    const touched = [...this.#touched];
    this.#touched.clear();
    if (fresh || this.#isStale) {
      this.#folders.clear();
      this.#imports.clear();
      this.#isStale = false;
    }

    const wanted = new Set([USER, ...this.#chain]);
    for (let folder of [...touched.map(folderOf), ...known.flatMap((path) => this.#scopeOf(path) ?? [])]) {
      for (; within(this.#reader.root, folder) && !wanted.has(folder); folder = folderOf(folder)) wanted.add(folder);
    }
    const held = await inBatches([...wanted].sort(), (folder) => this.#search(folder));
    for (const { path, when } of held.flatMap(({ rules }) => rules)) {
      const isNamed = when &&
        named.some((word) => word.replace(/\.mdc?$/, "").toLowerCase() === when.name.toLowerCase());
      if (isNamed || known.includes(path) || (when?.matches && touched.some(when.matches))) this.#met.add(path);
    }
    // Where there is no room for all, the first go, so a folder's main files come after its rules.
    const files = held.flatMap(({ rules, files }) => [...rules.filter((rule) => this.#applies(rule)), ...files]);
    const all = (await inBatches(files, (file) => this.#withImports(file))).flat();
    const main = held.flatMap(({ files }) => files).filter(({ path }) => this.#isMain(path));
    return this.#last = distinct(all, [...main, ...files]);
  }

  #isMain(path: string): boolean {
    return this.#settings.files.includes(path.slice(path.lastIndexOf("/") + 1));
  }

  #applies({ path, when }: Rule): boolean {
    return !when || this.#met.has(path);
  }

  /** The folder that a file is about, if its path is that of an instruction file. */
  #scopeOf(path: string): string | undefined {
    if (AGENTS_OWN.test(path.slice(this.#reader.root.length))) return path.replace(AGENTS_OWN, "");
    return this.#isMain(path) ? folderOf(path) : undefined;
  }

  async #search(scope: string): Promise<Holdings> {
    const last = this.#folders.get(scope);
    const { paths, sources } = last ? { paths: last.paths, sources: [] } : await this.#candidates(scope);
    const read = await Promise.all(paths.map((path) => this.#reader.read(scope, path)));
    const found = read.filter((file) => file !== undefined);
    const overridden = found.filter(({ path, text }) => text && path.endsWith(`/${OVERRIDE}`))
      .map(({ path }) => join(folderOf(path), "AGENTS.md"));
    const files = found.filter(({ path }) => !overridden.includes(path));
    const rules = last?.rules ?? [];
    for (const source of sources) {
      rules.push(...await (await import("./_rules.ts")).rulesIn(this.#reader, scope, source));
    }
    const holdings = { paths: found.length ? paths : [], files, rules };
    this.#folders.set(scope, holdings);
    return holdings;
  }

  async #candidates(scope: string): Promise<{ paths: string[]; sources: RuleSource[] }> {
    const { files, userHome, home } = this.#settings;
    const fs = this.#reader.fs(scope);
    if (scope === USER) {
      const shared = userHome ? USER_RULES.map((source) => ({ ...source, path: userPath(userHome, source.path) })) : [];
      const paths = [...userHome ? USER_FILES.map((path) => userPath(userHome, path)) : [], `${home}/AGENTS.md`];
      return { paths, sources: await existing(fs, [...shared, { path: `${home}/rules`, dialect: "claude" }]) };
    }
    const names = new Set((await fs.listDir(scope).catch(() => [])).map(({ name }) => name));
    const mayExist = (path: string): boolean => names.has(path.split("/")[0]);
    const sources = RULES.filter(({ path }) => mayExist(path)).map((it) => ({ ...it, path: join(scope, it.path) }));
    const paths = [...OTHER_FILES.filter(mayExist), ...files, ...[OVERRIDE].filter(mayExist)];
    return { paths: paths.map((path) => join(scope, path)), sources: await existing(fs, sources) };
  }

  /** What it imports comes first, as that matters less than the file itself. */
  async #withImports(file: Instructions): Promise<Instructions[]> {
    if (!/(?<!\S)@\S/.test(file.text)) return [file];
    const key = file.path + file.digest;
    if (!this.#imports.has(key)) {
      this.#imports.set(key, await (await import("./_imports.ts")).importsOf(this.#reader, file));
    }
    return [...this.#imports.get(key)!, file];
  }
}

/** From the nearest folder that holds `.git` down to `cwd`; outside a repository, `cwd` alone. */
export async function chainTo(fs: Fs, cwd: string): Promise<string[]> {
  const chain = [await fs.resolve(cwd).catch(() => cwd)];
  while (!await fs.stat(join(chain[0], ".git")).catch(() => undefined)) {
    const parent = folderOf(chain[0]);
    if (!parent || parent === chain[0]) return chain.slice(-1);
    chain.unshift(parent);
  }
  return chain;
}

async function existing(fs: Fs, sources: readonly RuleSource[]): Promise<RuleSource[]> {
  const infos = await Promise.all(sources.map(({ path }) => fs.stat(path).catch(() => undefined)));
  return sources.filter((_, index) => infos[index]);
}

/** A file that is reachable twice counts once, and so do a folder's with the same text: the first of `preferred`. */
function distinct(files: readonly Instructions[], preferred: readonly Instructions[]): Instructions[] {
  const seen = new Set<string>();
  const kept = new Set<Instructions>();
  for (const file of [...preferred, ...files]) {
    const { real, scope, digest, text } = file;
    if (text && !seen.has(real) && !seen.has(scope + digest)) kept.add(file);
    seen.add(real).add(scope + digest);
  }
  return files.filter((file) => kept.delete(file));
}
