/** The files of one place on this machine, and the rules for reading them. */
import { realPath, resolvePath, within } from "../../kernel/boot/mod.ts";
import { namesIn, type Place, probe } from "../places/mod.ts";

/** Why the sandbox or a rule hides a real path, if one does. */
export type Denial = (real: string) => string | undefined;

export interface File {
  path: string;
  /** The folders on the way to it from its place, then its own name. */
  names: string[];
  info: Deno.FileInfo;
}

const MAX_BYTES = 2 ** 20;
const MAX_DEPTH = 6;
const ENDING = /(\.(prompt|agent|chatmode))?\.(md|toml)$/i;
/** In lower case, `readme.md` is named as commands and agents are, and is one. */
const PASSED_OVER = /^\.|^(README\.md|Read[Mm]e\.md|node_modules)$/;

/** `onStray` is told of each file or folder that is there and cannot be one of the place's kind. */
export function filesIn(place: Place, denial: Denial, onStray: (path: string, problem: string) => void): File[] {
  const isSkills = place.kind === "skills";
  const wanted = place.kind === "agents" && place.dialect === "codex" ? ".toml" : ".md";
  const visited = new Set<string>();

  function visit(path: string, names: string[]): File[] {
    const info = probe(() => Deno.statSync(path));
    if (!info && names.length) onStray(path, "it is a link to nothing");
    if (info?.isDirectory) return visitFolder(path, names);
    // Deeper in a folder of skills, files are what skills refer to.
    if (!info?.isFile || (isSkills && names.length > 1)) return [];
    if (names.length === 0) return [{ path, names: [ownName(path)], info }];
    if (path.toLowerCase().endsWith(wanted)) return [{ path, names: names.with(-1, ownName(path)), info }];
    onStray(path, `it is no ${wanted} file`);
    return [];
  }

  function visitFolder(path: string, names: string[]): File[] {
    const real = realPath(path);
    const problem = names.length > MAX_DEPTH ? "it is nested too deeply" : whyNot(place, real, denial);
    if (problem) onStray(path, problem);
    if (problem || visited.has(real)) return [];
    visited.add(real);
    const inside = namesIn(path).filter((name) => !PASSED_OVER.test(name)).sort();
    const main = isSkills && inside.find((name) => /^skill\.md$/i.test(name));
    const info = main && probe(() => Deno.statSync(`${path}/${main}`));
    const own = info && info.isFile ? [{ path: `${path}/${main}`, names: [ownName(path)], info }] : [];
    if (own.length && names.length) return own;
    const below = inside.filter((name) => name !== main).flatMap((name) => visit(`${path}/${name}`, [...names, name]));
    if (isSkills && names.length === 1 && below.length === 0) onStray(path, "it has no SKILL.md");
    return [...own, ...below];
  }

  return visit(place.path, []);
}

/** Where `path` leads. Throws, saying why, if a file of `place` may not lead there. */
export function permitted(place: Place, path: string, denial: Denial): string {
  const real = resolvePath("/", Deno.realPathSync(path));
  const problem = whyNot(place, real, denial);
  if (problem) throw new Error(problem);
  return real;
}

/** Throws, saying why. */
export function textAt(real: string): string {
  const { isFile, size } = Deno.statSync(real);
  if (!isFile) throw new Error("it is no regular file");
  if (size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Deno.readFileSync(real));
  } catch (error) {
    throw error instanceof TypeError ? new Error("it is not UTF-8; save it as that") : error;
  }
}

function whyNot({ root, pluginRoot, isInHome }: Place, real: string, denial: Denial): string | undefined {
  if (root && !within(realPath(root), real)) return `it leads out of the ${pluginRoot ? "plugin" : "project"}`;
  if (!isInHome && denial(real)) return "a deny rule, the sandbox or --allow-read hides it";
}

/** A skill's is its folder's. */
function ownName(path: string): string {
  return path.replace(/\/skill\.md$/i, "").split("/").at(-1)!.replace(ENDING, "");
}
