/** The variables of confined commands, and of the programs that confine them. */
import type { App } from "../../../kernel/boot/mod.ts";
import { inheritable } from "../../machines/subprocess/mod.ts";
import { type Policy, within } from "./mod.ts";

const ALWAYS_INHERITED = /^(PATH|HOME|USER|LANG|LC_\w+|TZ)$/;

export function environmentOf({ grants }: App, { bounds, temp }: Policy): Record<string, string> {
  const isGranted = (name: string) => !grants || ALWAYS_INHERITED.test(name) || grants.allows("env", name);
  const inherited = inheritable(Deno.env.toObject(), bounds?.network);
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => isGranted(name)));
  return temp ? { ...env, TMPDIR: temp } : env;
}

/** The PATH outside the project. A `bwrap` that a command had left in `node_modules/.bin` would be run unconfined. */
export function trustedPath({ cwd }: App): string[] {
  const isTrusted = (folder: string) => /^\/(usr\/)?bin$/.test(folder) || (folder[0] === "/" && !within(cwd, folder));
  return (Deno.env.get("PATH") ?? "").split(":").filter(isTrusted);
}
