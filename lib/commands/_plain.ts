import { type Command, parse, type Redirection, type SyntaxNode, type Word, type WordPart } from "unbash";
import { isWrapper } from "./_wrappers.ts";

/** A command of which the text alone tells the program and the arguments, but for the files that a glob finds. */
export interface PlainCommand {
  /** The program and its arguments as they are written, with their quotes. */
  written: readonly string[];
  /** The same words in one text, equal for any quoting that means the same. See `WORD_BREAK` and `GLOB_STAR`. */
  text: string;
  /** The assignments before it, in the same form. */
  assignments: string;
  /** It can run a command that is in its arguments or its input. */
  isWrapper: boolean;
  /** Its input is another command's output. */
  isPiped: boolean;
}

export const WORD_BREAK = "\0";
/** Goes before a character that the shell will expand, so that `rm '*'` and `rm *` differ. */
const EXPANDS = "\x01";
export const GLOB_STAR = `${EXPANDS}*`;

/** Control characters, and a line that is continued: parsers and shells disagree most about these. */
// deno-lint-ignore no-control-regex
const UNCLEAR = /[\0-\x08\x0b-\x1f\x7f]|\\(\n|$)/;

/**
 * Every command of a line that has only plain ones, in lists, pipelines and groups. `undefined` for any other line:
 * one with a variable, a substitution, a redirection to a file, a loop, a function or a syntax error.
 */
export function plainCommandsIn(line: string): PlainCommand[] | undefined {
  if (UNCLEAR.test(line)) return undefined;
  const commands = commandsOf(parse(line), false);
  return commands.length > 0 && commands.every((command) => command !== undefined) ? commands : undefined;
}

/** `undefined` stands for a part that is not plain. */
function commandsOf(node: SyntaxNode, isPiped: boolean): (PlainCommand | undefined)[] {
  switch (node.type) {
    case "Script":
      return node.errors?.length ? [undefined] : node.commands.flatMap((each) => commandsOf(each, isPiped));
    case "CompoundList":
    case "AndOr":
      return node.commands.flatMap((each) => commandsOf(each, isPiped));
    case "Pipeline":
      if (node.prefixes.length > 0) return [undefined];
      return node.commands.flatMap((each, index) => commandsOf(each, isPiped || index > 0));
    case "Statement":
      return commandsOf(node.command, isPiped);
    case "Subshell":
    case "BraceGroup":
      return commandsOf(node.body, isPiped);
    case "Command":
      return [plainCommand(node, isPiped)];
    default:
      return [undefined];
  }
}

function plainCommand({ name, prefix, args, redirects }: Command, isPiped: boolean): PlainCommand | undefined {
  if (!name || !redirects.every(touchesNoFile)) return undefined;
  const words = [name, ...args];
  const texts = words.map((word) => word.type === "Word" ? textOf(word) : assignmentText(word));
  const assignments = prefix.filter((each) => each.type === "Assignment").map(assignmentText);
  if ([...texts, ...assignments].includes(undefined)) return undefined;
  const hasGlob = (word: typeof words[number]) =>
    word.type === "Word" && word.parts?.some(({ type }) => type === "Glob");
  return {
    written: words.map(({ text }) => text),
    text: texts.join(WORD_BREAK),
    assignments: assignments.join(WORD_BREAK),
    isWrapper: hasGlob(name) || isWrapper(texts as string[], words.some(hasGlob)),
    isPiped,
  };
}

/** `2>&1` and `>/dev/null`. */
function touchesNoFile(redirection: Redirection): boolean {
  if (redirection.type !== "Redirect" || redirection.descriptor?.type === "FileDescriptorVariable") return false;
  const target = redirection.target?.text ?? "";
  return redirection.operator.endsWith("&") ? /^[012]$/.test(target) : target === "/dev/null";
}

function assignmentText(
  { name, value, index, append }: Command["prefix"][number] & { type: "Assignment" },
): string | undefined {
  const text = value.type === "Word" && !index && !append ? textOf(value) : undefined;
  return text === undefined ? undefined : `${name}=${text}`;
}

function textOf(word: Word): string | undefined {
  const texts = word.parts?.map(partText) ?? [unquotedText(word)];
  return texts.includes(undefined) ? undefined : texts.join("");
}

function partText(part: WordPart): string | undefined {
  switch (part.type) {
    case "Literal":
      return unquotedText(part);
    case "SingleQuoted":
      return part.value;
    case "DoubleQuoted":
      return part.parts.every((each) => each.type === "Literal")
        ? part.parts.map(({ value }) => value).join("")
        : undefined;
    case "Glob":
      return /^([*?]+|\[[\w.^!-]+\])$/.test(part.text) ? part.text.replace(/[*?[]/g, `${EXPANDS}$&`) : undefined;
    default:
      return undefined;
  }
}

/** What the parser took for plain text must hold nothing that bash could take for more. */
function unquotedText({ text }: { text: string }): string | undefined {
  if (/[$`'"(){}<>|&;*?\s]/.test(text.replace(/\\.|\{\}/g, ""))) return undefined;
  return text.replace(/\\(.)|[~[]/g, (special, escaped) => escaped ?? (text === "[" ? text : EXPANDS + special));
}
