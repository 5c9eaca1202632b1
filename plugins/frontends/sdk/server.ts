/** Tenon for programs: sessions driven over JSON-RPC on stdio. */
import { codeOf, type Context, TenonError } from "tenon";
import * as z from "zod";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { checkFolder, conversation } from "../../core/conversation/mod.ts";
import { parseModel } from "../../core/llm/mod.ts";
import type { Checkpoints } from "../../execution/checkpoints/mod.ts";
import { askClient } from "./_asking.ts";
import { Connection, method } from "./_rpc.ts";

export const name = "sdk/server";
/** The rest is looked up when needed, so that the connection outlives a reload of any other row. */
export const inject = ["app"] as const;

/** After a signal, how long a client has to read the last frames. */
const FLUSH_MS = 1000;

const Initialize = z.looseObject({
  cwd: z.string().optional(),
  provider: z.string().optional(),
  model: z.string().optional(),
  reasoningEffort: z.string().optional(),
  maxTokens: z.int().positive().optional(),
  appendSystemPrompt: z.string().optional(),
  capabilities: z.object({ approvals: z.boolean(), questions: z.boolean(), chunks: z.boolean() }).partial().default({}),
});
const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("image"), data: z.base64() }),
]);
const About = z.object({ sessionId: z.string() });
const Task = About.extend({ contentBlocks: z.array(Block).min(1) });
const Prompt = Task.extend({
  steer: z.boolean().default(false),
  outputSchema: z.never("session/prompt does not wait for an answer; use session/run").optional(),
});
const Run = Task.extend({ outputSchema: z.record(z.string(), z.unknown()).optional() }).strict();
const Rewind = About.extend({ turn: z.int(), part: z.enum(["both", "files", "conversation"]).default("both") });

type Client = z.infer<typeof Initialize>;

export function apply(ctx: Context<typeof inject>): void {
  const connection = new Connection();
  const shutdown = new AbortController();
  const client: Client = { capabilities: {} };
  /** The last request about each session, so that its requests take effect in the order they were sent. */
  const latest = new Map<string, Promise<unknown>>();
  /** The sessions that a `session/run` is waiting for. A second one would be given the same answer. */
  const runs = new Set<string>();
  /** A request that comes before `initialize` has its answer waits for it, and fails with it. */
  let initializing: Promise<unknown> | undefined;

  async function initialize(params: Client): Promise<object> {
    // A client of another harness may send more, which is no reason to turn it away.
    const unknown = Object.keys(params).filter((key) => !Object.hasOwn(Initialize.shape, key));
    if (unknown.length) ctx.warn(`initialize takes no ${unknown.join(", ")}; that was ignored.`);
    if (params.cwd !== undefined) await checkFolder(ctx, params.cwd);
    if (params.provider === undefined && params.model?.includes("/")) Object.assign(params, parseModel(params.model));
    const providers = ctx.get("llm")?.providers() ?? [];
    if (params.provider !== undefined && !providers.includes(params.provider)) {
      const problem = `There is no model provider "${params.provider}"; use one of ${providers.join(", ")}.`;
      throw new TenonError("INVALID_PARAMS", problem);
    }
    Object.assign(client, params);
    return { serverInfo: { name: "tenon", version: ctx.app.version } };
  }

  function inOrder<T>(sessionId: string, work: () => T | Promise<T>): Promise<T> {
    const result = Promise.all([initializing, latest.get(sessionId)]).then(work);
    const done = result.catch(() => {}).then(() =>
      latest.get(sessionId) === done && latest.delete(sessionId)
    ) as Promise<unknown>;
    latest.set(sessionId, done);
    return result;
  }

  /** The live agent of that id, else the stored one, else a new one. */
  async function open(id: string): Promise<Agent> {
    await ctx.settled();
    const { cwd, capabilities: _, appendSystemPrompt: __, ...config } = client;
    return conversation(ctx).open({ resume: id, cwd, config }).catch((error) => {
      if (codeOf(error) !== "SESSION_NOT_FOUND") throw error;
      return conversation(ctx).open({ id, cwd, config });
    });
  }

  function withCheckpoints<T>(
    sessionId: string,
    work: (checkpoints: Checkpoints, agent: Agent) => Promise<T>,
  ): Promise<T> {
    return inOrder(sessionId, async () => {
      await ctx.settled();
      const checkpoints = ctx.get("checkpoints");
      if (!checkpoints) throw new TenonError("INVALID_CONFIG", 'That needs the row "checkpoints"; enable it.');
      return work(checkpoints, await conversation(ctx).open({ resume: sessionId }));
    });
  }

  const methods = {
    "initialize": method(
      Initialize,
      (params) => initializing = initialize(params).finally(() => initializing = undefined),
    ),
    "session/prompt": method(Prompt, ({ sessionId, contentBlocks, steer }) =>
      inOrder(sessionId, async () => {
        const agent = await open(sessionId);
        return { messageId: (await conversation(ctx).submit(agent, contentBlocks, { steer })).id };
      })),
    "session/run": method(Run, async ({ sessionId, contentBlocks, outputSchema: schema }) => {
      const options = { signal: shutdown.signal, schema, commands: false };
      // Wrapped, so that the next request, which may cancel this one, does not wait for its end.
      const { running } = await inOrder(sessionId, async () => {
        const agent = await open(sessionId);
        if (agent.status === "running" || runs.has(sessionId)) {
          throw new TenonError("SESSION_BUSY", `Session ${sessionId} is at work; wait for it, or use another id.`);
        }
        runs.add(sessionId);
        const { promise: started, resolve } = Promise.withResolvers<unknown>();
        const unlisten = agent.ctx.on("agent/status", resolve);
        const running = conversation(ctx).run(agent, contentBlocks, options).finally(() => runs.delete(sessionId));
        await Promise.race([started, running]).finally(unlisten);
        return { running };
      });
      const { ok, text, value, problem } = await running;
      return { ok, text, value, error: problem };
    }),
    // Apart from prompts, so that text which a client only passes on can never change a session's policy.
    "session/command": method(About.extend({ line: z.string() }), async ({ sessionId, line }) => {
      const agent = await inOrder(sessionId, () => open(sessionId));
      return await conversation(ctx).command(agent, line) ??
        { ok: false, text: "A command starts with /name." };
    }),
    "session/undo": method(
      About,
      ({ sessionId }) => withCheckpoints(sessionId, (all, { session }) => all.undo(session)),
    ),
    "session/redo": method(
      About,
      ({ sessionId }) => withCheckpoints(sessionId, (all, { session }) => all.redo(session)),
    ),
    "session/diff": method(
      About.extend({ turn: z.int().optional() }),
      ({ sessionId, turn }) =>
        withCheckpoints(sessionId, async (all, { session }) => {
          const { patches, ...diff } = await all.diff(session, { turn });
          return { ...diff, patch: patches.join("") };
        }),
    ),
    "session/rewind": method(Rewind, ({ sessionId, turn, part }) =>
      withCheckpoints(sessionId, async (all, agent) => {
        const { open, ...rewound } = await all.rewind(agent, turn, part);
        return { ...rewound, sessionId: open ? (await conversation(ctx).open(open)).id : sessionId };
      })),
    "session/cancel": method(About, ({ sessionId }) =>
      inOrder(sessionId, () => {
        const agent = ctx.get("agents")?.get(sessionId);
        if (agent) conversation(ctx).stop(agent);
      })),
    "session/close": method(
      About,
      ({ sessionId }) => inOrder(sessionId, () => ctx.get("agents")?.get(sessionId)?.dispose()),
    ),
    "shutdown": () => shutdown.abort(),
  };

  ctx.on("agent/dormant", ({ agent }) => agent.session.release());
  ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
    systemPrompt.section({ name: "sdk", order: Infinity, text: () => client.appendSystemPrompt });
  });
  forward(ctx, connection, client);
  ctx.app.run(async (signal) => {
    signal.addEventListener("abort", () => shutdown.abort());
    // `serve` waits for every answer, which a command that is still running would hold up.
    shutdown.signal.addEventListener("abort", () => {
      for (const agent of ctx.get("agents")?.list() ?? []) agent.cancel({ kind: "disposed" }, { keepInbox: true });
    });
    await connection.serve(methods, shutdown.signal);
    await Promise.all(ctx.get("agents")?.list().map((agent) => agent.dispose()) ?? []);
    await unlessAborted(connection.flush(), signal, FLUSH_MS);
    return 0;
  });
}

/** Tells the client what happens, and asks it what it said it would answer. */
function forward(ctx: Context<typeof inject>, connection: Connection, client: Client): void {
  ctx.on("session/event", ({ session, event }) => connection.notify("session.event", { sessionId: session.id, event }));
  ctx.on("agent/status", ({ agent, status }) => connection.notify("session.status", { sessionId: agent.id, status }));
  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (client.capabilities.chunks) connection.notify("session.chunk", { sessionId: agent.id, chunk });
  });
  ctx.on("tools/progress", ({ exec: { agent, callId }, output }) => {
    if (client.capabilities.chunks) connection.notify("session.progress", { sessionId: agent?.id, callId, output });
  });
  ctx.on("subagent/start", ({ agent, child }) => {
    connection.notify("subagent.started", { parentSessionId: agent.id, childSessionId: child.id });
  });
  ctx.on("subagent/end", ({ agent, child, provider, stopReason, output }) =>
    connection.notify("subagent.finished", {
      parentSessionId: agent.id,
      childSessionId: child.id,
      provider,
      agentId: child.id,
      status: stopReason === "completed" ? "ok" : "error",
      stopReason,
      lastAssistantMessage: output || undefined,
    }));
  askClient(ctx, connection, client);
}
