/** The `subprocess` seam on another machine, with nothing there but a POSIX shell. */
import { type Context, TenonError } from "tenon";
import { atMost } from "../../../lib/abort/mod.ts";
import {
  type Exit,
  HARMLESS_WORD,
  type Process,
  SECRET_NAME,
  type SpawnSpec,
  type TerminalProcess,
  type TerminalSize,
} from "../subprocess/mod.ts";
import { newMark, PRELUDE, quote, runScript, Sections, startScript } from "./_script.ts";
import { connectionLost, type Machine } from "./mod.ts";

/** Takes the folder and the program, and says which is missing. Leaves the rest of the arguments for `env`. */
const PREPARE = `
  for name in $(env | awk -F= '/^[A-Za-z_][A-Za-z0-9_]*=/ {
    words = toupper($1); gsub(/${HARMLESS_WORD.source}/, "", words); if (words ~ /${SECRET_NAME.source}/) print $1
  }'); do
    unset "$name"
  done 2>/dev/null
  cd "$1" 2>/dev/null || { printf %s "\${mark}CWD_NOT_FOUND$mark"; exit; }
  command -v "$2" >/dev/null || { printf %s "\${mark}SPAWN_FAILED$mark"; exit; }
  shift 2`;

/** Prints the group's id before the output, and after it the status and whether the group still has members. */
const PROCESS = `${PREPARE}
  exec 3>&1 4>&2 2>/dev/null
  setsid=$(command -v setsid)
  group=$(exec $setsid sh -c '
    group=\${2:-$$}; echo "$group"; printf %s "$1$group$1" >&3; printf %s "$1" >&4; shift 2
    exec env "$@" >&3 2>&4 3>&- 4>&-' sh "$mark" "$([ -n "$setsid" ] || echo $$)" "$@")
  status=$?
  kill -s 0 -- "-$group" && status="$status busy"
  printf %s "$mark" >&4; printf %s "$mark$status$mark"`;

/** An `ssh` that has no terminal itself leaves this one raw. The shell stays above the process to report its status. */
const TERMINAL = `rm -f "$0"; ${PREPARE}
  trap : INT QUIT TSTP
  stty sane cs8 ixon; stty iutf8 2>/dev/null
  sh -c 'printf %s "$1$$ $PPID $(tty)$1"; shift; exec env "$@"' sh "$mark" "$@"
  printf %s "$mark$?$mark"`;

/** Takes a signal and some groups, and gives them 3 s before SIGKILL. */
const STOP = `
  signal=$1; shift
  send() { sent=1; how=$1; shift; for group; do kill -s "$how" -- "-$group" && sent=0; done; return $sent; }
  send "$signal" "$@"; tries=0
  while send 0 "$@" && [ $((tries += 1)) -le 80 ]; do [ $tries -lt 60 ] || send KILL "$@"; sleep 0.05; done`;

/** Prints the group of the process `$1`, then the foreground group of its terminal. */
const GROUPS = `
  if [ -r "/proc/$1/stat" ]; then set -- $(sed 's/.*) //' "/proc/$1/stat"); echo "$3 $6"
  else ps -o pgid= -o tpgid= -p "$1"; fi 2>/dev/null`;

const SIGNALS: Record<string, string> = { 129: "SIGHUP", 137: "SIGKILL", 143: "SIGTERM" };

/** `remote` tells the model where commands run and what confines them. */
export function provideProcesses(ctx: Context<[]>, machine: Machine, remote: string): void {
  const running = new Set<() => Promise<void>>();
  ctx.effect(() => async () => void await Promise.all(Array.from(running, (terminate) => terminate())));
  ctx.provide("subprocess", {
    remote,
    spawn: (spec) => spawn(machine, spec, running),
    spawnTerminal: (spec) => spawnTerminal(machine, spec, running),
  });
}

async function spawn(machine: Machine, spec: SpawnSpec, running: Set<() => Promise<void>>): Promise<Process> {
  const { channel, stdout, stderr } = await startScript(machine, PROCESS, argumentsOf(spec));
  if (!spec.stdin) channel.stdin.close().catch(() => {});
  const complaint = stderr.text();
  const group = await greeting(machine, spec, stdout, complaint);
  await complaint;
  const { output, done, terminate } = follow(machine, stdout, running, async () => {
    await runScript(machine, STOP, ["TERM", group]);
  }, channel.close);
  return {
    stdin: spec.stdin && channel.stdin,
    stdout: output,
    stderr: relay(stderr, () => stderr.drain()),
    done,
    terminate,
  };
}

async function spawnTerminal(
  machine: Machine,
  spec: SpawnSpec & TerminalSize,
  running: Set<() => Promise<void>>,
): Promise<TerminalProcess> {
  // A terminal would echo the script and cut its long lines, so it goes ahead in a file.
  const mark = newMark();
  const args = argumentsOf({ ...spec, env: { TERM: "xterm-256color", ...spec.env } }).map(quote).join(" ");
  const size = (size: TerminalSize) => `stty rows ${Math.trunc(size.rows)} columns ${Math.trunc(size.columns)}`;
  const input = new TextEncoder().encode(`${PRELUDE} mark=${quote(mark)}; set -- ${args}; ${size(spec)}\n${TERMINAL}`);
  const file = `/tmp/tenon-${crypto.randomUUID()}`;
  await runScript(machine, 'umask 077; set -C; cat >"$1"', [file], { input });
  const channel = await machine.open(`exec sh ${file}`, spec);
  const screen = new Sections(channel.stdout, mark);
  const [pid, leader, tty] = (await greeting(machine, spec, screen, new Response(channel.stderr).text())).split(" ");
  const groups = async () => (await runScript(machine, GROUPS, [pid])).output.match(/(?<![\d-])[1-9]\d*/g) ?? [];
  const keyboard = channel.stdin.getWriter();
  return {
    ...follow(machine, screen, running, async () => {
      await runScript(machine, STOP, ["HUP", ...await groups(), leader]);
    }, channel.close),
    write: (text) => keyboard.write(new TextEncoder().encode(text)),
    resize: async (to) => void await runScript(machine, `${size(to)} <"$1"`, [tty]),
    async signal(signal) {
      const [own, foreground] = await groups();
      if (signal === "SIGKILL" && foreground === own) {
        throw new TenonError(
          "TERMINAL_SIGNAL_REFUSED",
          "Only the shell is in the foreground; close the terminal instead.",
        );
      }
      if (foreground) await runScript(machine, 'kill -s "$1" -- "-$2"', [signal.slice(3), foreground]);
    },
  };
}

function argumentsOf({ cwd, argv, env = {} }: SpawnSpec): string[] {
  // A program is looked for on its own PATH, and `env` would take a name that holds `=` for a variable.
  const program = env.PATH ? "env" : argv[0];
  const pairs = Object.entries(env).map((pair) => pair.join("="));
  return [cwd, program, "--", ...pairs, ...argv[0].includes("=") ? ["sh", "-c", 'exec "$@"', "sh"] : [], ...argv];
}

/** What a script says between its first two marks, unless that is why it could not start. */
async function greeting(
  machine: Machine,
  spec: SpawnSpec,
  output: Sections,
  complaint: Promise<string>,
): Promise<string> {
  const [, said] = [await output.text(), await output.text()];
  if (/^\d/.test(said) && !output.hasEnded) return said;
  output.drain();
  if (said === "CWD_NOT_FOUND") {
    throw new TenonError(
      said,
      `Cannot run in ${spec.cwd}: ${machine.name} has no such folder. Was it moved or deleted?`,
    );
  }
  if (said === "SPAWN_FAILED") {
    throw new TenonError(said, `Cannot start ${spec.argv[0]}: it is not on the PATH of ${machine.name}.`);
  }
  throw connectionLost(machine.name, (await complaint).trim());
}

/** Relays a process's output, reads the status that comes after it, and keeps it in `running` while it may be. */
function follow(
  machine: Machine,
  sections: Sections,
  running: Set<() => Promise<void>>,
  stop: () => Promise<void>,
  close: () => Promise<void>,
): Pick<TerminalProcess, "output" | "done" | "terminate"> {
  const { promise: done, resolve, reject } = Promise.withResolvers<Exit>();
  done.catch(() => {});
  let stopped: Promise<void> | undefined;
  const terminate = () =>
    stopped ??= (async () => {
      if (!running.has(terminate)) return;
      await stop().catch(reject);
      // The last of its output is on the way, unless nobody is reading it.
      await atMost(1000, done.catch(() => {}));
      resolve({ exitCode: null, signal: "SIGTERM" });
      await close();
      running.delete(terminate);
    })();
  running.add(terminate);
  const output = relay(sections, async () => {
    const [status, isBusy] = (await sections.text()).split(" ");
    if (sections.hasEnded) {
      return stopped ? resolve({ exitCode: null, signal: "SIGTERM" }) : reject(connectionLost(machine.name));
    }
    // A shell cannot tell a signal from an exit with 128 plus its number, so only our own signals are named.
    const signal = stopped && SIGNALS[status];
    resolve(signal ? { exitCode: null, signal } : { exitCode: Number(status), signal: null });
    if (!isBusy && !stopped) running.delete(terminate);
    await sections.drain();
  });
  return { output, done, terminate };
}

/** The next section as a stream that buffers like a pipe. `after` runs at its end, even if nobody wanted it. */
function relay(sections: Sections, after: () => Promise<void>): ReadableStream<Uint8Array> {
  const room = new ByteLengthQueuingStrategy({ highWaterMark: 65_536 });
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({}, undefined, room);
  const writer = writable.getWriter();
  (async () => {
    for await (const chunk of sections.next()) await writer.write(chunk).catch(() => {});
    writer.close().catch(() => {});
    await after();
  })();
  return readable;
}
