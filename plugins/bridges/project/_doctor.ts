/** What `doctor` says of a project, and of other agents' settings that Tenon finds and does not honour. */
import { type Context, isRecord } from "tenon";
import { OPENCODE_SETTINGS } from "../../../lib/places/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import type { Finding } from "../../core/doctor/mod.ts";
import { type Location, look } from "../../policy/sandbox/mod.ts";
import { describeServers } from "../mcp/mod.ts";
import { beyondOwn, type FullReview } from "./_review.ts";
import { foldersOf, nameIn, sourcesIn, userLimits, usersFiles } from "./_sources.ts";
import { passedOver } from "./_words.ts";

/** By path, what it holds and what to use in its place. */
const UNREAD: Record<string, string> = {
  ...Object.fromEntries(["aider", "claude", "cursor", "gemini"].map((agent) => [
    `.${agent}ignore`,
    "paths to hide; write deny rules such as Read(./private/**)",
  ])),
  ".codex/rules": "rules for commands; write them as Bash(git push *)",
  ".cursor/hooks.json": "Cursor's hooks; Tenon runs Claude Code's and Codex's",
  ".github/hooks": "Copilot's hooks; Tenon runs Claude Code's and Codex's",
  ".gemini/settings.json": "Gemini CLI's settings; --mcp-config starts its servers",
  ".claude/output-styles": "output styles; use --append-system-prompt",
  ...Object.fromEntries(
    ["plugin", "plugins", "tool", "tools"].map((name) => [`.opencode/${name}`, "code for OpenCode's own API"]),
  ),
};

/** The keys that something in Tenon reads, or that hold no setting. */
const READ_KEYS = (
  "$schema version hooks disableAllHooks permission permissions permissions.allow permissions.ask permissions.deny " +
  "mcp mcp_servers instructions agent agents command commands"
).split(" ");

/** In the user's home. They would start programs in every project, so only the user's patch or flag loads them. */
const USER_SERVERS = [".claude.json", ".cursor/mcp.json", ".codex/config.toml", ...OPENCODE_SETTINGS.user];
const USER_HOOKS = [".claude/settings.json", ".codex/hooks.json", ".codex/config.toml", ".cursor/cli-config.json"];

export async function examine(ctx: Context<["app"]>, location: Location, review: FullReview): Promise<Finding[]> {
  const trusted = review.files.filter(({ status }) => status === "trusted");
  const settings = sourcesIn(location, ctx.app.home)
    .filter(({ path, holds }) => holds.includes("limits") || path.endsWith(".toml"));
  const unread = [
    ...foldersOf(location).flatMap((folder) =>
      Object.entries(UNREAD).filter(([name]) => look(`${folder}/${name}`))
        .map(([name, what]) => `${nameIn(location, `${folder}/${name}`)}: ${what}`)
    ),
    ...usersFiles([".cursor/hooks.json"]).map((path) => `${path}: ${UNREAD[".cursor/hooks.json"]}`),
    ...await Promise.all(settings.map(({ path, name }) => unreadKeys(path, name))),
    ...await Promise.all(userLimits().map((path) => unreadKeys(path, path))),
  ];
  const finding = (subject: string, status: Finding["status"], lines: (string | undefined)[]): Finding[] =>
    lines.some(Boolean) ? [{ subject, status, message: lines.filter(Boolean).join("\n") }] : [];
  return [
    ...finding("project", "ok", trusted.map(({ name, summary }) => `${name} is trusted: ${summary}`)),
    ...finding("project", "warn", [passedOver(beyondOwn(ctx, review)), ...review.files.map(({ problem }) => problem)]),
    ...finding("not used", "warn", [...unread, ...await usersOwn(ctx)]),
  ];
}

async function unreadKeys(path: string, name: string): Promise<string | undefined> {
  const settings = await readSettings(path).catch(() => ({}) as Record<string, unknown>);
  const inner = Object.keys(isRecord(settings.permissions) ? settings.permissions : {});
  const keys = [...Object.keys(settings), ...inner.map((key) => `permissions.${key}`)]
    .filter((key) => !READ_KEYS.includes(key));
  return keys.length ? `${name}: ${keys.join(", ")}` : undefined;
}

async function usersOwn(ctx: Context<["app"]>): Promise<string[]> {
  const running = ctx.get("mcp")?.status().map(({ name }) => name) ?? [];
  const lines: string[] = [];
  for (const file of usersFiles(USER_SERVERS)) {
    const names = (await describeServers(file, ctx.app.cwd).catch(() => [])).map(({ name }) => name);
    const idle = names.filter((name) => !running.includes(name));
    if (idle.length) lines.push(`${file}: the MCP servers ${idle.join(", ")}; name it in --mcp-config or the row mcp`);
  }
  for (const file of usersFiles(USER_HOOKS).filter((file) => !ctx.get("hooks")?.files().includes(file))) {
    const { hooks, permissions } = await readSettings(file).catch(() => ({}) as Record<string, unknown>);
    const parts = [hooks ? ["hooks"] : [], Object(permissions).allow?.length ? ["allow rules"] : []].flat();
    if (parts.length) lines.push(`${file}: ${parts.join(" and ")}; name it in --hooks or the row hooks`);
  }
  return lines;
}
