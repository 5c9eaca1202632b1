/** Real git repositories, made without the user's own git configuration. */
import assert from "node:assert/strict";

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const env = { GIT_CONFIG_GLOBAL: "/dev/null" };
  const { success, stdout, stderr } = new Deno.Command("git", { args: [...identity, ...args], cwd, env }).outputSync();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

/** Commits all that is in `cwd`, and returns the commit. */
export function commitAll(cwd) {
  git(cwd, "init", "-q", "-b", "main");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "A commit");
  return git(cwd, "rev-parse", "HEAD");
}
