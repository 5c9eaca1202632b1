/** The child process of one confined plugin: its limits, its watchdog, and its end. */
import { codeOf, messageOf, TenonError } from "tenon";
import {
  type Confinement,
  covers,
  entryCommand,
  entryNeeds,
  entryUrl,
  type Linked,
  type Permissions,
  printError,
  realPath,
} from "../../../kernel/boot/mod.ts";
import { readLines } from "../../../lib/text/mod.ts";
import type {} from "../sandbox/mod.ts";
import { type Any, Channel, type ChannelOptions } from "./_channel.ts";
import { realLists, unwritable, withheld, withoutCommas } from "./_fs.ts";

const DEFAULTS = { memoryMb: 512, busyMs: 10_000 };
/**
 * What Deno itself maps and mostly never touches: its threads' stacks, and 512 MiB for the machine code of each isolate.
 * The compiled file runs two.
 */
const RUNTIME_MB = 256 + 512 * (Deno.build.standalone ? 2 : 1);
const MAX_MESSAGE = 128 * 2 ** 20;
/** How long a plugin's cleanup may take. */
const STOP_MS = 3000;
const BEATS = 5;
/** How many times `busyMs` a start may take, waits included. */
const START_FACTOR = 6;

export interface Child {
  channel: Channel;
  /** Resolves, once the process is gone, to why. `undefined` if it was stopped. */
  ended: Promise<Error | undefined>;
  /** A request that is part of its start, and so may not take for ever. */
  startWith(method: string, argument: unknown): Promise<Any>;
  /** Lets it clean up, then ends it. */
  stop(): Promise<void>;
}

export async function start(
  confinement: Confinement,
  options: Pick<ChannelOptions, "handlers" | "handleOf">,
): Promise<Child> {
  const { name, app } = confinement;
  const limits = { ...DEFAULTS, ...confinement.permissions };
  const tag = crypto.randomUUID();
  const [command, ...args] = await commandOf({ ...confinement, permissions: limits }, tag);
  const child = new Deno.Command(command, {
    args,
    cwd: app.cwd,
    env: { ...environmentOf(limits), ...entryNeeds().env },
    clearEnv: true,
    // In a group of its own it does not hear the terminal's Ctrl-C, and what it starts ends with it.
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();

  const [writer, encoder] = [child.stdin.getWriter(), new TextEncoder()];
  const channel = new Channel({ ...options, tag, send: (line) => writer.write(encoder.encode(line)).catch(() => {}) });
  let problem: string | undefined;
  let stopping = false;
  const kill = (): void => {
    try {
      if (Deno.build.os === "windows") child.kill();
      else Deno.kill(-child.pid, "SIGKILL");
    } catch { /* It has already gone. */ }
  };
  const fail = (why: string): void => {
    problem ??= why;
    kill();
  };
  addEventListener("unload", kill);

  // Beats are counted rather than timed, so that a host that was itself held up blames nobody.
  let missed = 0;
  const watchdog = setInterval(() => {
    if (missed++ === 0) channel.request("ping").then(() => missed = 0, () => {});
    if (missed > BEATS + 1) {
      fail(`it was busy for over ${limits.busyMs} ms (raise busyMs in its permissions if need be)`);
    }
  }, limits.busyMs / BEATS);
  Deno.unrefTimer(watchdog);

  let lastWords = "";
  const hear = (line: string): void => {
    const at = line.indexOf(tag);
    if (at !== 0) printError(at < 0 ? line : line.slice(0, at));
    if (at >= 0) channel.receive(line.slice(at + tag.length));
  };
  const limit = { max: MAX_MESSAGE, tooLong: () => fail(`it sent a message of over ${MAX_MESSAGE >> 20} MiB`) };
  const streams = Promise.all([
    readLines(inOneBuffer(child.stdout), hear, limit),
    readLines(child.stderr, (line) => lastWords = `${lastWords}${line}\n`.slice(0, 2000), limit),
  ].map((reading) => reading.catch((error) => fail(messageOf(error)))));

  const ended = child.status.then(async ({ code, signal }) => {
    kill();
    clearInterval(watchdog);
    removeEventListener("unload", kill);
    await Promise.all([streams, writer.abort().catch(() => {})]);
    problem ??= /out of memory|memory allocation/i.test(lastWords)
      ? `it used over ${limits.memoryMb} MiB of memory (raise memoryMb in its permissions if need be)`
      : `it exited with ${signal ?? `code ${code}`}${lastWords.trim().split("\n")[0].replace(/^(?=.)/, ": ")}`;
    const error = new TenonError(
      "PLUGIN_STOPPED",
      `The plugin "${name}" has stopped${stopping ? "" : `: ${problem}`}.`,
    );
    channel.close(error);
    return stopping ? undefined : error;
  });

  function startWith(method: string, argument: unknown): Promise<unknown> {
    const deadline = setTimeout(fail, limits.busyMs * START_FACTOR, "it never finished starting");
    const cancel = () => fail("its start was cancelled");
    if (confinement.signal?.aborted) cancel();
    confinement.signal?.addEventListener("abort", cancel);
    return channel.request(method, argument).finally(() => {
      clearTimeout(deadline);
      confinement.signal?.removeEventListener("abort", cancel);
    });
  }

  async function stop(): Promise<void> {
    stopping = true;
    const deadline = setTimeout(kill, STOP_MS);
    await channel.request("stop").catch(() => {});
    clearTimeout(deadline);
    if (channel.isOpen) kill();
    await ended;
  }
  return { channel, ended, startWith, stop };
}

/**
 * Deno's lists follow a symlink out of a granted folder, and do not bind what a plugin starts. So a plugin that holds
 * any such list also runs in the OS sandbox; where there is none, it gets its files through `ctx.fs` alone.
 */
async function commandOf(confinement: Confinement, tag: string): Promise<string[]> {
  const { name, module, permissions, services } = confinement;
  const commandWith = (held: Permissions) =>
    capped([...entryCommand(entryUrl("plugins/policy/confine/_guest.ts"), held), tag], permissions.memoryMb!);
  const has = (kind: "read" | "write" | "run" | "net") => permissions[kind] === true || !!permissions[kind]?.length;
  const withoutFiles = { ...permissions, read: permissions.read === true || [], write: [] };
  const hasLists = has("write") || (has("read") && permissions.read !== true);
  const needsSandbox = has("run") || (hasLists && mayTouchFiles(module));
  // The compiled file's module loader may not check reads.
  if (!needsSandbox && !Deno.build.standalone) return commandWith(withoutFiles);

  const ctx = await services;
  const lists = realLists(permissions);
  const [read, write] = [lists.read, lists.write].map((paths) => paths === true ? ["/"] : paths);
  // A granted path is held under both its names: the one that the row gives, and the real one.
  const spelled = (path: string) => withoutCommas(path, realPath(confinement.app.cwd));
  const both = (given: Permissions["read"], real: string[]) =>
    given === true || [...given ?? [], ...real].flatMap((path) => spelled(path) ?? []);
  for (const path of new Set([...read, ...write].filter((path) => !spelled(path)))) {
    ctx.warn(`"${name}" can reach ${path} only through ctx.fs, as the path has a comma.`);
  }
  const paths = { read: both(permissions.read, read), write: both(permissions.write, write) };
  // `node:child_process` lists the environment, which holds only what was granted.
  const held = { ...permissions, ...paths, env: has("run") || permissions.env };
  try {
    const sandbox = ctx.get("sandbox");
    if (!sandbox) throw new TenonError("SANDBOX_UNAVAILABLE", "no row provides one");
    return await sandbox.confine(commandWith(held), {
      network: has("net"),
      readable: permissions.read === true ? undefined : [...read, ...write, ...entryNeeds().read.map(realPath)],
      writable: write,
      protected: unwritable(confinement),
      ...withheld(confinement),
    });
  } catch (error) {
    if (codeOf(error) !== "SANDBOX_UNAVAILABLE" || has("run")) throw error;
    if (Deno.build.standalone) {
      const ways = 'Use the packed form, or if you trust the module write "permissions: inherit".';
      throw new TenonError("SANDBOX_UNAVAILABLE", `The compiled file needs an OS sandbox to confine it. ${ways}`);
    }
    ctx.warn(`"${name}" can reach its files only through ctx.fs, as there is no OS sandbox here.`);
    return commandWith(withoutFiles);
  }
}

/** A module that names no way to reach files but `ctx.fs` is given none, and is spared the sandbox's start-up. */
function mayTouchFiles({ files }: Linked): boolean {
  const ways = /\b(Deno|process|fetch|Worker|eval|Function|globalThis|self)\b|\bimport\s*\(|"(node|data):/;
  return Object.values(files).flat().some((part) => typeof part === "string" && ways.test(part));
}

/** V8's own limit leaves out buffers, so the system caps the rest. */
function capped(argv: string[], memoryMb: number): string[] {
  if (Deno.build.os === "windows") return argv;
  const limits = `ulimit -c 0; ulimit -d ${(memoryMb + RUNTIME_MB) * 1024} 2>/dev/null`;
  return ["/bin/sh", "-c", `${limits}; exec "$@"`, "sh", ...argv];
}

function environmentOf(permissions: Permissions): Record<string, string> {
  const { env = [], run } = permissions;
  const isListed = env !== true && !env.some((name) => name.endsWith("*"));
  const names = isListed ? env : Object.keys(Deno.env.toObject()).filter((name) => covers(permissions, "env", name));
  const entries = [...names, ...run ? ["PATH"] : []].map((name) => [name, Deno.env.get(name)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** A default reader would allocate 64 KiB for every reply. */
async function* inOneBuffer(stream: ReadableStream<Uint8Array>): AsyncIterable<Uint8Array> {
  const reader = stream.getReader({ mode: "byob" });
  for (let buffer = new ArrayBuffer(2 ** 16), read; !(read = await reader.read(new Uint8Array(buffer))).done;) {
    yield read.value;
    buffer = read.value.buffer;
  }
}
