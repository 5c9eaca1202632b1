/** What the harness and a supervisor say to each other: JSON lines, each request answered once. */
import { readLines } from "../../../lib/text/mod.ts";
import type { Bounds } from "./mod.ts";

/** The supervisor's one argument. */
export interface SupervisorOptions {
  /** On Linux. With `bounds`, Landlock is the whole sandbox; without, it seals what bubblewrap leaves open. */
  linux?: {
    bounds?: Bounds;
    /** What must stay unwritable inside `bounds.writable`. */
    guarded?: readonly string[];
    /** Git's config files among the unwritable. The harness is shown each attempt to replace one. */
    configs?: readonly string[];
    /** The URL of the worker that sees to both. */
    broker?: string;
    maxAbi?: number;
  };
  /** A command to become, in place of serving requests. */
  argv?: readonly string[];
}

/** A command is waiting in a call that would put `config`'s lock file in its place. */
export interface Rename {
  /** The kernel's number for the call. */
  call: string;
  config: string;
}

export interface Request {
  id: number;
  method: string;
  /** The id of the request that started the process in question. */
  handle?: number;
  // deno-lint-ignore no-explicit-any
  argument?: any;
}

export interface Reply {
  id: number;
  value?: unknown;
  error?: { code?: string; message: string };
}

export function encode(...messages: (Request | Reply)[]): Uint8Array {
  return new TextEncoder().encode(messages.map((message) => `${JSON.stringify(message)}\n`).join(""));
}

export function receive<T>(stream: ReadableStream<Uint8Array>, hear: (message: T) => void): Promise<void> {
  return readLines(stream, (line) => hear(JSON.parse(line)));
}
