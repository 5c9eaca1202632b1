/** What a call may touch. One policy binds file tools and commands alike; whether to ask first is `approval`'s job. */
import type { Context, Disposer } from "tenon";
import * as z from "zod";
import { within } from "../../../kernel/boot/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Execution, Tool } from "../../core/tools/mod.ts";
import type {} from "../../machines/fs/mod.ts";
import type { Spawner } from "../../machines/subprocess/mod.ts";
export { denier, guardedFs, permitted, readable } from "./_files.ts";
export { list, look } from "./_entries.ts";
export { HIDDEN, withBans } from "./_bounds.ts";
export { type Checkout, checkoutOf, type Location, locationOf, otherWorkTrees, workTreeAt } from "./_repositories.ts";

export { within };

/** Narrowest first. */
export const SANDBOX_MODES = ["read-only", "workspace-write", "danger-full-access"] as const;
export type SandboxMode = typeof SANDBOX_MODES[number];

/**
 * Spread into a tool's `z.object` to let a call ask for more. The policy has the request approved before the tool's
 * body runs, and `resolve(exec)` then includes it.
 */
export const escalation = {
  sandbox_permissions: z.enum(["network", "workspace-write", "danger-full-access"]).optional(),
  sandbox_access: z.array(z.string()).optional(),
  justification: z.string().optional(),
};

/** Another server's tool may have an argument of the same name, which is none of this sandbox's business. */
export function canEscalate(tool: Tool | undefined): boolean {
  const { shape } = (tool?.parameters ?? {}) as { shape?: Partial<typeof escalation> };
  return shape?.sandbox_permissions === escalation.sandbox_permissions;
}

/** Paths are absolute, real and on this machine; each stands for all that is under it. */
export interface Bounds {
  network: boolean;
  /** Absent: everything. */
  readable?: readonly string[];
  writable: readonly string[];
  /** Those of `writable` that one call was granted. A missing one is made, as a folder. */
  granted?: readonly string[];
  /** Unwritable even inside `writable`. They need not exist. */
  protected: readonly string[];
  /** Neither readable nor writable. */
  hidden: readonly string[];
  /** Readable even inside `hidden`. */
  exposed: readonly string[];
}

export interface Policy {
  readonly mode: SandboxMode;
  /** Whether the whole network may be used without asking. */
  readonly network: boolean;
  /** If not, the hosts that may: `host`, `host:port` or `*.domain`. */
  readonly hosts: readonly string[];
  readonly workspace: string;
  /** Absent when nothing is confined. */
  readonly bounds?: Bounds;
  readonly agent?: Agent;
  /** The agent at the top of its family, which shares one loopback network and one temp folder. */
  readonly owner?: Agent;
  readonly temp?: string;
  /** Nothing that it names lies in `/tmp`, so a backend may give commands one of their own. See `locate`. */
  readonly privateTmp?: boolean;
  /** What the call was granted on top of its session's, as one text. Only such a call may use what is built for it. */
  readonly opened?: string;
  readonly bans: readonly PathBan[];
  /** Whether its mode is capped, so that a call which needs more cannot ask for it. */
  readonly isCapped: boolean;
  /** Why the real path may not be read or written, with the way out; `undefined` if it may. For a read, it does no I/O. */
  denial(access: "read" | "write", realPath: string): string | undefined;
}

/** Paths that depend on the agent, such as its session's own folder. */
export type PathsFor = string | ((agent: Agent) => string | readonly string[] | undefined);

/** Paths that are out of bounds in every mode. No grant lifts that. */
export interface PathBan {
  /** `read` hides them, and so stops writes too. */
  access: "read" | "write";
  /** Why this real path is banned, if it is. It must do no I/O, since a search asks it of every file. */
  reason(agent: Agent | undefined, realPath: string): string | undefined;
  /** The real paths that it covers now, for a backend, which knows no patterns. Asked before each command. */
  paths(agent: Agent | undefined): readonly string[] | Promise<readonly string[]>;
}

export interface SandboxPolicy {
  /** For a call: its approved grant, else its session's mode, else the default. Cheap enough to call every time. */
  resolve(call: Execution | { agent?: Agent }): Policy;
  /** The mode in force, after limits and the parent's mode. It touches no file. */
  mode(agent: Agent): SandboxMode;
  /** The mode that a flag gives to every session that is opened, whichever it had. */
  readonly override?: SandboxMode;
  /** The variables that look secret, and that the user lets commands have all the same. */
  passedVariables(): Record<string, string>;
  setMode(agent: Agent, mode: SandboxMode): void;
  /** Caps the mode of the agents for which `cap` names one, and of their children. No grant goes past it. */
  limit(cap: (agent: Agent) => SandboxMode | undefined): Disposer;
  /** Keeps a path, which need not exist, unwritable in confined modes: for files that decide what Tenon may do. */
  protect(paths: PathsFor): Disposer;
  ban(ban: PathBan): Disposer;
  /** Sends commands through the proxy even where they have the whole network, so that a host can be kept from them. */
  filterHosts(): Disposer;
  /** Lets a folder inside Tenon's home be read, as skills and spill files are. No other hidden path can be opened. */
  expose(paths: PathsFor): Disposer;
}

export interface Enforcement {
  backend: string;
  /** What this backend cannot stop here. With none, enforcement is full. */
  gaps: readonly string[];
}

/** What the sandbox kept from a command, with the way out, for the model to read. */
export interface Refusal {
  denied: "files" | "network";
  message: string;
}

/** What a command printed. */
export interface Printed {
  command: string;
  cwd: string;
  stdout: string;
  stderr: string;
  failed: boolean;
}

/** Follows one command from its start to its end. A host that it is allowed once is open until then. */
export interface Watch extends Disposable {
  /** How long it has been kept waiting for a person's answer. */
  waitedMs(): number;
  /** Looks for refusals that only the command has seen. */
  examine(printed: Printed): void;
}

export interface WatchOptions {
  /** Absent for a job, which outlasts its call. */
  exec?: Execution;
  onRefusal(refusal: Refusal): void;
}

/** Confinement on this machine. Every method rejects with `SANDBOX_UNAVAILABLE` rather than run anything unconfined. */
export interface Sandbox {
  /** Finds the backend, on first use. */
  enforcement(): Promise<Enforcement>;
  /** Whether any confined process may be running. */
  hasStarted(): boolean;
  /** Starts processes inside `policy.bounds`. Those of one agent see each other, and end with it. */
  enter(policy: Policy): Promise<Spawner>;
  /** For a command that is about to start there. */
  watch(policy: Policy, options: WatchOptions): Promise<Watch>;
  /** The machine's name for a path in a private `/tmp` or a package cache. Use the function `locate`. */
  locate(policy: Policy, path: string): Promise<string>;
  /** Wraps one command line that the caller will spawn itself, with a network of its own unless it has the host's. */
  confine(argv: readonly string[], bounds: Bounds): Promise<string[]>;
}

/** Finds the addresses of a host name, for commands' connections and `web_fetch`. Without a provider, the system does. */
export interface Resolver {
  resolve(hostname: string): Promise<readonly string[]>;
}

declare module "tenon" {
  interface Services {
    webResolver: Resolver;
    sandbox: Sandbox;
    sandboxPolicy: SandboxPolicy;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    "sandbox/mode": { mode: SandboxMode };
    /** A preset is a mode with its usual approval policy; any other pair is `custom`. */
    "permission/preset": { preset: SandboxMode | "custom" };
  }
}

/** The real path of what a command under `policy` would call `path`. They differ in a private `/tmp` and in caches. */
export async function locate(ctx: Context<["fs"]>, policy: Policy, path: string): Promise<string> {
  const real = await ctx.fs.resolve(path, policy.agent?.cwd);
  const sandbox = policy.temp && !ctx.fs.remote && !within(policy.workspace, real) && ctx.get("sandbox");
  if (!sandbox || !(sandbox.hasStarted() || within("/tmp", real))) return real;
  return ctx.fs.resolve(await sandbox.locate(policy, real));
}
