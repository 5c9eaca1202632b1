/** Commands that people wrote for Claude Code's or Codex's hooks, run at the matching points of Tenon's own events. */
import type { Disposer } from "tenon";
import type {} from "../../core/sessions/mod.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PermissionRequest",
  "PostToolUse",
  "PostToolUseFailure",
  "Notification",
  "Stop",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "SessionEnd",
] as const;
export type HookEvent = typeof HOOK_EVENTS[number];

/** Whose names and fields a hook expects. */
export type Dialect = "claude-code" | "codex";

export interface HookOptions {
  /** By default `codex` for a `.toml` file or one under `.codex`. */
  dialect?: Dialect;
  /** Where they run, and what `CLAUDE_PROJECT_DIR` stands for. By default the session's folder. */
  folder?: string;
  /** What `CLAUDE_PLUGIN_ROOT` stands for. */
  pluginRoot?: string;
}

export interface Hooks {
  /** Puts a file's hooks in force in the caller's scope, and keeps it and their scripts from the agent. */
  load(file: string, options?: HookOptions): Promise<Disposer>;
  /** The files that the row's config names. */
  files(): readonly string[];
}

/** A hook as its file has it, for somebody who is asked to trust it. */
export interface HookSummary {
  event: HookEvent;
  matcher: string;
  command: string;
  /** Each word of the command as a path, in case it is one. */
  paths: string[];
}

/** It runs nothing. `warn` hears of what in the file Tenon does not act on. */
export async function describeHooks(
  file: string,
  folder: string,
  warn: (problem: string) => void = () => {},
): Promise<HookSummary[]> {
  const [{ readHooks }, { pathsIn }] = await Promise.all([import("./_file.ts"), import("./_command.ts")]);
  return (await readHooks(file, {}, warn)).map((hook) => ({
    event: hook.event,
    matcher: hook.matcherText,
    command: [hook.command, ...hook.args ?? []].join(" "),
    paths: pathsIn(hook, folder),
  }));
}

declare module "tenon" {
  interface Services {
    hooks: Hooks;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** A hook's command is about to run. */
    "hook/invoked": { id: string; event: HookEvent; command: string; callId?: string };
    /** What it decided. A hook that `failed` stops nothing, unless it has `onFailure: "block"`. */
    "hook/result": { id: string; outcome: "pass" | "ask" | "block" | "halt" | "failed"; reason?: string };
  }
}
