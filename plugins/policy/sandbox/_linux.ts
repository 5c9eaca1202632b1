/** What a Linux process can take away from itself and all its children: capabilities, paths and sockets. */
import type { Duty } from "./_broker.ts";
import { brokerFilter, CONTINUE, RENAME, SECCOMP, seccompFilter, SEND, WRITES } from "./_seccomp.ts";
import type { Rename, SupervisorOptions } from "./_wire.ts";
import type { Bounds } from "./mod.ts";

const libc = Deno.dlopen("libc.so.6", {
  syscall: { parameters: ["i64", "u64", "u64", "u64", "u64"], result: "i32" },
  prctl: { parameters: ["i32", "u64", "u64", "u64", "u64"], result: "i32" },
  ioctl: { parameters: ["i32", "u64", "buffer"], result: "i32" },
  poll: { parameters: ["buffer", "u64", "i32"], result: "i32", nonblocking: true },
  capset: { parameters: ["buffer", "buffer"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  signal: { parameters: ["i32", "pointer"], result: "pointer" },
  execvp: { parameters: ["buffer", "buffer"], result: "i32" },
}).symbols;

const [CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [444n, 445n, 446n];
const [PR_SET_DUMPABLE, PR_SET_NAME, PR_SET_NO_NEW_PRIVS] = [4, 15, 38];
/** The last flag came with Linux 5.19. */
const [SET_FILTER, NEW_LISTENER, NOT_INTERRUPTED] = [1n, 8n, 32n];
const [O_PATH_CLOEXEC, SIGPIPE, POLLIN] = [0x280000, 13, 1];

// Landlock's rights over files.
const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR] = [1n, 2n, 4n, 8n];
const [REFER, TRUNCATE, RESOLVE_UNIX] = [1n << 13n, 1n << 14n, 1n << 16n];
const READ = EXECUTE | READ_FILE;
/** Writing, and removing or making each kind of entry. */
const WRITE = WRITE_FILE | 0x1ff0n | REFER | TRUNCATE;
const OF_A_FILE = READ | WRITE_FILE | TRUNCATE;
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

/** Memory that the kernel has been given the address of. */
const pinned: ArrayBufferView[] = [];
let worker: Worker | undefined;
/** The descriptor on which the kernel shows calls to the broker. */
let listener = -1;
const renames: Rename[] = [];
let onRename: (() => void) | undefined;

/** Returns the version of Landlock that it used, 0 for none. Throws rather than leave anything open. */
export async function restrict(options: NonNullable<SupervisorOptions["linux"]>): Promise<number> {
  const { bounds, guarded = [], configs = [], broker, maxAbi = Infinity } = options;
  const abi = Math.min(Math.max(libc.syscall(CREATE_RULESET, 0n, 0n, 1n, 0n), 0), maxAbi);
  if (bounds && abi === 0) throw new Error("This kernel has no Landlock.");
  // Only this thread, which starts every command, is restricted: no command may trace its way into the others.
  must("stop tracing", libc.prctl(PR_SET_DUMPABLE, 0n, 0n, 0n, 0n));
  must("give up privileges", libc.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n));
  // Or `pkill deno` would end the sandbox.
  libc.prctl(PR_SET_NAME, address(cString("supervisor")), 0n, 0n, 0n);
  if (bounds || abi >= 2) landlock(abi, bounds);
  must("drop capabilities", libc.capset(new Uint32Array([0x20080522, 0]), new Uint32Array(6)));
  const filter = seccompFilter({ internet: bounds?.network ?? true, unix: abi >= 9 });
  must("filter system calls", libc.syscall(SECCOMP, SET_FILTER, 0n, programOf(filter), 0n));
  if (!bounds && configs.length) brokerRenames(broker!, configs);
  if (!bounds || guarded.length === 0) return abi;

  // The broker starts inside the limits so far. Commands get a second, tighter set.
  worker = await startBroker(broker!);
  landlock(abi, bounds, guarded);
  // Some containers allow no listener. Then nothing can be made or removed beside a guarded path.
  if (listen(Object.keys(WRITES).map(Number))) {
    worker.postMessage({ listener, writable: bounds.writable, guarded, configs } satisfies Duty);
  }
  return abi;
}

/** Many sandboxes never see a rename, so the broker starts with the first. */
async function brokerRenames(broker: string, configs: readonly string[]): Promise<void> {
  if (!listen([RENAME])) return;
  const wanted = new Int32Array([listener, POLLIN]);
  while (await libc.poll(wanted, 1n, -1) < 0);
  worker = await startBroker(broker);
  worker.postMessage({ listener, writable: [], guarded: [], configs } satisfies Duty);
}

function listen(calls: readonly number[]): boolean {
  const program = programOf(brokerFilter(calls));
  listener = libc.syscall(SECCOMP, SET_FILTER, NEW_LISTENER | NOT_INTERRUPTED, program, 0n);
  if (listener < 0) listener = libc.syscall(SECCOMP, SET_FILTER, NEW_LISTENER, program, 0n);
  return listener >= 0;
}

export async function nextRename(): Promise<Rename> {
  while (renames.length === 0) await new Promise<void>((resolve) => onRename = resolve);
  return renames.shift()!;
}

/** A rename that was not done for the command is left to the kernel, which refuses it. */
export function endRename({ call, isDone }: { call: string; isDone: boolean }): void {
  libc.ioctl(listener, SEND, new BigUint64Array([BigInt(call), 0n, isDone ? 0n : CONTINUE]));
}

export async function become(argv: readonly string[]): Promise<never> {
  // The broker would not survive an exec.
  if (worker) Deno.exit((await new Deno.Command(argv[0], { args: argv.slice(1) }).spawn().status).code);
  libc.signal(SIGPIPE, null);
  libc.execvp(cString(argv[0]), new BigUint64Array([...argv.map((word) => address(cString(word))), 0n]));
  throw new Error(`Cannot start ${argv[0]}.`);
}

function startBroker(fileName: string): Promise<Worker> {
  const worker = new Worker(new URL(fileName, import.meta.url), { type: "module" });
  return new Promise((resolve) => {
    worker.onmessage = ({ data }) => {
      if (data === "ready") return resolve(worker);
      renames.push(data);
      onRename?.();
    };
  });
}

function landlock(abi: number, bounds?: Bounds, guarded: readonly string[] = []): void {
  const known = ((1n << BigInt(12 + Math.min(abi, 3))) - 1n) | (abi >= 9 ? RESOLVE_UNIX : 0n);
  // RESOLVE_UNIX is never granted: only sockets made inside can be reached. The scopes do the same for abstract
  // sockets and for signals.
  const handled = known & (bounds ? ~0n : REFER | RESOLVE_UNIX);
  const attributes = new BigUint64Array([handled, 0n, abi >= 6 ? 3n : 0n]);
  const ruleset = must("make a ruleset", libc.syscall(CREATE_RULESET, address(attributes), 24n, 0n, 0n));

  // Rules only ever grant, so a folder with an exception inside it is granted entry by entry.
  function allow(path: string, rights: bigint, except: readonly string[] = []): void {
    if (except.includes(path)) return;
    const folder = path.replace(/\/?$/, "/");
    const inner = except.filter((other) => other.startsWith(folder));
    try {
      if (inner.length) {
        for (const { name, isSymlink } of Deno.readDirSync(path)) if (!isSymlink) allow(folder + name, rights, inner);
        return;
      }
      rights &= handled & (Deno.statSync(path).isDirectory ? ~0n : OF_A_FILE);
    } catch {
      return; // What cannot be looked at stays out of bounds.
    }
    const fd = libc.open(cString(path), O_PATH_CLOEXEC);
    libc.syscall(ADD_RULE, BigInt(ruleset), 1n, address(new BigUint64Array([rights, BigInt(fd)])), 0n);
    libc.close(fd);
  }

  if (!bounds) allow("/", REFER);
  else {
    // The user's terminal is under /dev.
    const hidden = [...bounds.hidden, "/dev"];
    for (const path of [...bounds.readable ? [...bounds.readable, "/proc"] : ["/"], ...bounds.exposed]) {
      allow(path, READ_DIR);
      allow(path, READ, hidden);
    }
    for (const path of bounds.writable.filter(isReal)) {
      allow(path, READ | READ_DIR, hidden);
      allow(path, WRITE, [...hidden, ...guarded]);
    }
    for (const path of [...DEVICES, ...Deno.stdin.isTerminal() ? ["/dev/stdin"] : []]) allow(path, OF_A_FILE);
  }
  must("enter the ruleset", libc.syscall(RESTRICT_SELF, BigInt(ruleset), 0n, 0n, 0n));
  libc.close(ruleset);
}

/** One writable folder may lie inside another, where a command could have put a link in its place. */
function isReal(path: string): boolean {
  try {
    return Deno.realPathSync(path) === path;
  } catch {
    return false;
  }
}

function must(action: string, result: number): number {
  if (result < 0) throw new Error(`Cannot ${action}: the kernel refused.`);
  return result;
}

function programOf(filter: Uint32Array<ArrayBuffer>): bigint {
  return address(new BigUint64Array([BigInt(filter.length / 2), address(filter)]));
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

function address(view: ArrayBufferView<ArrayBuffer>): bigint {
  pinned.push(view);
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(view));
}
