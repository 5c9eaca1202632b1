import { forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { baseName, isWrapper } from "./_wrappers.ts";

/** How often text inside a command is read as commands again, as in `sudo sh -c "eval '...'"`. */
const MAX_DEPTH = 6;
/** How much is kept of a command that may start at any word, so that the work stays linear. */
const MAX_WORDS = 100;
/** How many times its own length is parsed of a script. Only nesting that nobody writes comes to more. */
const MAX_PASSES = 20;
const OPERATORS = /[;&|()`\r\n]/;
const GIT_OPTIONS = /^git( -[Cc] \S+| --[\w-]+(=\S+)?)+/;

/**
 * Each command that a script may run, unquoted and with single spaces: in lists, pipelines, substitutions and bodies,
 * and behind `sudo`, `xargs`, `bash -c` and the like. One whose name is only known at run time gets past it.
 */
export function commandsIn(script: string): string[] {
  const found: string[][] = [];
  // A substitution is both a part of its script and text in a word. To read it as both would double the work at each
  // level. Shallower scripts go first, so that nothing is passed over for having been met at the limit.
  const substitutions = new Set<string>();
  const depths = new Map([[script, 0]]);
  let left = MAX_PASSES * script.length;
  for (const [text, depth] of depths) {
    left -= text.length;
    if (left < 0) {
      found.push(looseReadingsOf(script));
      break;
    }
    const { readings, scripts } = read(text, substitutions);
    found.push(readings);
    if (depth === MAX_DEPTH) continue;
    for (const inner of scripts) depths.getOrInsert(inner, depth + 1);
  }
  return [...new Set(found.flat())];
}

/** `scripts` are the texts that its wrappers may run. It passes over the substitutions in `seen`, and adds the rest. */
function read(script: string, seen: Set<string>): { readings: string[]; scripts: string[] } {
  const found: string[][] = [];
  const scripts: string[][] = [];
  let isBroken = false;
  const pending: SyntaxNode[] = [parse(script)];
  for (const node of pending) {
    if (node.type === "CommandExpansion" || node.type === "ProcessSubstitution") {
      if (seen.has(node.text)) continue;
      seen.add(node.text);
    }
    if (node.type === "Script" && node.errors?.length) isBroken = true;
    if (node.type === "Command" && node.name) {
      const words = [node.name, ...node.args].map((word) => word.type === "Word" ? word.value : word.text);
      found.push(spellingsOf(words));
      if (isWrapper(words)) {
        found.push(tailsOf(words));
        scripts.push(words.slice(1).filter((word) => /[\s;&|(`]/.test(word)), node.redirects.flatMap(inputOf));
      }
    }
    // For a pattern that has a pipe, a redirection or an assignment in it.
    if (node.type === "Pipeline" || (node.type === "Command" && node.prefix.length + node.redirects.length > 0)) {
      found.push([unquoted(script.slice(node.pos, node.end)).replace(/\s+/g, " ")]);
    }
    forEachChild(node, (child) => void pending.push(child));
  }
  // It may be for another shell, or half of a line that is typed into a terminal.
  if (isBroken) found.push(looseReadingsOf(script));
  return { readings: found.flat(), scripts: scripts.flat() };
}

function looseReadingsOf(script: string): string[] {
  return unquoted(script).split(OPERATORS).flatMap((text) => {
    const words = text.trim().split(/\s+/);
    return [...spellingsOf(words), ...tailsOf(words)];
  });
}

/** A wrapper's own options are not known, so its command may start at any word: `sudo -u root rm`. */
function tailsOf(words: readonly string[]): string[] {
  return words.flatMap((_, start) => spellingsOf(words.slice(start, start + MAX_WORDS)));
}

/** As it is written, without the program's folder, and without the options that git takes before its subcommand. */
function spellingsOf([program, ...args]: readonly string[]): string[] {
  const short = [baseName(program), ...args].join(" ");
  return [[program, ...args].join(" "), short, short.replace(GIT_OPTIONS, "git")];
}

function unquoted(text: string): string {
  return text.replace(/\\\r?\n|['"\\]/g, "");
}

function inputOf(redirection: Redirection): string[] {
  if (redirection.type === "HereDoc") return [redirection.body.text];
  return redirection.type === "HereString" && redirection.target ? [redirection.target.value] : [];
}
