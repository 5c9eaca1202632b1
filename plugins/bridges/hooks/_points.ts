/** Where each hook event meets Tenon's own events, and what a ruling means there. */
import type { Context } from "tenon";
import type {} from "../../context/compaction/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type {} from "../../work/questions/mod.ts";
import type {} from "../../work/subagent/mod.ts";
import { contextMessage, type Ruling, type Runner, typeOf } from "./_runner.ts";
import type { HookEvent } from "./mod.ts";

const MAX_CONTINUATIONS = 8;

type Point = (ctx: Context<[]>, runner: Runner) => void;

export const POINTS: Record<HookEvent, Point> = {
  SessionStart(ctx, { run }) {
    const start = async (agent: Agent, source: string, signal?: AbortSignal) => {
      const ruling = await run("SessionStart", { agent, subject: source, fields: { source }, signal });
      if (ruling.outcome === "halt") halted.set(agent, ruling.reason);
      else if (stops(ruling)) ctx.warn(`A SessionStart hook says: ${ruling.reason}`);
      return ruling.contexts;
    };
    const halted = new WeakMap<Agent, string>();
    const compacted = new WeakSet<Agent["session"]>();
    ctx.on("agent/session-start", async ({ agent, source }) => {
      if (!agent.parent) { for (const context of await start(agent, source)) agent.inject(context); }
    });
    ctx.on("session/event", ({ session, event }) => {
      if (event.type === "compaction/end" && !event.data.error) compacted.add(session);
    });
    ctx.on("agent/pre-step", async ({ agent, signal }, next) => {
      const reason = halted.get(agent);
      if (halted.delete(agent)) return { kind: "reject", message: `A SessionStart hook stopped the run: ${reason}` };
      const entry = await next();
      if (entry.kind === "reject" || agent.parent || !compacted.delete(agent.session)) return entry;
      return { ...entry, messages: [...await start(agent, "compact", signal), ...entry.messages] };
    });
  },

  UserPromptSubmit(ctx, { run }) {
    ctx.on("agent/pre-step", async ({ agent, messages, signal }, next) => {
      const contexts = [];
      for (const { content } of messages.filter(({ source }) => source.kind === "user")) {
        const ruling = await run("UserPromptSubmit", { agent, fields: { prompt: textOf(content) }, signal });
        if (stops(ruling)) {
          return { kind: "reject", message: `A UserPromptSubmit hook refused the prompt: ${ruling.reason}` };
        }
        contexts.push(...ruling.contexts);
      }
      const entry = await next();
      return entry.kind === "enter" && entry.messages.length
        ? { ...entry, messages: [...entry.messages, ...contexts] }
        : entry;
    }, { prepend: true });
  },

  PreToolUse(ctx, { run }) {
    ctx.on("tools/pre-execute", async (exec, next) => {
      const ruling = await run("PreToolUse", { agent: exec.agent, call: exec, signal: exec.signal });
      if (ruling.outcome !== "halt") { for (const context of ruling.contexts) exec.agent?.inject(context); }
      if (stops(ruling)) {
        return { kind: "deny", reason: `A PreToolUse hook refused this ${exec.name} call: ${ruling.reason}` };
      }
      if (ruling.outcome !== "ask") return next();
      // Hooks have no names, so what one says is all that tells its question from another's.
      return { kind: "ask", reason: ruling.reason, demands: [`the hook that says "${ruling.reason}"`] };
    });
  },

  PermissionRequest(ctx, { run }) {
    ctx.on("approval/request", async ({ agent, toolName: name, callId, arguments: args, signal }, next) => {
      const ruling = await run("PermissionRequest", { agent, call: { name, callId, arguments: args }, signal });
      return stops(ruling) ? "rejected" : next();
    }, { prepend: true });
  },

  PostToolUse(ctx, { run }) {
    ctx.on("tools/post-execute", async (exec, { isError, value }, next) => {
      if (isError || isDryRun(ctx)) return next();
      const ruling = await run("PostToolUse", { agent: exec.agent, call: { ...exec, value }, signal: exec.signal });
      const feedback = `${exec.name} ran, and then a PostToolUse hook objected: ${ruling.reason}`;
      const decision = stops(ruling) ? { kind: "block", feedback, additionalContexts: [] } as const : await next();
      return { ...decision, additionalContexts: [...decision.additionalContexts ?? [], ...ruling.contexts] };
    });
  },

  PostToolUseFailure(ctx, { run }) {
    ctx.on("tools/post-execute", async (exec, { error }, next) => {
      if (!error || error.code === "TOOL_DENIED" || exec.signal.aborted || isDryRun(ctx)) return next();
      const occasion = { agent: exec.agent, call: exec, fields: { error: error.message }, signal: exec.signal };
      const ruling = await run("PostToolUseFailure", occasion);
      if (stops(ruling)) ruling.contexts.push(contextMessage("PostToolUseFailure", ruling.reason));
      const decision = await next();
      return { ...decision, additionalContexts: [...decision.additionalContexts ?? [], ...ruling.contexts] };
    });
  },

  Notification(ctx, { notify }) {
    const tell = (agent: Agent, type: string, message: string) =>
      notify("Notification", { agent, subject: type, fields: { message, notification_type: type } });
    ctx.on("approval/request", ({ agent, toolName, host }, next) => {
      tell(
        agent,
        "permission_prompt",
        `Tenon needs your permission to ${host ? `connect to ${host}` : `use ${toolName}`}`,
      );
      return next();
    }, { prepend: true });
    ctx.on("question/asked", ({ agent, questions: [first] }) => {
      if (first?.plan) tell(agent, "permission_prompt", "Tenon needs your approval for a plan");
      else tell(agent, "elicitation_dialog", `Tenon asks: ${first?.question}`);
    });
  },

  Stop: (ctx, runner) => atStop(ctx, runner, "Stop"),

  SubagentStart(ctx, { run }) {
    ctx.on("subagent/start", async ({ child }) => {
      for (const context of (await run("SubagentStart", { agent: child, subject: typeOf(child) })).contexts) {
        child.inject(context);
      }
    });
  },

  SubagentStop(ctx, runner) {
    const heard = atStop(ctx, runner, "SubagentStop");
    // A child that failed, was stopped or is of another make never reached the end of a turn of the loop.
    ctx.on("subagent/end", ({ agent, child, output }) => {
      const fields = {
        agent_id: child.id,
        agent_type: typeOf(child),
        stop_hook_active: false,
        last_assistant_message: output,
      };
      if (!heard.has(child)) runner.notify("SubagentStop", { agent, subject: typeOf(child), fields });
    });
  },

  PreCompact(ctx, { notify }) {
    ctx.on("session/event", ({ session, event }) => {
      if (event.type !== "compaction/start") return;
      const trigger = event.data.trigger === "manual" ? "manual" : "auto";
      notify("PreCompact", { agent: ctx.get("agents")?.get(session.id), subject: trigger, fields: { trigger } });
    });
  },

  SessionEnd(ctx, { notify }) {
    ctx.on("agent/disposed", ({ agent }) => {
      if (!agent.parent) notify("SessionEnd", { agent, subject: "other", fields: { reason: "other" } });
    });
  },
};

function stops({ outcome }: Ruling): boolean {
  return outcome === "block" || outcome === "halt";
}

/** A block buys one more step. Returns the agents that have come this far. */
function atStop(ctx: Context<[]>, { run }: Runner, event: "Stop" | "SubagentStop"): Pick<WeakSet<Agent>, "has"> {
  const blocks = new WeakMap<Agent, { turn: number; count: number }>();
  ctx.on("agent/turn-stopping", async ({ agent, turn, signal }) => {
    if (!agent.parent !== (event === "Stop")) return;
    const count = blocks.get(agent)?.turn === turn ? blocks.get(agent)!.count : 0;
    const reply = agent.session.latest("assistant/message")?.data.message.content ?? [];
    const fields = { stop_hook_active: count > 0, last_assistant_message: textOf(reply) };
    // What it does to a turn's changes, such as formatting them, is part of those.
    const hasChanged = agent.session.latest("checkpoint/start")?.data.turn === turn;
    await using _covered = hasChanged ? await ctx.get("checkpoints")?.cover(agent) : undefined;
    const { outcome, reason } = await run(event, { agent, subject: agent.parent && typeOf(agent), fields, signal });
    blocks.set(agent, { turn, count: outcome === "block" ? count + 1 : 0 });
    if (outcome !== "block") return;
    if (count < MAX_CONTINUATIONS) agent.steer(contextMessage(event, `Do not stop yet: ${reason}`));
    else ctx.warn(`A ${event} hook still objects after ${MAX_CONTINUATIONS} more steps, so the turn ends: ${reason}`);
  });
  return blocks;
}

/** A hook that follows a call, such as a formatter, would work on the real file. */
function isDryRun(ctx: Context<[]>): boolean {
  return ctx.get("fs")?.isStaged === true;
}
