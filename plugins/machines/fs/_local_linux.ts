/** What a write needs of Linux, and Deno has no call for. */

/** The kernel's limit on a list of names, and on a value. */
const SIZE = 65_536n;
const buffer = new Uint8Array(Number(SIZE));
const symbols = {
  listxattr: { parameters: ["buffer", "buffer", "usize"], result: "i32" },
  getxattr: { parameters: ["buffer", "buffer", "buffer", "usize"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32", nonblocking: true },
} as const;
const O_PATH_CLOEXEC = 0o10000000 | 0o2000000;
const libc = load();

/** Extended ones, such as the ACL and the security label. False too where that cannot be found out. */
export function haveSameAttributes(a: string, b: string): boolean {
  return libc !== undefined && attributesOf(a) === attributesOf(b);
}

/**
 * Whoever lets go of a replaced file last waits while its blocks are freed, which can take longer than the write did.
 * This holds the file, and lets go of it on another thread.
 */
export function hold(path: string): Disposable {
  const handle = libc?.open(cString(path), O_PATH_CLOEXEC) ?? -1;
  return { [Symbol.dispose]: () => void (handle >= 0 && libc!.close(handle)) };
}

function attributesOf(path: string): string {
  const filled = (size: number) => buffer.subarray(0, Math.max(size, 0));
  const file = cString(path);
  const names = new TextDecoder().decode(filled(libc!.listxattr(file, buffer, SIZE))).split("\0").slice(0, -1);
  const valueOf = (name: string) => filled(libc!.getxattr(file, cString(name), buffer, SIZE)).toHex();
  return names.sort().map((name) => `${name}=${valueOf(name)}`).join();
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

function load(): Deno.DynamicLibrary<typeof symbols>["symbols"] | undefined {
  if (Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return;
  try {
    return Deno.dlopen("libc.so.6", symbols).symbols;
  } catch {
    return undefined;
  }
}
