/** Settings files, and the paths and patterns that people write in them. */
import { resolvePath } from "../../kernel/boot/mod.ts";

/**
 * Reads JSON, with comments and trailing commas, or TOML; from `text` if the caller has read the file. Fails with
 * `INVALID_CONFIG`, naming the file and line.
 */
export async function readSettings(file: string, text?: string): Promise<Record<string, unknown>> {
  return (await import("./_read.ts")).read(file, text);
}

/** A path as people type it: from `base`, or from their home folder after `~`. */
export function locate(base: string, path: string): string {
  return resolvePath(base, path.replace(/^~(?=[\\/]|$)/, userHome));
}

export function userHome(): string {
  return Deno.env.get("HOME") ?? Deno.env.get("USERPROFILE") ?? "~";
}
