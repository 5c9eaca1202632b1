/** Which of a project's files Tenon reads settings from. Every session starts with this look. */
import type { Context } from "tenon";
import { realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { namesIn, OPENCODE_SETTINGS, userPath } from "../../../lib/places/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Location, look } from "../../policy/sandbox/mod.ts";

/** `limits` are `deny` and `ask` rules, the one kind that needs no trust. */
export type Holding = "patch" | "servers" | "hooks" | "allow" | "limits";

export interface Source {
  path: string;
  /** From the top of the work tree. */
  name: string;
  /** What its relative paths start from. */
  folder: string;
  holds: readonly Holding[];
}

/** Of two servers with one name, the later stands. */
const FILES: Record<string, readonly Holding[]> = {
  ".tenon/tenon.patch.yml": ["patch"],
  "opencode.json": ["servers", "limits"],
  "opencode.jsonc": ["servers", "limits"],
  ".opencode/opencode.json": ["servers", "limits"],
  ".opencode/opencode.jsonc": ["servers", "limits"],
  ".codex/config.toml": ["servers", "hooks"],
  ".codex/hooks.json": ["hooks"],
  ".vscode/mcp.json": ["servers"],
  ".cursor/mcp.json": ["servers"],
  ".cursor/cli.json": ["allow", "limits"],
  ".mcp.json": ["servers"],
  ".claude/settings.json": ["hooks", "allow", "limits"],
  ".claude/settings.local.json": ["hooks", "allow", "limits"],
};

/** Outermost first. In the user's home folder, such files are the user's own and no project's. */
export function sourcesIn(location: Location, home: string): Source[] {
  const found = foldersOf(location).flatMap((folder) => {
    const names = new Set(namesIn(folder));
    const isThere = (file: string) => names.has(file.split("/")[0]) && isFilled(`${folder}/${file}`);
    return Object.entries(FILES).filter(([file]) => isThere(file)).map(([file, holds]) => {
      const path = `${folder}/${file}`;
      return { path, name: nameIn(location, path), folder, holds };
    });
  });
  return found.filter(({ path, folder }) =>
    folder !== realPath(userHome()) && path !== `${realPath(home)}/tenon.patch.yml`
  );
}

/** The user's own files of `deny` and `ask` rules for other agents. */
export function userLimits(): string[] {
  return usersFiles([".claude/settings.json", ".cursor/cli-config.json", ...OPENCODE_SETTINGS.user]);
}

/** Those that are in the user's home folder, or wherever they have told that agent to look. */
export function usersFiles(names: readonly string[]): string[] {
  return names.map((name) => userPath("~", name)).filter(isFilled);
}

/** The scripts that hooks share lie beside their file, where no command names them. */
export function hooksFolder({ path }: Source): string {
  return resolvePath(path, "../hooks");
}

/** Where a session's settings are. They stay on this machine when its files are on another. */
export function localFolder(ctx: Context<["app"]>, agent: Agent): string {
  return ctx.get("fs")?.remote ? ctx.app.cwd : agent.cwd;
}

/** From the top of the work tree down to the working folder. */
export function foldersOf({ cwd, top }: Location): string[] {
  return cwd === top ? [top] : [...foldersOf({ cwd: cwd.slice(0, cwd.lastIndexOf("/")), top, project: top }), cwd];
}

export function nameIn({ top }: Location, path: string): string {
  return path.slice(top.length).replace(/^\//, "");
}

/** A link may lead to a pipe, which a read would wait on for ever. */
export function isFilled(path: string): boolean {
  const entry = look(path);
  const info = entry?.isSymlink ? look(realPath(path)) : entry;
  return !!info?.isFile && info.size > 0;
}
