/** Which entries of a confined row's permissions would lead out of its confinement. */
import { covers, type Kind, realPath, within } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import { KNOWN, variablesOf } from "../../models/llm/mod.ts";
import type { Ask } from "./_store.ts";
import { invalid } from "./_tree.ts";

export interface Site {
  /** The folder with the package's files. */
  root: string;
  /** Tenon's home. */
  home: string;
}

/** They only look. Even `tools` does more: a call that has no agent escapes the rules and the mode of a session. */
const HARMLESS_SERVICES = ["systemPrompt", "tokenMeter"];
/** Tenon's own keys, and the way to its queue. */
const OWN_VARIABLES = [...Object.keys(KNOWN), "exa", "e2b"].map((name) => variablesOf(name).key).concat("TENON_QUEUE");

/** `undefined` for what gives the package nothing. With no `value`, the whole kind is wanted. */
export function grantAsk(kind: Kind | "services", value: string | undefined, site: Site): Ask | undefined {
  const ask = (needsInherit: boolean): Ask => ({ kind, value, needsInherit });
  if (kind === "net") return ask(false);
  if (kind === "run" || value === undefined) return ask(true);
  if (kind === "services") return ask(!HARMLESS_SERVICES.includes(value));
  if (kind === "env") return ask(OWN_VARIABLES.some((name) => covers({ env: [value] }, "env", name)));

  if (within(site.root, value)) {
    if (kind === "read") return undefined;
    throw invalid("It asks to write in its own folder, but a copy that has changed does not load.");
  }
  const [start, ...names] = value.split(/[\\/]/).filter((name) => name && name !== ".");
  if (start !== "$CWD") return ask(kind === "write" || holdsSecrets(realPath(value), site));
  // Git's hooks, other agents' settings and keys are under names that start with a dot, as is the way up.
  return ask(names.some((name) => name.startsWith(".")) || (kind === "write" && names.length === 0));
}

export function powerful(kind: string, value?: string): Ask {
  return { kind, value, needsInherit: true };
}

/** Credentials are kept in Tenon's home, in the dot files of the user's, and in the memory of processes. */
function holdsSecrets(path: string, { home }: Site): boolean {
  const user = realPath(userHome());
  const places = [realPath(home), `${user}/Library`, `${user}/snap`, "/proc", "/dev"];
  return path.startsWith(`${user}/.`) || places.some((place) => within(place, path) || within(path, place));
}
