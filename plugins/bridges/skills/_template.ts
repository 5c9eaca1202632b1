/** Fills in a skill's text. Every agent has its own placeholders. */
import type { Skill } from "./mod.ts";

export interface Filled {
  text: string;
  /** Its inline commands. One that would take in a value that a shell could misread is not among them. */
  commands: string[];
  /** Whether it has an inline command that is not in `commands`. */
  hasOtherCommands: boolean;
  /** Whether any placeholder took from the input. */
  usesInput: boolean;
}

/** The value of a placeholder, or `undefined` to leave it as it is. */
type Lookup = (key: string) => string | undefined;

const PLACEHOLDER = /(?<!\\)(\\*)\$(\$|\{[^{}\n]+\}|ARGUMENTS\[\d+\]|\d+|[A-Za-z_]\w*)/g;
const INLINE_COMMAND = /(?<!\S)!`([^`\n]+)`|^[ \t]*```!\n([^]*?)\n[ \t]*```/gm;
/** Inside quotes or out of them, this ends no quote and starts no command. */
const INERT = /^[\p{L}\p{N}_@%+=:,./~^ -]*$/u;
const WORD = /(?:"(?:\\.|[^"\\])*"|(?<![^\s=])'[^']*'|\S)+/g;

/** `variables` are the values for `${NAME}`. Nothing that is filled in is looked at again. */
export function fill(
  skill: Skill,
  template: string,
  input: string,
  variables: Record<string, string | undefined>,
): Filled {
  const fromInput = argumentsOf(skill, template, input);
  let usesInput = false;
  const expand = (text: string, onValue?: (value: string) => void): string =>
    text.replace(PLACEHOLDER, (whole, backslashes: string, key: string) => {
      const argument = fromInput(key);
      if (backslashes.length === 1 && (argument !== undefined || /^\d/.test(key))) return whole.slice(1);
      const value = argument ??
        (key.startsWith("{") && Object.hasOwn(variables, key.slice(1, -1)) ? variables[key.slice(1, -1)] : undefined);
      if (value === undefined) return whole;
      usesInput ||= argument !== undefined;
      onValue?.(value);
      return backslashes + value;
    });

  const runsCommands = [undefined, "claude", "opencode"].includes(skill.dialect);
  const inline = Array.from(runsCommands ? template.matchAll(INLINE_COMMAND) : [], ([, line, block]) => {
    const values: string[] = [];
    const command = expand(line ?? block, (value) => values.push(value));
    return values.every((value) => INERT.test(value)) ? command : undefined;
  });
  const text = expand(template);
  const commands = [...new Set(inline.filter((command) => command !== undefined))];
  return { text, commands, hasOtherCommands: inline.includes(undefined), usesInput };
}

function argumentsOf({ dialect, argumentNames = [] }: Skill, template: string, input: string): Lookup {
  const words = (input.match(WORD) ?? []).map(unquoted);
  const pairs = new Map(words.flatMap((word) => {
    const [, name, value] = /^([A-Za-z_][\w-]*)=(.*)$/s.exec(word) ?? [];
    return name ? [[name, value]] : [];
  }));
  const positions = Array.from(template.matchAll(/(?<!\\)\$(\d+)(?![.,]\d)/g), ([, digits]) => Number(digits));

  function positional(position: number): string | undefined {
    if (dialect === "opencode" && position > 0) {
      return positions.some((other) => other > position)
        ? words[position - 1] ?? ""
        : words.slice(position - 1).join(" ");
    }
    // Claude Code counted from 1 and now counts from 0, and files of both kinds are about.
    const countsFromZero = dialect !== "codex" && (positions.includes(0) || template.includes("$ARGUMENTS[0]"));
    return words[countsFromZero ? position : position - 1];
  }

  return (key) => {
    if (key === "ARGUMENTS") return input;
    if (key.startsWith("ARGUMENTS[")) return words[parseInt(key.slice("ARGUMENTS[".length))] ?? "";
    if (/^\d/.test(key)) return positional(Number(key));
    if (argumentNames.includes(key)) return words[argumentNames.indexOf(key)] ?? "";
    if (dialect === "codex") return pairs.get(key);
    return dialect === "copilot" ? pairs.get(/^\{input:([^:}]+)/.exec(key)?.[1] ?? "") : undefined;
  };
}

function unquoted(word: string): string {
  return word.replace(
    /"((?:\\.|[^"\\])*)"|(?<![^=])'([^']*)'/gs,
    (_, double, single) => single ?? double.replace(/\\(["\\])/g, "$1"),
  );
}
