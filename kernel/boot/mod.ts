/**
 * The definition of `ctx.app`, through which plugins meet the process that booted them, and of the data that a
 * product is composed from.
 * @module
 */
import type { Context, Disposer, FiberState, Plugin } from "tenon";
import type { Layer } from "./compose.ts";
import type { Recipe } from "./layers.ts";
import type { LinkOptions } from "./link.ts";

export type { Layer, Recipe };
export { compose, flatten } from "./compose.ts";
export { expandEnv } from "./env_tag.ts";
export { readPatch } from "./layers.ts";
export { codeFolder, entryCommand, entryNeeds, entryUrl, fileNameOf } from "./entry.ts";
export { covers, denoAllows, KINDS } from "./grants.ts";
export { divertErrors, isPipedFromCommand, print, printError } from "./stdio.ts";
export { quote, realPath, resolve as resolvePath, within } from "./paths.ts";
export { readUpTo } from "./read_up_to.ts";
export { statusLine } from "./status_line.ts";
export { trustingFetch } from "./trust.ts";
export { startWorker } from "./worker.ts";
export { inert } from "tenon";

export interface App {
  readonly version: string;
  /** `TENON_HOME`, absolute. It may not exist yet. */
  readonly home: string;
  readonly cwd: string;
  readonly profile: string;
  /** What the command line holds after the command and the flags. */
  readonly args: readonly string[];
  /** The folder that Tenon's own code runs from. An agent that could write there would be rid of every limit. */
  readonly codeFolder: string;
  /**
   * What tools, commands and plugins may reach, from `--allow-*` or Deno's own flags; absent when nothing limits them.
   * Providers must enforce it, since the process itself may hold more.
   */
  readonly grants?: Grants;
  /**
   * Makes `main` the program. It starts once the whole tree is up, and what it returns is the exit code. Its signal
   * aborts on SIGINT, on SIGTERM and when the caller unloads, and it is then awaited.
   */
  run(main: (signal: AbortSignal) => Promise<number>): Disposer;
  /** The composed rows, groups flattened, with their live states. */
  rows(): RowStatus[];
  /** The paths whose contents decide what this process may do: every patch file it would read, and every module. */
  configPaths(): string[];
  /**
   * Composes the layers anew and remounts the rows that differ, with their dependants, one reload at a time. On any
   * failure it rejects and the last good tree stands. A plugin may not await it while it loads or unloads.
   */
  reload(): Promise<void>;
  /** What was wrong with the layers when they were last read: rows that were skipped, and why a reload failed. */
  problems(): readonly string[];
  /** Hears the latest of what plugins have warned of, and all that follows, for a front end whose user has no stderr. */
  onWarning(hear: (message: string) => void): Disposer;
  /** False while a reload has rows down, which may be the rows that hold policy. */
  isWhole(): boolean;
  /** A built-in bundle, or the patch file at an absolute path, as one plugin that fails unless all its rows start. */
  subtree(source: string): Promise<Subtree>;
  /** The ids in every built-in bundle and command, those of rows that stand by included. */
  builtInIds(): string[];
  /** Rejects if, with these as the layers of packages, some command could not compose its rows. It runs no module. */
  checkPackages(layers: Layer[]): Promise<void>;
}

export interface Subtree extends Plugin {
  /** Changes when the rows or their modules do. */
  version: string;
  /** Whether the process of a confined row has died since. */
  hasCrashed(): boolean;
}

declare module "tenon" {
  interface Services {
    app: App;
  }
  interface Events {
    /** A reload changed the tree. A row that restarted is in both lists of ids. */
    "app/changed": { started: readonly string[]; stopped: readonly string[] };
    /** A reload has ended, however it went. */
    "app/reloaded": Record<string, never>;
    /** A reload failed, and the last good tree stands. */
    "hmr/config-update-failed": { message: string };
  }
}

export type Kind = "read" | "write" | "net" | "env" | "run";

/** What a row grants, or a built-in needs. `true` is the whole kind. */
export interface Permissions extends Partial<Record<Kind | "ffi", true | readonly string[]>> {
  /** The services that a confined plugin may use in full, and whose events it may hear. */
  services?: readonly string[];
  /** The heap of a confined plugin. */
  memoryMb?: number;
  /** How long a confined plugin may compute without a pause. */
  busyMs?: number;
}

/**
 * Each kind is `true` for all of it, or a list for building a sandbox: real paths, `host[:port]`, variable names or
 * programs. Deno does not tell its own lists, so under its flags `allows` may say yes to more than is listed.
 */
export interface Grants extends Readonly<Record<Kind, true | readonly string[]>> {
  /** Give a path as a real path, so that no symlink widens a grant. With no value: is the whole kind granted? */
  allows(kind: Kind, value?: string): boolean;
  /** Throws `PERMISSION_DENIED`, naming the flag to add, unless `allows` says yes. */
  check(kind: Kind, value?: string): void;
}

export interface Row {
  id: string;
  /** A built-in such as `fs/local`, or the path of a module. */
  name?: string;
  /** For a group, its child rows. */
  config?: unknown;
  disabled?: boolean;
  inject?: readonly string[];
  isolate?: Readonly<Record<string, true | string>>;
  group?: boolean;
  when?: { os: readonly string[] };
  permissions?: "inherit" | Permissions;
  /** For a built-in bundle: the row is no part of the tree until a patch or a flag changes it, and its id is free. */
  standby?: boolean;
}

/** Appends rows, at the root or inside the group `id`; or replaces the keys that it states in the row `id`. */
export type Operation = { id?: string; insert: readonly Row[] } | Row;

export interface RowStatus {
  id: string;
  name?: string;
  state: FiberState | "DISABLED";
  /** The layer that inserted it, then those that changed it. */
  origins: readonly string[];
  permissions?: Row["permissions"];
  error?: string;
}

export interface BuiltIn {
  load(): Promise<Plugin>;
  /**
   * The Deno permissions that it uses, which may depend on its config as written. In paths, `$HOME` is Tenon's home and
   * `$CWD` the working folder. It mounts without `$CWD`, since access there is checked call by call.
   */
  needs?: Permissions | NeedsFor;
  /** Without its permissions it is left out, where any other stops the boot. */
  optional?: boolean;
  /** It starts processes only to confine them, so on the single file it needs no `--allow-run`. */
  confines?: boolean;
  /** It calls `app.run`. A tree has one such row at most. */
  frontEnd?: boolean;
}

/** `other` gives the config of another row, and `id` is this one's. */
export type NeedsFor = (
  // deno-lint-ignore no-explicit-any
  config: Record<string, any>,
  env: (name: string) => string | undefined,
  other: FlagTarget["config"],
  id: string,
) => Permissions;

/** Built-in plugins by name. */
export type Catalog = Readonly<Record<string, BuiltIn>>;

export interface Command {
  /** As `--help` shows it, after `tenon`. */
  usage: string;
  help: string;
  profile: string;
  /** A row that takes the place of the profile's front end. */
  frontEnd?: Row;
  /** What else it changes in the profile's bundles. */
  operations?: readonly Operation[];
  /** By flag, a variable that stands for it. It is taken out of the environment, so that no child inherits it. */
  variables?: Readonly<Record<string, string>>;
  /** Its front end makes a worktree for each task, so `--worktree` makes none for the run. */
  ownsWorktrees?: boolean;
  /** At a first signal it may take as long as it likes to end, and its exit code stands. */
  drains?: boolean;
  /** It runs without packages and the project's layer, so that it can mend them. */
  standsAlone?: boolean;
  /** Runs before the layers are composed. */
  prepare?(recipe: Recipe): Promise<void>;
}

/** A flag is sugar for a last patch layer that changes only the config keys it names. */
export interface Flag {
  help: string;
  short?: string;
  /** The placeholder of its value in `--help`. A flag without one takes no value. */
  value?: string;
  /** It may be followed by `=a,b`. */
  list?: boolean;
  choices?: readonly string[];
  /** The id of a row that it disables. */
  replaces?: string;
  /** Config keys by row id. Called once for each use, in the order of the flag table. */
  set(value: string, tree: FlagTarget): Record<string, Record<string, unknown>>;
}

export interface FlagTarget {
  /** The id of the row that runs the program. */
  frontEnd: string;
  config(id: string): Record<string, unknown>;
  /** The rows that are enabled. */
  rows(): readonly Row[];
}

/** Asked at every start, dump and reload. A file that is given to `onFile` is watched, and kept from the agent. */
export type LayerSource = (
  recipe: Recipe,
  warn: (message: string) => void,
  onFile: (path: string) => void,
) => Promise<Layer[]>;

/** Everything that makes the kernel one particular program. */
export interface Product {
  version: string;
  catalog: Catalog;
  bundles: Readonly<Record<string, readonly Operation[]>>;
  /** The bundles of each built-in profile. */
  profiles: Readonly<Record<string, readonly string[]>>;
  /** By first argument. */
  commands: Readonly<Record<string, Command>>;
  /** What runs with no arguments, and with arguments that name no command. */
  defaults: { bare: Command; task: Command };
  flags: Readonly<Record<string, Flag>>;
  /** The layers of installed packages, which follow the bundles. */
  packages?: LayerSource;
  /** The layer of the working folder's project, which follows the home patch. */
  project?: LayerSource;
  /** What a module from outside gets as `tenon`. */
  api(): Promise<object>;
  /** What runs a module that is not trusted. */
  confine?: () => Promise<Confine>;
}

/** A module and its imports as data. Each file is its text, cut where it names another file, `zod` or `tenon`. */
export interface Linked {
  entry: string;
  files: Record<string, (string | { file: string })[]>;
}

export interface Confinement {
  name: string;
  module: Linked;
  config?: unknown;
  permissions: Permissions;
  inject?: readonly string[];
  /** Its listeners can neither go ahead of others, to skip them, nor call `next` twice, to repeat an approved call. */
  innermost?: boolean;
  /** Gives up on its first start. */
  signal?: AbortSignal;
  app: Pick<App, "home" | "cwd" | "grants" | "codeFolder" | "configPaths">;
  /** Resolves once the rows that are not confined are up. */
  services: Promise<Context>;
  /** Its process ended while it was active. */
  onFailure(error: unknown): void;
}

/** Imports a module and checks its config in a process of its own. `discard` ends that if the plugin never ran. */
export type Confine = (confinement: Confinement) => Promise<{ plugin: Plugin; discard(): Promise<void> }>;

export async function link(name: string, options: LinkOptions): Promise<Linked> {
  return (await import("./link.ts")).link(name, options);
}

export async function importLinked(module: Linked, api: Product["api"]): Promise<Plugin> {
  return (await import("./import_linked.ts")).importLinked(module, api);
}

/** What `--worktree` is made of, for a front end that makes its own. */
export function loadWorktrees(): Promise<typeof import("./worktree.ts")> {
  return import("./worktree.ts");
}

/** Parses YAML, loading the parser on first use. Errors name `file` and the line. */
export async function parseYaml(text: string, file: string): Promise<unknown> {
  return (await import("./yaml.ts")).parse(text, file).value;
}

export async function stringifyYaml(value: unknown): Promise<string> {
  return (await import("./yaml.ts")).stringify(value);
}
