/** The variables of confined commands, and of the programs that confine them. */
import type { App } from "../../../kernel/boot/mod.ts";
import { inheritable } from "../../machines/subprocess/mod.ts";
import { type Policy, within } from "./mod.ts";

const ALWAYS_INHERITED = /^(PATH|HOME|USER|LANG|LC_\w+|TZ)$/;
/** Tools that refuse to work unless they can write to their cache. They get one in the temp folder. */
const CACHES = { GOCACHE: ".cache/go-build", UV_CACHE_DIR: ".cache/uv", npm_config_cache: ".npm" };

export function environmentOf({ grants }: App, { bounds, temp, denial }: Policy): Record<string, string> {
  const isGranted = (name: string) => !grants || ALWAYS_INHERITED.test(name) || grants.allows("env", name);
  const inherited = inheritable(Deno.env.toObject(), bounds?.network);
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => isGranted(name)));
  if (!temp) return env;
  for (const [name, usual] of Object.entries(CACHES)) {
    if (denial("write", env[name] ?? `${env.HOME}/${usual}`)) env[name] = `${temp}/${usual}`;
  }
  return { ...env, TMPDIR: temp };
}

/** The PATH outside the project. A `bwrap` that a command had left in `node_modules/.bin` would be run unconfined. */
export function trustedPath({ cwd }: App): string[] {
  const isTrusted = (folder: string) => /^\/(usr\/)?bin$/.test(folder) || (folder[0] === "/" && !within(cwd, folder));
  return (Deno.env.get("PATH") ?? "").split(":").filter(isTrusted);
}
