/** Runs the hooks that match an occasion, one after another, and logs each. */
import type { Context } from "tenon";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import type { Arguments } from "../../core/tools/mod.ts";
import { launcher } from "../settings/mod.ts";
import { runCommand, type Verdict } from "./_command.ts";
import { holds } from "./_condition.ts";
import { foreignCall, foreignResponse, pathKeyOf } from "./_dialects.ts";
import type { Hook } from "./_file.ts";
import type { HookEvent } from "./mod.ts";

export interface Occasion {
  agent?: Agent;
  /** What matchers are tried on, where it is not a call. With neither, every hook of the event runs. */
  subject?: string;
  call?: { name: string; callId?: string; arguments?: Arguments; value?: unknown };
  /** The event's own part of the input. */
  fields?: object;
  signal?: AbortSignal;
}

/** The strictest outcome of all the hooks. After `halt` the agent has been cancelled. */
export interface Ruling {
  outcome: "pass" | "ask" | "block" | "halt";
  reason: string;
  contexts: Message[];
}

export interface Runner {
  /** By default with all the hooks that are in force for the agent. */
  run(event: HookEvent, occasion: Occasion, hooks?: readonly Hook[]): Promise<Ruling>;
  /** For an event that cannot wait. A run that is about to end still lets the hooks finish. */
  notify(event: HookEvent, occasion: Occasion): void;
}

const STRICTNESS = ["pass", "ask", "block", "halt"];
/** How long hooks that nothing waits for may hold up an exit. */
const LINGER_MS = 5000;

export function createRunner(
  ctx: Context<["app"]>,
  hooksFor: (agent?: Agent) => readonly Hook[],
  env: Record<string, string>,
): Runner {
  const spawn = launcher(ctx);
  const unload = new AbortController();
  const unawaited = new Set<Promise<unknown>>();
  const track = (work: Promise<unknown>): void => {
    const tracked = work.catch(() => {}).finally(() => unawaited.delete(tracked));
    unawaited.add(tracked);
  };
  ctx.effect(() => async () => {
    const timer = setTimeout(() => unload.abort(), LINGER_MS);
    await Promise.all(unawaited);
    clearTimeout(timer);
    unload.abort();
  });

  async function invoke(
    hook: Hook,
    input: Record<string, unknown>,
    { agent, call, signal }: Occasion,
  ): Promise<Verdict> {
    const { event, command } = hook;
    const id = crypto.randomUUID();
    const session = () => agent && ctx.get("agents")?.get(agent.id)?.session;
    session()?.append("hook/invoked", { id, event, command, callId: call?.callId });
    const cwd = hook.folder ?? (ctx.get("subprocess")?.remote ? ctx.app.cwd : agent?.cwd ?? ctx.app.cwd);
    const stop = signal && !hook.background ? AbortSignal.any([signal, unload.signal]) : unload.signal;
    const verdict = await runCommand(spawn, hook, { cwd, env, input, signal: stop });
    session()?.append("hook/result", { id, outcome: verdict.outcome, reason: verdict.reason });
    if (!hook.background) stop.throwIfAborted(); // A hook that was cut short has not let anything pass.
    if (verdict.notice) ctx.warn(verdict.notice);
    if (verdict.outcome === "failed") {
      ctx.warn(`The ${event} hook \`${oneLine(command, 80)}\` failed: ${verdict.reason}`);
      if (hook.blocksOnFailure) return { outcome: "block", reason: `It blocks when it fails, and ${verdict.reason}` };
    }
    return verdict;
  }

  async function run(event: HookEvent, occasion: Occasion, hooks = hooksFor(occasion.agent)): Promise<Ruling> {
    const { agent, subject, call, fields } = occasion;
    const cwd = agent?.cwd ?? ctx.app.cwd;
    const ruling: Ruling = { outcome: "pass", reason: "", contexts: [] };
    const ran = new Set<string>();
    const tool = call && ctx.get("tools")?.get(call.name, agent);
    const args = call ? await withHome(ctx, call.arguments ?? {}, pathKeyOf(call.name, tool)) : {};
    for (const hook of hooks.filter((hook) => hook.event === event)) {
      const foreign = call && foreignCall(hook.dialect, { name: call.name, tool, args }, cwd);
      const subjects = foreign?.names ?? (subject === undefined ? undefined : [subject]);
      if (subjects && !subjects.some((name) => hook.matcher.test(name))) continue;
      if (hook.condition && !(foreign && holds(hook.condition, foreign, hook.folder ?? cwd))) continue;
      const identity = JSON.stringify([hook.command, hook.args, hook.root, hook.blocksOnFailure, hook.background]);
      if (ran.has(identity)) continue;
      ran.add(identity);

      const about = foreign && {
        tool_name: foreign.names[0],
        tool_input: foreign.input,
        tool_use_id: call.callId,
        tool_response: foreignResponse(hook.dialect, foreign, call.value),
      };
      const pending = invoke(hook, { ...commonFields(ctx, hook, agent), cwd, ...about, ...fields }, occasion);
      if (hook.background) {
        track(pending.then(({ context }) => context && agent?.inject(contextMessage(event, context))));
        continue;
      }
      const { outcome, reason = "It gave no reason.", context } = await pending;
      if (context) ruling.contexts.push(contextMessage(event, context));
      if (outcome === "failed" || outcome === "pass") continue;
      if (outcome === ruling.outcome) ruling.reason += `\n${reason}`;
      else if (STRICTNESS.indexOf(outcome) > STRICTNESS.indexOf(ruling.outcome)) {
        Object.assign(ruling, { outcome, reason });
      }
    }
    if (ruling.outcome === "halt") {
      agent?.cancel({ kind: "hook", message: `A ${event} hook stopped the run: ${ruling.reason}` });
    }
    return ruling;
  }

  function notify(event: HookEvent, occasion: Occasion): void {
    // A session that is ending is about to lose its hooks.
    const hooks = hooksFor(occasion.agent);
    // Some events are sent from inside an append, where nothing else may be logged.
    track(Promise.resolve().then(() => run(event, occasion, hooks)));
  }

  return { run, notify };
}

export function contextMessage(event: HookEvent, text: string): Message {
  return pluginMessage("hooks/bridge", frame("hook", text, { event }));
}

/** The call's arguments, with `~` as the home where the files are, which may be another machine. */
async function withHome(ctx: Context<[]>, args: Arguments, key: string): Promise<Arguments> {
  const fs = ctx.get("fs");
  return fs?.remote && /^~\//.test(args[key]) ? { ...args, [key]: await fs.resolve(args[key]) } : args;
}

function commonFields(ctx: Context<[]>, { event, dialect }: Hook, agent?: Agent): object {
  if (!agent) return { hook_event_name: event };
  const top = rootOf(agent);
  const unconfined = ctx.get("sandboxPolicy")?.mode(agent) === "danger-full-access";
  return {
    session_id: top.id,
    transcript_path: ctx.get("sessionStore")?.locate(top.id) ?? null,
    hook_event_name: event,
    permission_mode: ctx.get("planMode")?.get(agent) ? "plan" : unconfined ? "bypassPermissions" : "default",
    ...agent.parent && { agent_id: agent.id, agent_type: typeOf(agent) },
    ...dialect === "codex" &&
      { model: agent.config.model, turn_id: String(agent.session.latest("turn/start")?.data.turn ?? 0) },
  };
}

/** The name of the file that describes a subagent, or Claude Code's name for a plain one. */
export function typeOf({ session }: Agent): string {
  const provider = session.latest("subagent/descriptor")?.data.provider ?? "spawn";
  return ["spawn", "fork"].includes(provider) ? "general-purpose" : provider;
}
