/** What a restricted run may reach, whether Deno's flags say so or Tenon's own. */
import { TenonError } from "tenon";
import type { Grants, Kind, Permissions } from "./mod.ts";
import { realPath, resolve, within } from "./paths.ts";

export const KINDS = ["read", "write", "net", "env", "run"] as const;
export const SEE_PERMISSIONS = '"tenon permissions" prints all the flags that a run needs.';

/** Whether `permissions` holds `value` of that kind or, with no value, the whole kind. */
export function covers(permissions: Permissions, kind: Kind | "ffi", value?: string): boolean {
  const granted = permissions[kind];
  if (granted === true || !granted || value === undefined) return granted === true;
  return granted.some((entry) => {
    if (kind === "read" || kind === "write") return within(entry, resolve("/", value));
    if (kind === "env") return entry.endsWith("*") ? value.startsWith(entry.slice(0, -1)) : entry === value;
    if (kind !== "net") return entry === value;
    const [host, pattern] = [/:\d+$/.test(entry) ? value : value.replace(/:\d+$/, ""), entry].map((name) =>
      name.toLowerCase()
    );
    return pattern.startsWith("*.") ? `.${host}`.endsWith(pattern.slice(1)) : host === pattern;
  });
}

/** Whether Deno lets this process at `value` or, with no value, at the whole kind. It never prompts. */
export function denoAllows(kind: Kind | "ffi", value?: string): boolean {
  const descriptor = { name: kind, path: value, host: value, variable: value, command: value };
  try {
    const { state, partial } = Deno.permissions.querySync(descriptor as Deno.PermissionDescriptor);
    return state === "granted" && (value !== undefined || !partial);
  } catch {
    return false; // Deno cannot parse the value, so no flag can have named it.
  }
}

/** The grants of a run, from each use of `--allow-KIND` and from Deno's own flags. `undefined` if nothing limits it. */
export function grantsOf(flags: readonly (readonly [string, string])[], cwd: string): Grants | undefined {
  const given = flags.filter(([name]) => KINDS.some((kind) => name === `allow-${kind}`));
  if (given.length === 0 && KINDS.every((kind) => denoAllows(kind))) return undefined;

  const listed = (kind: Kind): true | string[] => {
    const uses = given.filter(([name]) => name === `allow-${kind}`).map(([, list]) => list);
    if (given.length === 0 || uses.includes("")) return true;
    const entries = uses.flatMap((list) => list.split(/(?<!,),(?!,)/)).map((entry) => entry.replaceAll(",,", ","));
    return kind === "read" || kind === "write" ? entries.map((path) => realPath(resolve(cwd, path))) : entries;
  };
  const own = Object.fromEntries(KINDS.map((kind) => [kind, listed(kind)]));
  const allows: Grants["allows"] = (kind, value) => covers(own, kind, value) && denoAllows(kind, value);
  // Deno answers questions but gives no list, so its paths are found by asking about the likely ones.
  const known = (kind: Kind): true | string[] => {
    const likely = own[kind] !== true ? own[kind] : kind === "read" || kind === "write" ? ancestry(cwd) : [];
    const isWhole = (value: string) =>
      (kind !== "read" && kind !== "write") || !Deno.permissions.querySync({ name: kind, path: value }).partial;
    return allows(kind) || likely.filter((value) => allows(kind, value) && isWhole(value));
  };
  return {
    ...Object.fromEntries(KINDS.map((kind) => [kind, known(kind)])) as Pick<Grants, Kind>,
    allows,
    check(kind, value) {
      if (allows(kind, value)) return;
      const access = value ? `${kind} access to ${value}` : `${kind} access`;
      const flag = flagFor(kind, value && [value]);
      throw new TenonError("PERMISSION_DENIED", `This run has no ${access}; start it with ${flag}.`);
    },
  };
}

/** The flag that grants `values`, or the whole kind. */
export function flagFor(kind: Kind | "ffi", values?: true | "" | readonly string[]): string {
  const list = Array.isArray(values) ? `=${values.map((value) => value.replaceAll(",", ",,")).join(",")}` : "";
  return `--allow-${kind}${list}`;
}

function ancestry(path: string): string[] {
  const parent = resolve(path, "..");
  return parent === path ? [path] : [path, ...ancestry(parent)];
}
