/** Checkpoints, by listening: each call that may change something waits until what it may change is kept. */
import type { Context } from "tenon";
import * as z from "zod";
import { type Execution, textIn, type Tool } from "../../core/tools/mod.ts";
import { commandsOf } from "./_commands.ts";
import type { Engine } from "./_engine.ts";
import type { Ctx, Settings } from "./_folders.ts";
import { type Checkpoints, mayChangeFiles } from "./mod.ts";

export const name = "checkpoints/service";

const limit = z.int().positive();
export const Config = z.object({
  maxFileMb: z.int().min(32).default(100).describe("A larger file is not kept"),
  maxFiles: limit.default(250_000).describe("With more files and folders than this, commands are not covered"),
  maxWorkspaceMb: limit.default(2048).describe("Nor are they in a larger workspace"),
  maxHistoryMb: limit.default(4096).describe("Earlier contents kept for one workspace; the oldest turns go first"),
  maxTotalMb: limit.default(10_240).describe("For all workspaces; those longest unused go first"),
  ask: z.boolean().default(true).describe("Ask before a command destroys what is not covered"),
});

export function apply(ctx: Context<[]>, config: Settings): void {
  // A product without files has nothing to keep.
  ctx.inject(["agents", "app", "fs", "sandboxPolicy", "sessions", "tools"], (own) => serve(own, config));
}

function serve(ctx: Ctx, config: Settings): void {
  let loading: Promise<Engine> | undefined;
  let engine: Engine | undefined;
  const load = () => loading ??= import("./_engine.ts").then(({ Engine }) => engine = new Engine(ctx, config));
  ctx.effect(() => async () => (await loading)?.close());

  function changingTool({ name, agent }: Pick<Execution, "name" | "agent">): Tool | undefined {
    const tool = agent && ctx.tools.get(name, agent);
    return tool && mayChangeFiles(tool) ? tool : undefined;
  }

  ctx.on("tools/upcoming", async ({ agent, names }) => {
    const tools = names.flatMap((name) => changingTool({ name, agent }) ?? []);
    if (tools.length) await (await load()).warm(agent, tools.some(({ kind }) => kind !== "change"));
  });
  ctx.on("tools/pre-execute", async (exec, next) => {
    const command = config.ask && textIn("command", changingTool(exec), exec.arguments);
    const reason = command && await (await load()).risk(exec, command);
    return reason ? { kind: "ask", reason } : next();
  });
  ctx.on("tools/execute", async (exec, next) => {
    const tool = changingTool(exec);
    if (tool) await (await load()).before(exec, tool);
    return next();
  });
  // After post-execute, so that what a hook does to the file, such as formatting it, is part of the change.
  ctx.on("tools/result", ({ exec }) => engine?.recorderOf(exec.agent)?.after(exec));
  ctx.on("job/status", ({ agent, job }) => {
    if (!job.awaited) {
      engine?.recorderOf(agent)?.onJob(`${agent.id} ${job.id}`, /^(running|stopping)$/.test(job.status));
    }
  });

  const settle: Checkpoints["settle"] = async (agent) => await engine?.recorderOf(agent)?.endTurn(false);
  ctx.on("agent/turn-stopping", ({ agent }) => agent.parent ? undefined : settle(agent));
  ctx.on("agent/status", ({ agent, status }) => {
    if (status === "idle" && !agent.parent) engine?.recorderOf(agent)?.endTurn(true);
  });

  ctx.on("agent/pre-step", async ({ agent, step }, next) => {
    const entry = await next();
    if (step > 1 || entry.kind === "reject" || !agent.session.latest("checkpoint/start")) return entry;
    return { kind: "enter", messages: [...await (await load()).news(agent), ...entry.messages] };
  });
  ctx.on("session/removed", async ({ orphans }) => (await load()).forget(orphans));
  ctx.on("folder/removed", async ({ cwd }) => (await load()).discard(cwd));

  const checkpoints: Checkpoints = {
    undo: async (target, turn) => (await (await load()).history(target)).undo(target, turn),
    redo: async (target, turn) => (await (await load()).history(target)).redo(target, turn),
    review: async (session, turn) => (await (await load()).history(session)).review(session, turn),
    diff: async (target, options) => (await (await load()).history(target)).diff(target, options),
    rewind: async (agent, ...rest) => (await (await load()).history(agent.session)).rewind(agent, ...rest),
    cover: async (agent) => (await load()).cover(agent),
    savepoint: async (program) => (await load()).savepoint(program),
    changedBy: async (program) => await engine?.changedBy(program),
    dryRun: async (agent) => (await load()).startDryRun(agent),
    settle,
  };
  ctx.provide("checkpoints", checkpoints);

  ctx.inject(["commands"], ({ commands }) => {
    for (const command of commandsOf(checkpoints)) commands.register({ ...command, yields: true });
  });
}
