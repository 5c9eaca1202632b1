import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { baseName, isWrapper } from "./_wrappers.ts";

/** How often text inside a command is read as commands again, as in `sudo sh -c "eval '...'"`. */
const MAX_DEPTH = 6;
/** How much is kept of a command that may start at any word, so that the work stays linear. */
const MAX_WORDS = 100;
const OPERATORS = /[;&|()`\r\n]/;
const GIT_OPTIONS = /^git( -[Cc] \S+| --[\w-]+(=\S+)?)+/;

/**
 * Each command that a script may run, unquoted and with single spaces: in lists, pipelines, substitutions and bodies,
 * and behind `sudo`, `xargs`, `bash -c` and the like. One whose name is only known at run time gets past it.
 */
export function commandsIn(script: string): string[] {
  return [...new Set(find(script, 0))];
}

function find(script: string, depth: number): string[] {
  if (depth > MAX_DEPTH) return [];
  const found: string[][] = [];
  let isBroken = false;
  const pending: SyntaxNode[] = [parse(script)];
  for (const node of pending) {
    if (node.type === "Script" && node.errors?.length) isBroken = true;
    if (node.type === "Command" && node.name) found.push(readingsOf(node, depth));
    // For a pattern that has a pipe, a redirection or an assignment in it.
    if (node.type === "Pipeline" || (node.type === "Command" && node.prefix.length + node.redirects.length > 0)) {
      found.push([unquoted(script.slice(node.pos, node.end)).replace(/\s+/g, " ")]);
    }
    forEachChild(node, (child) => void pending.push(child));
  }
  // It may be for another shell, or half of a line that is typed into a terminal.
  if (isBroken) found.push(unquoted(script).split(OPERATORS).flatMap(looseReadingsOf));
  return found.flat();
}

function readingsOf({ name, args, redirects }: Command, depth: number): string[] {
  const words = [name!, ...args].map((word) => word.type === "Word" ? word.value : word.text);
  if (!isWrapper(words)) return spellingsOf(words);
  const scripts = [...words.slice(1).filter((word) => /[\s;&|(`]/.test(word)), ...redirects.flatMap(inputOf)];
  return [...spellingsOf(words), ...tailsOf(words), ...scripts.flatMap((script) => find(script, depth + 1))];
}

function looseReadingsOf(text: string): string[] {
  const words = text.trim().split(/\s+/);
  return [...spellingsOf(words), ...tailsOf(words)];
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
