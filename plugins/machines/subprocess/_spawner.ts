/** It also runs inside the sandbox, where no import map resolves `tenon`, so it imports nothing that needs one. */
import { after } from "../../../lib/abort/mod.ts";
import { Groups, signalGroup } from "./_groups.ts";
import type { Exit, LocalSpawner, SpawnSpec } from "./mod.ts";

/** After an exit, how long a pipe that stays open is waited on in all, and the most that a pipe can have held. */
const LINGER_MS = 100;
const PIPE_BYTES = 2 ** 20;

/** This machine's processes, for providers: the local one, and the one inside a sandbox. */
export function localSpawner(inherited: () => Record<string, string>): LocalSpawner {
  const groups = new Groups();
  const terminals = new Set<() => Promise<void>>();
  const killAll = () => groups.killAll();
  addEventListener("unload", killAll);

  function start(spec: SpawnSpec, output: "piped" | "null"): { child: Deno.ChildProcess; done: Promise<Exit> } {
    const { argv: [program, ...args], cwd, stdin = "null" } = spec;
    try {
      const env = { ...inherited(), ...spec.env };
      // Detached, it leads a new session: it has a group of its own and no way to the user's terminal.
      const detached = Deno.build.os !== "windows";
      const options = { args, cwd, env, clearEnv: true, detached, stdin, stdout: output, stderr: output } as const;
      const child = new Deno.Command(program, options).spawn();
      child.ref();
      groups.add(child);
      return { child, done: child.status.then(({ code, signal }) => ({ exitCode: signal ? null : code, signal })) };
    } catch (cause) {
      throw failure(spec, cause as Error);
    }
  }

  return {
    spawn: (spec) =>
      Promise.try(() => {
        const { child, done } = start(spec, "piped");
        return {
          stdin: spec.stdin && child.stdin,
          stdout: untilQuiet(child.stdout, done),
          stderr: untilQuiet(child.stderr, done),
          done,
          terminate: () => groups.stop(child.pid),
        };
      }),
    async spawnTerminal(spec) {
      const pty = new (await import("./_pty.ts")).Pty(spec);
      let started: ReturnType<typeof start>;
      try {
        // The first terminal that a session's leader opens becomes its controlling one.
        const argv = ["/bin/sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', pty.path, ...spec.argv];
        started = start({ argv, cwd: spec.cwd, env: { TERM: "xterm-256color", ...spec.env } }, "null");
      } catch (error) {
        pty.close();
        throw error;
      }
      const { child: { pid }, done } = started;
      const terminate = async () => {
        const foreground = pty.foreground();
        if (foreground) signalGroup(foreground, "SIGHUP");
        await groups.stop(pid, "SIGHUP");
        if (foreground) signalGroup(foreground, "SIGKILL");
      };
      terminals.add(terminate);
      done.then(() => terminals.delete(terminate));
      return {
        output: pty.output(done),
        write: (text) => pty.write(new TextEncoder().encode(text)),
        resize: (size) => Promise.try(() => pty.resize(size)),
        signal: (signal) =>
          Promise.try(() => {
            const foreground = pty.foreground();
            if (signal === "SIGKILL" && foreground === pid) {
              throw coded(
                "TERMINAL_SIGNAL_REFUSED",
                "Only the shell is in the foreground; close the terminal instead.",
              );
            }
            if (foreground) signalGroup(foreground, signal);
          }),
        done,
        terminate,
      };
    },
    isBusy: () => groups.size > 0,
    async close() {
      await Promise.all([...Array.from(terminals, (terminate) => terminate()), groups.stopAll()]);
      removeEventListener("unload", killAll);
    },
  };
}

/**
 * A pipe's bytes, up to the last that its process wrote. What a background child writes later is read and dropped,
 * since closing the pipe would kill it.
 */
function untilQuiet(pipe: ReadableStream<Uint8Array>, done: Promise<Exit>): ReadableStream<Uint8Array> {
  const reader = pipe.getReader();
  let deadline: number | undefined;
  let late = 0;
  let disarm: (() => void) | undefined;
  let giveUp: (() => void) | undefined;
  // The second timer gives a read that is ready its turn, however late the first one fires.
  const arm = () => disarm = after(Math.max(deadline! - performance.now(), 0), () => disarm = after(2, giveUp!));
  done.then(() => {
    deadline = performance.now() + LINGER_MS;
    if (giveUp) arm();
  });
  const drain = async () => {
    while (!(await reader.read()).done);
  };
  return new ReadableStream({
    async pull(controller) {
      const chunk = await new Promise<Uint8Array | void>((resolve, reject) => {
        giveUp = resolve;
        if (deadline) arm();
        reader.read().then(({ value }) => resolve(value), reject);
      });
      disarm?.();
      giveUp = undefined;
      if (chunk) controller.enqueue(chunk);
      if (chunk && (!deadline || (late += chunk.length) <= PIPE_BYTES)) return;
      controller.close();
      drain().catch(() => {});
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** The system reports a missing folder and a missing program alike. */
function failure({ argv: [program], cwd }: SpawnSpec, cause: Error): Error {
  let isFolder = false;
  try {
    isFolder = Deno.statSync(cwd).isDirectory;
  } catch (error) {
    isFolder = error instanceof Deno.errors.NotCapable;
  }
  if (!isFolder) {
    return coded("CWD_NOT_FOUND", `Cannot run in ${cwd}: there is no such folder. Was it moved or deleted?`);
  }
  const why = cause instanceof Deno.errors.NotFound ? "it is not installed, or not on the PATH" : cause.message;
  return coded("SPAWN_FAILED", `Cannot start ${program}: ${why}.`);
}

function coded(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}
