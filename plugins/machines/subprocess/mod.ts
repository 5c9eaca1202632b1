/** Processes where the agent works, which may be another machine. */
import type { Context } from "tenon";

export { localSpawner } from "./_spawner.ts";

export interface SpawnSpec {
  /** The program, found on the PATH, and its arguments. No shell reads them. */
  argv: readonly string[];
  /** Absolute. */
  cwd: string;
  /** Set on top of that machine's own environment, from which secrets have been dropped. */
  env?: Readonly<Record<string, string>>;
  /** Without it, the process sees the end of its input at once. */
  stdin?: "piped";
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

/** Exactly one of the two is set. */
export interface Exit {
  exitCode: number | null;
  signal: string | null;
}

interface Running {
  /** Rejects only if the way to the process was lost. */
  readonly done: Promise<Exit>;
  /** Sends its whole group SIGTERM and, after a grace period, SIGKILL. Resolves once they are gone; never rejects. */
  terminate(): Promise<void>;
}

/** It leads a process group. Read both streams: they end soon after `done`, even if a child of it still holds them. */
export interface Process extends Running {
  readonly stdin?: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
}

export const TERMINAL_SIGNALS = ["SIGINT", "SIGTERM", "SIGKILL", "SIGTSTP", "SIGHUP"] as const;
export type TerminalSignal = typeof TERMINAL_SIGNALS[number];

/** A process on a pseudo-terminal of its own. */
export interface TerminalProcess extends Running {
  readonly output: ReadableStream<Uint8Array>;
  write(text: string): Promise<void>;
  resize(size: TerminalSize): Promise<void>;
  /** Signals the foreground group. Rejects SIGKILL if that group is the first process's own. */
  signal(signal: TerminalSignal): Promise<void>;
}

/** Both reject with `CWD_NOT_FOUND` or `SPAWN_FAILED`, naming the folder or the program. */
export interface Spawner {
  spawn(spec: SpawnSpec): Promise<Process>;
  spawnTerminal(spec: SpawnSpec & TerminalSize): Promise<TerminalProcess>;
}

/** Whatever is still running when the provider unloads is terminated. */
export interface Subprocess extends Spawner {
  /**
   * Set when processes run on another machine, where this one's sandbox has no say: a sentence for the model on where
   * that is and what confines commands there.
   */
  readonly remote?: string;
}

declare module "tenon" {
  interface Services {
    subprocess: Subprocess;
  }
}

/**
 * Parts of a name that mark a secret, and words that only happen to hold one. Both are written so that `awk` takes
 * them too. Git refuses to start with `GIT_CONFIG_COUNT` but no `GIT_CONFIG_KEY_0`, so those go together.
 */
export const SECRET_NAME =
  /KEY|PASSW(OR)?D|PASSPHRASE|SECRET|TOKEN|CREDENTIAL|(^|_|SSH)(PASS|PAT)(_|[0-9]|$)|_PWD?(_|$)|(_AUTH|AUTHORIZATION)$|^GIT_CONFIG_(COUNT|VALUE_)/i;
export const HARMLESS_WORD =
  /TOKENI[SZ]|MAX_([A-Z]+_)?TOKENS|KEY(CLOAK|BOARD|MAP|WORD|TIMEOUT|RING_BACKEND)|MONKEY|HOTKEY/gi;
const OWN = /^TENON_|^DENO_(DIR|NO_UPDATE_CHECK|DISABLE_NODE_SHIM|NODE_SHIM_ACTIVE)$/i;
/** A URL's `user:password@`, whose password may hold a bare `/` or `@`, or a `password` parameter. */
const LOGIN = /:\/\/[^\s"/:[]*:(?!\d+[/,?])[^\s"@]*@|[?&;] ?(password|pwd)=[^\s"&;]/i;
const PROXY = /_proxy$/i;

/** A proxy's login does not count, since nothing could reach the network without it. */
export function looksSecret(name: string, value: string): boolean {
  if (OWN.test(name)) return false;
  return SECRET_NAME.test(name.replace(HARMLESS_WORD, "")) || (LOGIN.test(value) && !PROXY.test(name));
}

/**
 * What a child may inherit of `env`: no secrets, and nothing that is Tenon's own or its launcher's. The user's proxy is
 * only for a child that has the `network`.
 */
export function inheritable(env: Readonly<Record<string, string>>, network = true): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!OWN.test(name) && !looksSecret(name, value) && (network || !PROXY.test(name))) kept[name] = value;
  }
  // Where there is no Node, Deno puts itself first on the PATH under that name.
  return kept.PATH ? { ...kept, PATH: kept.PATH.replace(/^[^:]*\/node_compat_bin:/, "") } : kept;
}

export interface LocalSpawner extends Spawner {
  /** Whether any process, or any child left in its group, is still running. */
  isBusy(): boolean;
  /** Terminates all of them. */
  close(): Promise<void>;
}

/** Opens an http(s) address in this machine's browser, with no shell. Where there is none, the user is warned. */
export async function openBrowser(ctx: Context<["app"]>, url: string): Promise<void> {
  (await import("./_browser.ts")).open(ctx, url, inheritable(Deno.env.toObject()));
}
