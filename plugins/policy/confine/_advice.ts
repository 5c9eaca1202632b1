/** What the author of a confined plugin is told when it is refused something. */
import { messageOf, TenonError } from "tenon";
import { KINDS, resolvePath, within } from "../../../kernel/boot/mod.ts";

/**
 * What the host knows and the confined process cannot see: the working folder, which its sandbox may leave out, and the
 * paths that it may write but that did not exist, which no sandbox could hold open.
 */
export const surroundings = { cwd: "/", absent: [] as string[] };

/** Turns Deno's advice to add a flag into the line that the row lacks. */
export function explained(error: unknown): unknown {
  const { cwd, absent } = surroundings;
  const [, kind, given] = /Requires (\w+) access(?: to "(.*?)")?/.exec(messageOf(error)) ?? [];
  const written = kind === "write"
    ? given
    : /(?:No such file|Read-only file system).*?'(.+?)'/i.exec(messageOf(error))?.[1];
  const missing = written && absent.find((path) => within(path, resolvePath(cwd, written)));
  if (missing) {
    const problem =
      `${missing} did not exist when the plugin started, so it can write there only with ctx.fs.writeText.`;
    return new TenonError("PERMISSION_DENIED", problem, { cause: error });
  }
  if (!kind) return error;
  // In a row, a relative path would start at the patch file.
  const path = given && (kind === "read" || kind === "write") && resolvePath(cwd, given);
  const value = path || given;
  const line = KINDS.some((each) => each === kind)
    ? `add ${kind}: ${value === undefined ? "true" : `[${value}]`} to its permissions`
    : 'if you trust it, write "permissions: inherit"';
  const problem = `The plugin has no ${kind} access${value ? ` to ${value}` : ""}; ${line}.`;
  return new TenonError("PERMISSION_DENIED", problem + (path ? inAnyProject(path, cwd) : ""));
}

/** A sentence for a refusal of `path`. A row that names the path in full would work only on its author's machine. */
export function inAnyProject(path: string, cwd: string): string {
  if (!path.startsWith(cwd) || !within(cwd, path) || cwd.endsWith("/")) return "";
  return ` In any project, that is $CWD${path.slice(cwd.length)}.`;
}
