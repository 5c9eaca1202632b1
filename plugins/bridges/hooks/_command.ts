/** Runs one hook's command, and reads what it decided. */
import { isRecord, messageOf } from "tenon";
import { setDeadline } from "../../../lib/abort/mod.ts";
import { pluginVariables } from "../../../lib/plugin_folders/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { clip } from "../../../lib/text/mod.ts";
import type { Spawner } from "../../machines/subprocess/mod.ts";
import type { Hook } from "./_file.ts";

export interface Verdict {
  outcome: "pass" | "ask" | "block" | "halt" | "failed";
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the person. */
  notice?: string;
}

export interface Invocation {
  cwd: string;
  env: Readonly<Record<string, string>>;
  input: Record<string, unknown>;
  signal: AbortSignal;
}

const MAX_OUTPUT = 2 ** 24;
const MAX_TEXT = 50_000;

/** Each word of the command as a path, in case it is one. */
export function pathsIn(hook: Hook, cwd: string): string[] {
  const line = hook.command.replaceAll("$(git rev-parse --show-toplevel)", ".").replace(/\$\{?HOME\b\}?/g, "~");
  const inShell = line.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|<>()])+/g)?.map((word) => word.replace(/["']/g, ""));
  return (hook.args ? [hook.command, ...hook.args] : inShell ?? []).map((word) => locate(cwd, expand(word, hook, cwd)));
}

function expand(word: string, hook: Hook, cwd: string): string {
  const variables = variablesOf(hook, cwd);
  return word.replace(/\$\{?(CLAUDE_[A-Z_]+)\}?/g, (whole, name) => variables[name] ?? whole);
}

function variablesOf(hook: Hook, cwd: string): Record<string, string> {
  return { CLAUDE_PROJECT_DIR: cwd, ...pluginVariables(hook.root) };
}

/** Never rejects. */
export async function runCommand(spawn: Spawner["spawn"], hook: Hook, invocation: Invocation): Promise<Verdict> {
  if (hook.unsupported) return { outcome: "failed", reason: `Tenon cannot run "${hook.unsupported}" hooks` };
  const { cwd, input, signal } = invocation;
  const shell = hook.shell === "bash" ? ["bash", "-c"] : ["pwsh", "-NoProfile", "-Command"];
  const argv = hook.args
    ? [hook.command, ...hook.args].map((word) => expand(word, hook, cwd))
    : [...shell, hook.command];
  // Secrets are not inherited, but one that the command names is plainly meant for it.
  const names = Array.from(hook.command.matchAll(/\$\{?(\w+)/g), ([, name]) => name);
  const named = names.map((name) => [name, Deno.env.get(name)]).filter(([, value]) => value);
  const env = {
    ...Object.fromEntries(named),
    ...variablesOf(hook, cwd),
    ...invocation.env,
  };
  let clearDeadline: (() => void) | undefined;
  let stop: (() => void) | undefined;
  try {
    const child = await spawn({ argv, cwd, env, stdin: "piped" });
    let timedOut = false;
    clearDeadline = setDeadline(() => {
      timedOut = true;
      child.terminate();
    }, hook.timeoutMs);
    stop = () => child.terminate();
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    // A hook need not read its input.
    new Blob([JSON.stringify(input), "\n"]).stream().pipeTo(child.stdin!).catch(() => {});
    const [stdout, stderr, exit] = await Promise.all([collect(child.stdout), collect(child.stderr), child.done]);
    if (timedOut) return { outcome: "failed", reason: `it timed out after ${hook.timeoutMs / 1000} s` };
    if (exit.exitCode === 0) return verdictOf(hook, stdout, input.tool_input);
    if (exit.exitCode === 2) return { outcome: "block", reason: textOf(stderr) ?? verdictOf(hook, stdout).reason };
    // A script that prints its refusal and then exits with 1 has still refused.
    const printed = verdictOf(hook, stdout, input.tool_input);
    if (["block", "halt"].includes(printed.outcome) || (printed.outcome === "ask" && !hook.blocksOnFailure)) {
      return printed;
    }
    const ending = exit.signal ? `it was killed by ${exit.signal}` : `it exited with status ${exit.exitCode}`;
    return { outcome: "failed", reason: stderr ? `${ending}: ${clip(stderr, 1000)}` : ending };
  } catch (error) {
    return { outcome: "failed", reason: messageOf(error) };
  } finally {
    clearDeadline?.();
    signal.removeEventListener("abort", stop!);
  }
}

async function collect(stream: ReadableStream<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of stream) if (text.length < MAX_OUTPUT) text += decoder.decode(chunk, { stream: true });
  return text.trim();
}

/** `given` is the `tool_input` that the hook saw. What policy saw is what runs, so a hook cannot rewrite it. */
function verdictOf({ event }: Hook, stdout: string, given?: unknown): Verdict {
  // Scripts print progress ahead of their decision.
  const output = objectIn(stdout) ?? objectIn(stdout.slice(stdout.lastIndexOf("\n{") + 1));
  const isContext = event === "SessionStart" || event === "UserPromptSubmit";
  if (!output && /^\{/m.test(stdout) && !isContext) {
    return { outcome: "failed", reason: "its output is not valid JSON" };
  }
  const isPlain = !output || (Object.keys(output).length > 0 && !DECIDING.some((key) => key in output));
  if (isPlain) return { outcome: "pass", context: isContext ? textOf(stdout) : undefined };

  const specific = isRecord(output.hookSpecificOutput) ? output.hookSpecificOutput : {};
  const permission = isRecord(specific.decision) ? specific.decision : {};
  const decisions = [output.decision, output.permissionDecision, specific.permissionDecision, permission.behavior]
    .filter(Boolean).map((decision) => String(decision).toLowerCase());
  const said = { context: textOf(specific.additionalContext), notice: textOf(output.systemMessage) };
  const reason = textOf(specific.permissionDecisionReason) ?? textOf(permission.message) ?? textOf(output.reason);
  if (output.continue === false) return { ...said, outcome: "halt", reason: textOf(output.stopReason) ?? reason };
  if (decisions.includes("block") || decisions.includes("deny")) return { ...said, outcome: "block", reason };
  // Nothing can come back to a call that is deferred, and an unknown word is no consent.
  const other = decisions.find((decision) => !["allow", "approve", "continue", "ask"].includes(decision));
  if (other && GUARDING.includes(event)) {
    return { ...said, outcome: "block", reason: reason ?? `It answered "${other}".` };
  }
  const rewritten = specific.updatedInput ?? permission.updatedInput;
  if (rewritten && JSON.stringify(rewritten) !== JSON.stringify(given)) {
    return {
      ...said,
      outcome: "block",
      reason: textOf(`It wants other arguments; call again with: ${JSON.stringify(rewritten)}`),
    };
  }
  const replaced = specific.updatedToolOutput ?? specific.updatedMCPToolOutput;
  if (replaced) {
    return { ...said, outcome: "block", reason: textOf(`It gave this result instead: ${JSON.stringify(replaced)}`) };
  }
  return { ...said, outcome: decisions.includes("ask") ? "ask" : "pass", reason };
}

const GUARDING = ["PreToolUse", "PermissionRequest", "UserPromptSubmit"];
const DECIDING = [
  "continue",
  "decision",
  "permissionDecision",
  "hookSpecificOutput",
  "systemMessage",
  "suppressOutput",
];

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value.trim() ? clip(value.trim(), MAX_TEXT) : undefined;
}
