/** Which calls a hook is for. */
import picomatch from "picomatch";
import { locate, wildcard } from "../../../lib/settings/mod.ts";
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
  if (!condition || names.some((name) => wildcard(condition.tool).test(name))) return undefined;
  return `${file}: a ${event} hook's "if" names "${condition.tool}", which is no tool, so it never runs.`;
}

/** A handler's `if`. Where it cannot tell, the hook runs. */
export function holds({ tool, pattern }: NonNullable<Hook["condition"]>, call: ForeignCall, cwd: string): boolean {
  // A rule on Edit covers every tool that changes files, and one on a server all of its tools.
  const named = (name: string) =>
    wildcard(tool).test(name) || name.startsWith(`${tool}__`) || (tool === "Edit" && name === "Write");
  if (!call.names.some(named)) return false;
  if (!pattern) return true;
  if (call.path) {
    // Picomatch never returns from a glob that ends in several.
    if (pattern.endsWith("\\\\")) return true;
    const glob = pattern.includes("/") ? pattern.replace(/^\/(?!\/)/, "") : `**/${pattern}`;
    const anchored = /^(\/|~)/.test(glob);
    const path = !anchored && call.path.startsWith(`${cwd}/`) ? call.path.slice(cwd.length + 1) : call.path;
    return picomatch(anchored ? locate("/", glob) : glob, { dot: true })(path);
  }
  if (tool !== "Bash") return true;
  const { command } = call.input;
  const matcher = wildcard(pattern.replace(/:\*$/, " *"));
  return String(command).split(/[;&|\n(){}`]/).some((part) => {
    const words = part.trim().replace(/\s+/g, " ").replace(
      /^(\w+=("[^"]*"|'[^']*'|\S*) |(if|then|else|do|while|time|!) )+/,
      "",
    );
    return /^\$./.test(words) || matcher.test(words) || matcher.test(`${words} `);
  });
}
