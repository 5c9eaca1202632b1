/**
 * Under Deno's own flags, makes what they do not grant fail as it does with `--no-prompt`, which a running program has
 * no way to switch on. A variable that is not granted reads as unset, since libraries probe for many.
 */
import { denoAllows, flagFor } from "./grants.ts";
import type { Kind } from "./mod.ts";
import { pathOf } from "./paths.ts";

type Uses = (first: unknown, second?: Record<string, unknown>) => [Kind, unknown?][];

const reads: Uses = (path) => [["read", path]];
const writes: Uses = (path) => [["write", path]];
const FILE_CALLS: Record<string, Uses> = {
  ...{ readFile: reads, readTextFile: reads, readDir: reads, readLink: reads, realPath: reads },
  ...{ stat: reads, lstat: reads, writeFile: writes, writeTextFile: writes, mkdir: writes, remove: writes },
  ...{ chmod: writes, utime: writes, symlink: () => [["read"], ["write"]] },
  rename: (from, to) => [["read", from], ["write", from], ["write", to]],
  open: (path, options = { read: true }) => [
    ...options.read ? reads(path) : [],
    ...options.write || options.append ? writes(path) : [],
  ],
  makeTempDir: (options) => writes((options as Deno.MakeTempOptions)?.dir ?? Deno.env.get("TMPDIR") ?? "/tmp"),
};

export function neverPrompt(): void {
  const { get } = Deno.env;
  Deno.env.get = (name) => denoAllows("env", name) ? get(name) : undefined;
  if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) return; // Deno asks only where somebody could answer.

  for (const [name, uses] of Object.entries(FILE_CALLS)) {
    check(Deno, name, uses, name !== "readDir");
    check(Deno, `${name}Sync`, uses, false);
  }
  check(Deno, "watchFs", (paths) => [paths].flat().flatMap((path) => reads(path)), false);
  check(globalThis, "fetch", (target) => {
    const url = new URL(target instanceof Request ? target.url : target as string);
    if (!url.protocol.startsWith("http")) return url.protocol === "file:" ? reads(url) : [];
    return [["net", `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`]];
  }, true);
}

function check(owner: object, name: string, uses: Uses, isAsync: boolean): void {
  const original = Reflect.get(owner, name);
  const checked = (...args: Parameters<Uses>) => {
    for (const [kind, used] of uses(...args)) {
      const value = used instanceof URL ? pathOf(used) : used as string | undefined;
      if (denoAllows(kind, value)) continue;
      const flag = flagFor(kind, value && [value]);
      throw new Deno.errors.NotCapable(`Requires ${kind} access to "${value ?? "everything"}"; add ${flag}`);
    }
    return original(...args);
  };
  Reflect.set(owner, name, isAsync ? (...args: Parameters<Uses>) => Promise.try(checked, ...args) : checked);
}
