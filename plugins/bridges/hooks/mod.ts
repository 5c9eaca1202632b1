/** Commands that people wrote for Claude Code's or Codex's hooks, run at the matching points of Tenon's own events. */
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

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** A hook's command is about to run. */
    "hook/invoked": { id: string; event: HookEvent; command: string; callId?: string };
    /** What it decided. A hook that `failed` stops nothing, unless it has `onFailure: "block"`. */
    "hook/result": { id: string; outcome: "pass" | "ask" | "block" | "halt" | "failed"; reason?: string };
  }
}
