import { didYouMean, TenonError } from "tenon";
import type { Command, Flag, Product } from "./mod.ts";

export interface CommandLine {
  command: Command;
  /** The word that chose the command, if one did. */
  name?: string;
  args: string[];
  /** Each use of a flag, as `[name, value]`. The value of a switch is the empty string. */
  flags: [string, string][];
}

export type Option = Omit<Flag, "set">;

/** The flags that choose or inspect the tree, where a product's flags change it. */
const BOOT_FLAGS: Record<string, Option> = {
  "cd": { short: "C", value: "DIR", help: "Run as if started in that folder" },
  "profile": { value: "NAME", help: "The profile to compose" },
  "patch": { value: "FILE", help: "Overlay a patch file (repeatable)" },
  "allow-read": { list: true, help: "With any --allow flag, only what is granted: paths to read" },
  "allow-write": { list: true, help: "Paths to write" },
  "allow-net": { list: true, help: "Hosts to reach" },
  "allow-env": { list: true, help: "Environment variables to see" },
  "allow-run": { list: true, help: "Programs to start; the shell needs all" },
  "allow-ffi": { list: true, help: "Taken as in deno run; plugins never get it" },
  "no-prompt": { help: "Taken as in deno run; Tenon never prompts for these" },
  "dump-config": { help: "Print the composed rows with their origins" },
  "dump-default-config": { help: "The same for the bundles alone" },
  "version": { short: "V", help: "Print the version" },
  "help": { short: "h", help: "Print this help" },
};

export function optionsOf(product: Product): Record<string, Option> {
  return { ...product.flags, ...BOOT_FLAGS };
}

/** With the two that describe the product and boot nothing. */
export function commandsOf({ commands, defaults: { task: { profile } } }: Product): Record<string, Command> {
  return {
    ...commands,
    permissions: { usage: "permissions", help: "Print the least Deno flags that the profile needs", profile },
    completions: { usage: "completions bash|zsh|fish", help: "Print a completion script for that shell", profile },
  };
}

export function parseCommandLine(argv: readonly string[], product: Product): CommandLine {
  const options = new Map(Object.entries(optionsOf(product)));
  const flags: [string, string][] = [];
  const words: string[] = [];
  const rest = [...argv];
  while (rest.length && rest[0] !== "--") {
    const word = rest.shift()!;
    // Words with spaces are tasks, even "- fix this" or "--json is broken".
    const [, dashes, given, inline] = /^(-)([A-Za-z])(\d+)$/.exec(word) ?? /^(--?)([^=\s]+)(?:=(.*))?$/s.exec(word) ??
      [];
    if (!dashes) {
      words.push(word);
      continue;
    }
    const name = dashes === "--" ? given : options.keys().find((key) => options.get(key)!.short === given);
    const option = options.get(name ?? "");
    if (!name || !option) {
      const hint = didYouMean(word, [...options.keys()].map((key) => `--${key}`));
      throw usage(`There is no flag ${dashes}${given}.${hint} Words after -- are passed on as they are.`);
    }
    if (option.list && inline === "") throw usage(`--${name}= needs a list; to grant all, drop the "=".`);
    // By itself the flag grants everything, so a slip here would open what it was meant to close.
    if (name.includes("net") && option.list && inline === undefined && isHostList(rest[0] ?? "")) {
      throw usage(`--${name} takes its list after "=": --${name}=${rest[0]}. To grant all, put the flag last.`);
    }
    if (!option.value && !option.list && inline !== undefined) throw usage(`--${name} takes no value.`);
    const value = option.value ? inline ?? (rest[0]?.startsWith("--") ? undefined : rest.shift()) : inline ?? "";
    if (value === undefined || (option.value && !value)) {
      throw usage(`--${name} needs a value: --${name} ${option.value}.`);
    }
    if (option.choices && !option.choices.includes(value)) {
      throw usage(`--${name} cannot be "${value}"; use one of ${option.choices.join(", ")}.`);
    }
    flags.push([name, value]);
  }
  const commands = commandsOf(product);
  const name = Object.hasOwn(commands, words[0]) ? words.shift() : undefined;
  const args = [...words, ...rest.slice(1)];
  const interactive = args.length === 0 && Deno.stdin.isTerminal() && !flags.some(([name]) => name.startsWith("dump-"));
  return { command: name ? commands[name] : product.defaults[interactive ? "bare" : "task"], name, args, flags };
}

/** Unless it is a file's name, such as a program's. */
function isHostList(word: string): boolean {
  if (!word.split(",").every((host) => /^((\*|[\w-]+)(\.[\w-]+)+|localhost)(:\d+)?$/.test(host))) return false;
  try {
    return !Deno.lstatSync(word);
  } catch {
    return !/\.([cm]?[jt]s|jsonl?)$/.test(word);
  }
}

export function help(product: Product): string {
  const table = (rows: string[][]) =>
    rows.map(([left, right]) =>
      left.length > 30 ? `  ${left}\n${" ".repeat(34)}${right}\n` : `  ${left.padEnd(32)}${right}\n`
    ).join("");
  const commands = [product.defaults.bare, product.defaults.task, ...Object.values(commandsOf(product))];
  const flags = Object.entries(optionsOf(product)).map(([name, { short, value, choices, list, help }]) => [
    `${short ? `-${short}, ` : ""}--${name}${list ? "[=LIST]" : ""} ${choices?.join("|") ?? value ?? ""}`.trimEnd(),
    help,
  ]);
  const usages = commands.map(({ usage, help }) => [`tenon ${usage}`.trimEnd(), help]);
  return `Usage:\n${table(usages)}\nFlags:\n${table(flags)}` +
    "\nExit codes: 0 done; 1 failed, blocked or over budget; 2 bad usage or config; 130 and 143 after a signal.\n";
}

export function usage(problem: string): TenonError {
  return new TenonError("USAGE", `${problem} See tenon --help.`);
}
