/** Shell completions, made from the same tables as `--help`. */
import { commandsOf, type Option, optionsOf, usage } from "./command_line.ts";
import type { Product } from "./mod.ts";
import { quote } from "./paths.ts";

interface Table {
  /** `words` are the choices that a command's usage lists first, as in `sessions list|show`. */
  commands: { name: string; help: string; words: string[] }[];
  flags: (Option & { name: string })[];
}

const SHELLS: Record<string, (table: Table) => string[]> = { bash, zsh, fish };

export function completions(product: Product, args: readonly string[]): string {
  if (args.length !== 1 || !Object.hasOwn(SHELLS, args[0])) throw usage("Write tenon completions bash, zsh or fish.");
  const commands = Object.entries(commandsOf(product)).map(([name, { usage, help }]) => (
    { name, help, words: /^\S+ ([a-z]+(?:\|[a-z]+)+)/.exec(usage)?.[1].split("|") ?? [] }
  ));
  const flags = Object.entries(optionsOf(product)).map(([name, option]) => (
    { name, ...option, ...name === "profile" && { choices: Object.keys(product.profiles) } }
  ));
  return `${SHELLS[args[0]]({ commands, flags }).join("\n")}\n`;
}

function bash({ commands, flags }: Table): string[] {
  const offer = (words: readonly string[]) => `words=${quote(words.join(" "))}`;
  return [
    "_tenon() {",
    "  local word=${COMP_WORDS[COMP_CWORD]} words=",
    "  case ${COMP_WORDS[COMP_CWORD-1]} in",
    ...flags.filter(({ value }) => value).map(({ name, choices = [] }) => `    --${name}) ${offer(choices)} ;;`),
    ...commands.filter(({ words }) => words.length).map(({ name, words }) => `    ${name}) ${offer(words)} ;;`),
    `    *) if [[ $word == -* ]]; then ${offer(flags.map(({ name }) => `--${name}`))}`,
    `       elif ((COMP_CWORD == 1)); then ${offer(commands.map(({ name }) => name))}; fi ;;`,
    "  esac",
    '  COMPREPLY=($(compgen -W "$words" -- "$word"))',
    "}",
    "complete -o default -F _tenon tenon",
  ];
}

function zsh({ commands, flags }: Table): string[] {
  const specs = flags.flatMap(({ name, short, help, value, choices, list }) => {
    const argument = value ? `:value:${choices ? `(${choices.join(" ")})` : "_files"}` : list ? "::list:_files" : "";
    const described = `[${help.replace(/[[\]:\\]/g, "\\$&")}]${argument}`;
    return [`*--${name}${value ? "=" : list ? "=-" : ""}${described}`, ...short ? [`-${short}${described}`] : []];
  });
  const first = `1:command:(${commands.map(({ name }) => name).join(" ")})`;
  return [
    "#compdef tenon",
    "_tenon() {",
    "  local state line",
    `  _arguments ${[...specs, first, "2:argument:->second", "*:file:_files"].map(quote).join(" \\\n    ")} && return`,
    "  case $state:$line[1] in",
    ...commands.filter(({ words }) => words.length).map(({ name, words }) =>
      `    second:${name}) compadd ${words.join(" ")} ;;`
    ),
    "    second:*) _files ;;",
    "  esac",
    "}",
    'if [[ $funcstack[1] == _tenon ]]; then _tenon "$@"; else compdef _tenon tenon; fi',
  ];
}

function fish({ commands, flags }: Table): string[] {
  return [
    ...commands.flatMap(({ name, help, words }) => [
      `-f -n __fish_use_subcommand -a ${name} -d ${quote(help)}`,
      ...words.length ? [`-f -n '__fish_seen_subcommand_from ${name}' -a ${quote(words.join(" "))}`] : [],
    ]),
    ...flags.map(({ name, short, help, value, choices }) => {
      const argument = choices ? ` -x -a ${quote(choices.join(" "))}` : value ? " -r" : "";
      return `-l ${name}${short ? ` -s ${short}` : ""}${argument} -d ${quote(help)}`;
    }),
  ].map((rest) => `complete -c tenon ${rest}`);
}
