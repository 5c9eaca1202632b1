import { within } from "../../../kernel/boot/mod.ts";

/** A sentence for a refusal of `path`. A row that names the path in full would work only on its author's machine. */
export function inAnyProject(path: string, cwd: string): string {
  if (!path.startsWith(cwd) || !within(cwd, path) || cwd.endsWith("/")) return "";
  return ` In any project, that is $CWD${path.slice(cwd.length)}.`;
}
