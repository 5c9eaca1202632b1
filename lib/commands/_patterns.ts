/** Command patterns. One that stops a command reads a line broadly, and one that allows reads it strictly. */
import { fits, matchesWildcard } from "../wildcard/mod.ts";
import { GLOB_STAR, type PlainCommand, plainCommandsIn, WORD_BREAK } from "./_plain.ts";

/** Whether a `deny` or `ask` pattern matches one of the texts that `commandsIn` found. */
export function stops(pattern: string, commands: readonly string[]): boolean {
  const spaced = pattern.split(/\s+/).join(" ");
  const spellings = [spaced, spaced.replace(/['"\\]/g, "")].flatMap((each) => [each, each.replace(/ \*$/, "")]);
  return [...new Set(spellings)].some((each) => commands.some((command) => matchesWildcard(each, command)));
}

/** Whether an `allow` pattern covers one command. The pattern is parsed too, so a quoted `*` is only itself. */
export function admits(pattern: string, command: PlainCommand): boolean {
  const allowed = onlyCommandIn(pattern);
  if (!allowed || allowed.assignments !== command.assignments) return false;
  if (!allowed.text.includes(GLOB_STAR)) {
    return allowed.text === command.text && !(command.isWrapper && command.isPiped);
  }
  const [program] = command.text.split(WORD_BREAK);
  // `./scripts/*` is not meant to reach `./scripts/../../bin/rm`.
  const climbs = program.includes("..") && !allowed.text.startsWith(program + WORD_BREAK);
  if (command.isWrapper || climbs) return false;
  const parts = allowed.text.split(GLOB_STAR);
  // `git push *` also covers `git push`.
  return fits(parts, command.text) || (parts.at(-1) === "" && fits(parts, command.text + WORD_BREAK));
}

/** Why an `allow` pattern can cover no command, if it cannot. */
export function whyNeverAdmits(pattern: string): string | undefined {
  if (!onlyCommandIn(pattern)) return "it must be one command, with no variable, substitution or redirection to a file";
  const example = onlyCommandIn(pattern.replaceAll("*", "x"));
  if (pattern.includes("*") && example?.isWrapper && onlyCommandIn(pattern)!.text.includes(GLOB_STAR)) {
    return `${example.written[0]} can run any other command, so only a rule without * allows it`;
  }
}

function onlyCommandIn(pattern: string): PlainCommand | undefined {
  const commands = plainCommandsIn(pattern);
  return commands?.length === 1 ? commands[0] : undefined;
}
