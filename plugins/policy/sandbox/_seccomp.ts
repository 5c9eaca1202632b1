/** A seccomp filter for the ways out that are not paths: sockets, io_uring, and typing into a terminal. */

const CALLS = {
  x86_64: { architecture: 0xc000003e, socket: 41, socketpair: 53, ioctl: 16, seccomp: 317 },
  aarch64: { architecture: 0xc00000b7, socket: 198, socketpair: 199, ioctl: 29, seccomp: 277 },
}[Deno.build.arch];
export const SECCOMP = BigInt(CALLS.seccomp);

/**
 * The calls that open, make, remove or rename an entry, with a letter for each argument: a `d`irectory, a `p`ath, other
 * `t`ext, the `f`lags of an open, a `m`ode, or flags that must be `0`.
 */
export const WRITES: Record<number, string> = Deno.build.arch === "x86_64"
  ? {
    ...{ 2: "pfm", 82: "pp", 83: "pm", 84: "p", 85: "pm", 86: "pp", 87: "p", 88: "tp" },
    ...{ 257: "dpfm", 258: "dpm", 263: "dp", 264: "dpdp", 265: "dpdp0", 266: "tdp", 316: "dpdp" },
  }
  : { 56: "dpfm", 34: "dpm", 35: "dp", 38: "dpdp", 37: "dpdp0", 36: "tdp", 276: "dpdp" };
/** The request that answers a call that the kernel has shown, and the answer that lets the call go on. */
export const [SEND, CONTINUE] = [0xc0182101n, 1n << 32n];
/** The one that libc's `rename` makes. */
export const RENAME = Deno.build.arch === "x86_64" ? 82 : 38;
/** O_WRONLY, O_RDWR, O_CREAT and O_TRUNC. */
const WRITING = 0x243;
const IO_URING_SETUP = 425;
const [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] = [1, 2, 10, 16];
const [SOCK_DGRAM, SOCK_RAW, TIOCSTI, TIOCLINUX] = [2, 3, 0x5412, 0x541c];

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x45, 0x06];
/** Offsets in the kernel's description of a call. */
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];
const [ALLOW, REPORT, EACCES, ENOSYS] = [0x7fff0000, 0x7fc00000, 0x5000d, 0x50026];

/** Classic BPF, two words an instruction. `unix` says that something else keeps the host's Unix sockets away. */
export function seccompFilter({ internet, unix }: { internet: boolean; unix: boolean }): Uint32Array<ArrayBuffer> {
  const allowed = [AF_NETLINK, ...unix ? [AF_UNIX] : [], ...internet ? [AF_INET, AF_INET6] : []];
  const families = [...Array(64).keys()].filter((family) => !allowed.includes(family));
  return new Uint32Array([
    // Another architecture's calls, x32's among them, have other numbers and would slip past.
    [op(LOAD, ARCHITECTURE), op(IF_EQUAL, CALLS.architecture, 1), op(RETURN, ENOSYS)],
    [op(LOAD, NUMBER), op(IF_AT_LEAST, 0x40000000, 0, 1), op(RETURN, ENOSYS)],
    [op(IF_EQUAL, IO_URING_SETUP, 0, 1), op(RETURN, ENOSYS)],
    refuse(CALLS.socket, 0, families),
    // Half of a datagram pair can still be pointed at any path.
    refuse(CALLS.socketpair, 1, unix ? [] : [SOCK_DGRAM, SOCK_RAW], 0xf),
    refuse(CALLS.ioctl, 1, [TIOCSTI, TIOCLINUX]),
    op(RETURN, ALLOW),
  ].flat(3));
}

/** Shows the broker these writes. It goes on top of the filter above, whose refusals come first. */
export function brokerFilter(calls: readonly number[]): Uint32Array<ArrayBuffer> {
  const checks = calls.flatMap((call) => {
    const kinds = WRITES[call];
    const flags = FIRST_ARGUMENT + 8 * kinds.indexOf("f");
    const verdict = kinds.includes("f")
      ? [op(LOAD, flags), op(IF_ANY, WRITING, 0, 1), op(RETURN, REPORT), op(RETURN, ALLOW)]
      : [op(RETURN, REPORT)];
    return [op(IF_EQUAL, call, 0, verdict.length), ...verdict];
  });
  return new Uint32Array([op(LOAD, NUMBER), ...checks, op(RETURN, ALLOW)].flat());
}

function refuse(call: number, argument: number, values: number[], mask = 0xffffffff): number[][] {
  const checks = [
    op(LOAD, FIRST_ARGUMENT + 8 * argument),
    op(AND, mask),
    ...values.flatMap((value) => [op(IF_EQUAL, value, 0, 1), op(RETURN, EACCES)]),
  ];
  return [op(LOAD, NUMBER), op(IF_EQUAL, call, 0, checks.length), ...checks];
}

function op(code: number, operand: number, skipIfTrue = 0, skipIfFalse = 0): number[] {
  return [code | skipIfTrue << 16 | skipIfFalse << 24, operand];
}
