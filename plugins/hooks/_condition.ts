/** A handler's `if`. Where it cannot tell, the hook runs. */
import picomatch from "picomatch";
import { locate, wildcard } from "../settings/mod.ts";
import type { ForeignCall } from "./_dialects.ts";
import type { Hook } from "./_file.ts";

export function holds({ tool, pattern }: NonNullable<Hook["condition"]>, call: ForeignCall, cwd: string): boolean {
  // A rule on Edit covers every tool that changes files, and one on a server all of its tools.
  const named = (name: string) =>
    wildcard(tool).test(name) || name.startsWith(`${tool}__`) || (tool === "Edit" && name === "Write");
  if (!call.names.some(named)) return false;
  if (!pattern) return true;
  if (call.path) {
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
