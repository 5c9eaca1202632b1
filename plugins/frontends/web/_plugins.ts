/** The plugin tree in plain words: what each row is for, who put it there, and what it may do. */
import type { Context } from "tenon";
import { type Permissions, readUpTo, type RowStatus } from "../../../kernel/boot/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { PURPOSES } from "./_purposes.ts";

export interface DescribedPlugin {
  /** What a patch calls it. */
  id: string;
  title: string;
  purpose: string;
  state: "active" | "off" | "failed" | "waiting" | "starting" | "stopping";
  error?: string;
  /** Where it was added, then where it was changed. */
  origins: string[];
  may: string[];
  /** The user added it, or changed it. */
  isOwn: boolean;
}

const STATES: Record<string, DescribedPlugin["state"]> = {
  ACTIVE: "active",
  FAILED: "failed",
  PENDING: "waiting",
  LOADING: "starting",
  UNLOADING: "stopping",
};
/** What comes before a list, and what is said for the whole kind. */
const GRANTS: Record<string, [some: string, all?: string]> = {
  read: ["Read", "Read any file"],
  write: ["Write", "Write any file"],
  net: ["Connect to", "Connect to any host"],
  env: ["Read from the environment", "Read all of the environment"],
  run: ["Start", "Start any program"],
  services: ["Use these parts of Tenon in full:"],
};

/** The user's own modules, then the built-ins that they added or changed, then the rest. */
export function describePlugins(ctx: Context<["app"]>): DescribedPlugin[] {
  const rank = (row: RowStatus) => isModule(row) ? 0 : isOwn(row) ? 1 : 2;
  // A group only holds other rows.
  return ctx.app.rows().filter(({ name }) => name).sort((a, b) => rank(a) - rank(b)).map((row) => {
    const { id, name = "", state, error, origins } = row;
    const [title, purpose] = isModule(row) ? [id, ownWords(name)] : PURPOSES[name] ?? [id, ""];
    return {
      id,
      title: /^llm\/(provider|openai|deepseek)$/.test(name) ? `${title} ${id.replace(/^llm-/, "")}` : title,
      purpose,
      state: STATES[state] ?? "off",
      error,
      origins: origins.map((origin, index) => `${index ? "Changed by" : "From"} ${originInWords(ctx, origin)}`),
      may: powersOf(row),
      isOwn: isOwn(row),
    };
  });
}

/** A layer, as it would end the sentence "It is set by". */
export function originInWords({ app }: Context<["app"]>, origin: string): string {
  if (origin.startsWith("bundle ")) return "Tenon";
  if (origin.startsWith("--")) return `the flag ${origin}`;
  if (origin === "command line") return "the command line";
  if (origin === `${app.home}/tenon.patch.yml`) return "your tenon.patch.yml";
  if (origin.startsWith(`${app.home}/`)) return `${origin.slice(app.home.length + 1)} in Tenon's home`;
  return origin.startsWith(`${app.cwd}/`) ? `this project's ${origin.slice(app.cwd.length + 1)}` : origin;
}

function isModule({ name = "" }: RowStatus): boolean {
  return /^(\/|[A-Za-z]:)/.test(name);
}

function isOwn({ origins }: RowStatus): boolean {
  return origins.some((origin) => !/^(bundle |--|command line$)/.test(origin));
}

/** A built-in's own permissions leave out what it does through others, as the shell tool does through the sandbox. */
function powersOf(row: RowStatus): string[] {
  const { name = "", permissions = {} } = row;
  if (permissions === "inherit") return ["Anything that Tenon may: it is trusted"];
  const granted = grantsInWords(permissions);
  if (isModule(row)) return ["Add tools, and read and steer conversations, from a process of its own", ...granted];
  const powers = [...PURPOSES[name]?.slice(2) as string[] ?? [], ...granted];
  return powers.length ? powers : ["Do nothing outside Tenon by itself"];
}

function grantsInWords(permissions: Permissions): string[] {
  const placeOf = (value: string) => value.replace(/^\$HOME/, "Tenon's home").replace(/^\$CWD/, "the workspace");
  return Object.entries(GRANTS).flatMap(([kind, [some, all]]) => {
    const values = permissions[kind as "read"] ?? [];
    return values === true ? all! : values.length ? `${some} ${values.map(placeOf).join(", ")}` : [];
  });
}

/** What a module says of itself, in the comment that it starts with. */
function ownWords(file: string): string {
  try {
    const text = new TextDecoder().decode(readUpTo(file, 2 ** 20));
    const comment = /^\s*(\/\*[^]*?\*\/|(\/\/.*\s*)+)/.exec(text)?.[1] ?? "";
    return oneLine(comment.replace(/\*\/$|^\s*(\/\*+|\*|\/\/)/gm, ""), 300) || file;
  } catch {
    return file;
  }
}
