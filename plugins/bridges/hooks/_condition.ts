/** Which calls a hook is for. */
import { globMatcher } from "../../../lib/glob/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";
import { type ForeignCall, foreignNames } from "./_dialects.ts";
import type { Hook } from "./_file.ts";

const ABOUT_CALLS = ["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"];

/** A warning if the hook is for no call that could be made with `tools`. A server's may still be on their way. */
export function whyIdle(
  { event, dialect, file, matcher, matcherText, condition }: Hook,
  tools: string[],
): string | undefined {
  if (!ABOUT_CALLS.includes(event) || /mcp|__/.test(matcherText + (condition?.tool ?? ""))) return undefined;
  const names = [...foreignNames(dialect), ...tools];
  if (!names.some((name) => matcher.test(name))) {
    const hint = matcherText.includes("(") ? ' A rule such as Bash(git *) goes in the hook\'s "if".' : "";
    return `${file}: the ${event} matcher "${matcherText}" matches no tool, so its hooks never run.${hint}`;
  }
  if (!condition || names.some((name) => matchesWildcard(condition.tool, name))) return undefined;
  return `${file}: a ${event} hook's "if" names "${condition.tool}", which is no tool, so it never runs.`;
}

/** A handler's `if`. Where it cannot tell, the hook runs. */
export function holds({ tool, pattern }: NonNullable<Hook["condition"]>, call: ForeignCall, cwd: string): boolean {
  // A rule on Edit covers every tool that changes files, and one on a server all of its tools.
  const named = (name: string) =>
    matchesWildcard(tool, name) || name.startsWith(`${tool}__`) || (tool === "Edit" && name === "Write");
  if (!call.names.some(named)) return false;
  if (!pattern) return true;
  if (call.path) return holdsForPath(pattern, call.path, cwd);
  if (tool !== "Bash") return true;
  const { command } = call.input;
  const wildcard = pattern.replace(/:\*$/, " *");
  return String(command).split(/[;&|\n(){}`]/).some((part) => {
    const words = part.trim().replace(/\s+/g, " ").replace(
      /^(\w+=("[^"]*"|'[^']*'|\S*) |(if|then|else|do|while|time|!) )+/,
      "",
    );
    return /^\$./.test(words) || matchesWildcard(wildcard, words) || matchesWildcard(wildcard, `${words} `);
  });
}

function holdsForPath(pattern: string, path: string, cwd: string): boolean {
  const glob = pattern.includes("/") ? pattern.replace(/^\.?\/(?!\/)/, "") : `**/${pattern}`;
  const anchored = /^(\/|~)/.test(glob);
  const subject = !anchored && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  try {
    return globMatcher(anchored ? locate("/", glob) : glob)(subject);
  } catch {
    return true;
  }
}
