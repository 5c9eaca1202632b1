/** A pseudo-terminal through the C library, since Deno has none and a native addon cannot go into the single file. */
import type { TerminalSize } from "./mod.ts";

const MAC = Deno.build.os === "darwin";
/** O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC */
const OPEN_FLAGS = MAC ? 0x1020006 : 0x80902;
const TIOCSWINSZ = MAC ? 0x80087467n : 0x5414n;
const [POLLIN, POLLOUT] = [1, 4];

if (Deno.build.os === "windows") throw new Error("Terminals need Linux or macOS; on Windows, run Tenon under WSL.");

const libc = Deno.dlopen(MAC ? "/usr/lib/libSystem.B.dylib" : "libc.so.6", {
  posix_openpt: { parameters: ["i32"], result: "i32" },
  grantpt: { parameters: ["i32"], result: "i32" },
  unlockpt: { parameters: ["i32"], result: "i32" },
  ptsname: { parameters: ["i32"], result: "pointer" },
  tcgetpgrp: { parameters: ["i32"], result: "i32" },
  open: { parameters: ["pointer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  read: { parameters: ["i32", "buffer", "usize"], result: "isize" },
  write: { parameters: ["i32", "buffer", "usize"], result: "isize" },
  poll: { parameters: ["buffer", "usize", "i32"], result: "i32", nonblocking: true },
  // Variadic: its third argument goes in a register on Linux, and where a ninth would go on Apple silicon.
  ioctl: { parameters: ["i32", "u64", "buffer", "i32", "i32", "i32", "i32", "i32", "buffer"], result: "i32" },
}).symbols;

export class Pty {
  /** The device that a process opens as its terminal. */
  readonly path: string;
  #master?: number;
  /** Held open, so that the terminal does not hang up before its process has opened it. */
  #slave: number;

  constructor(size: TerminalSize) {
    const master = this.#master = libc.posix_openpt(OPEN_FLAGS);
    if (master < 0 || libc.grantpt(master) || libc.unlockpt(master)) throw new Error("Cannot open a pseudo-terminal.");
    const name = libc.ptsname(master)!;
    this.path = Deno.UnsafePointerView.getCString(name);
    this.#slave = libc.open(name, OPEN_FLAGS);
    this.resize(size);
  }

  /** Ends, and closes the terminal, once `exited` has resolved and all that was written has been read. */
  output(exited: Promise<unknown>): ReadableStream<Uint8Array> {
    let isOver = false;
    exited.then(() => isOver = true);
    const buffer = new Uint8Array(65536);
    return new ReadableStream({
      pull: async (controller) => {
        while (this.#master !== undefined) {
          const wasOver = isOver;
          const length = Number(libc.read(this.#master, buffer, BigInt(buffer.length)));
          if (length > 0) controller.enqueue(buffer.slice(0, length));
          else if (wasOver) break;
          // Waiting even after a read lets timers run under a process that never stops printing.
          await this.#ready(POLLIN, length > 0 ? 0 : 50);
          if (length > 0) return;
        }
        this.close();
        controller.close();
      },
      cancel: () => this.close(),
    });
  }

  async write(bytes: Uint8Array<ArrayBuffer>): Promise<void> {
    while (bytes.length && this.#master !== undefined) {
      const written = Number(libc.write(this.#master, bytes, BigInt(bytes.length)));
      if (written > 0) bytes = bytes.subarray(written);
      else await this.#ready(POLLOUT, 50);
    }
  }

  resize({ columns, rows }: TerminalSize): void {
    const size = new Uint16Array([rows, columns, 0, 0]);
    if (this.#master !== undefined) libc.ioctl(this.#master, TIOCSWINSZ, size, 0, 0, 0, 0, 0, size);
  }

  /** The process group that has the keyboard. */
  foreground(): number | undefined {
    const group = this.#master === undefined ? 0 : libc.tcgetpgrp(this.#master);
    return group > 1 ? group : undefined;
  }

  close(): void {
    if (this.#master === undefined) return;
    libc.close(this.#slave);
    libc.close(this.#master);
    this.#master = undefined;
  }

  #ready(event: number, timeoutMs: number): Promise<number> {
    return libc.poll(new Int32Array([this.#master!, event]), 1n, timeoutMs);
  }
}
