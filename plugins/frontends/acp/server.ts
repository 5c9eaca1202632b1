/** Tenon for editors: the Agent Client Protocol on stdio. */
import * as acp from "@agentclientprotocol/sdk";
import { codeOf, type Context, messageOf, TenonError } from "tenon";
import type { Agent, AgentOptions } from "../../core/agents/mod.ts";
import { conversation } from "../../core/conversation/mod.ts";
import { askQuestions, requestPermission } from "./_asking.ts";
import { fromBlock, fromServer } from "./_input.ts";
import { said, shown, updatesOf } from "./_updates.ts";

export const name = "acp/server";
/** The rest is looked up when needed, so that the connection outlives a reload of any other row. */
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  let client: acp.AgentContext;
  let canFillForms = false;
  /** The editor's sessions. `prompt` is there while one is being answered. */
  const sessions = new Map<string, { servers: acp.McpServer[]; prompt?: AbortController }>();
  const announced = new WeakSet<Agent>();

  const send = (sessionId: string, updates: readonly acp.SessionUpdate[]): void => {
    if (sessions.has(sessionId)) {
      for (const update of updates) client.notify("session/update", { sessionId, update }).catch(() => {});
    }
  };

  async function open(options: AgentOptions, servers: acp.McpServer[]): Promise<Agent> {
    await ctx.settled();
    const setup = (agent: Agent) => servers.length && ctx.get("mcp")?.mount(servers.map(fromServer), agent);
    const agent = await conversation(ctx).open({ ...options, setup });
    if (announced.has(agent)) return agent;
    announced.add(agent);
    if (!sessions.has(agent.id)) sessions.set(agent.id, { servers });
    const availableCommands = ctx.get("commands")?.list(agent).map(({ name, description, hint }) => ({
      name,
      description,
      input: hint ? { hint } : undefined,
    })) ?? [];
    // An editor drops what it hears of a session before it has been given the id.
    setTimeout(send, 0, agent.id, [{ sessionUpdate: "available_commands_update", availableCommands }]);
    return agent;
  }

  async function prompt({ sessionId, prompt: blocks }: acp.PromptRequest): Promise<acp.PromptResponse> {
    const entry = sessions.get(sessionId);
    if (!entry) {
      throw new TenonError("INVALID_PARAMS", `There is no session ${sessionId}; call session/new or session/load.`);
    }
    if (entry.prompt) {
      throw new TenonError("INVALID_PARAMS", "This session is answering a prompt; wait for it, or cancel it.");
    }
    const { signal } = entry.prompt = new AbortController();
    try {
      const agent = await open({ resume: sessionId }, entry.servers);
      const input = blocks.map(fromBlock);
      const { problem, command, end } = await conversation(ctx).run(agent, input, { signal, until: "idle" });
      if (command?.unknown) send(sessionId, [said("agent_message_chunk", command.text)]);
      if (signal.aborted) return { stopReason: "cancelled" };
      if (end?.kind === "error") throw new TenonError(end.error.code, end.error.message);
      if (end?.kind === "max-tokens") return { stopReason: "max_tokens" };
      if (end && problem) send(sessionId, [said("agent_message_chunk", problem)]);
      return { stopReason: "end_turn" };
    } finally {
      entry.prompt = undefined;
    }
  }

  const app = acp.agent({ name: "tenon" })
    .onRequest("initialize", ({ params }) => {
      canFillForms = !!params.clientCapabilities?.elicitation?.form;
      return {
        protocolVersion: acp.PROTOCOL_VERSION,
        agentInfo: { name: "tenon", version: ctx.app.version },
        authMethods: [],
        agentCapabilities: {
          loadSession: !!ctx.get("sessionStore"),
          promptCapabilities: { image: !!ctx.get("attachments"), embeddedContext: true },
          mcpCapabilities: { http: !!ctx.get("mcp"), sse: !!ctx.get("mcp") },
        },
      };
    })
    .onRequest("authenticate", () => ({}))
    .onRequest(
      "session/new",
      explained(async ({ cwd, mcpServers }: acp.NewSessionRequest) => {
        return { sessionId: (await open({ cwd }, mcpServers)).id };
      }),
    )
    .onRequest(
      "session/load",
      explained(async ({ sessionId, cwd, mcpServers }: acp.LoadSessionRequest) => {
        const agent = await open({ resume: sessionId, cwd }, mcpServers);
        for (const event of agent.session.events) send(sessionId, updatesOf(event, agent, "replay"));
        return {};
      }),
    )
    .onRequest("session/prompt", explained(prompt))
    .onNotification("session/cancel", ({ params: { sessionId } }) => {
      const agent = ctx.get("agents")?.get(sessionId);
      sessions.get(sessionId)?.prompt?.abort();
      if (agent) conversation(ctx).stop(agent);
    });

  ctx.on("session/event", ({ session, event }) => {
    const agent = sessions.has(session.id) && ctx.get("agents")?.get(session.id);
    if (agent) send(session.id, updatesOf(event, agent, "live"));
  });
  ctx.on("tools/progress", ({ exec: { agent, callId }, output }) => {
    if (agent) send(agent.id, [{ sessionUpdate: "tool_call_update", toolCallId: callId, content: [shown(output)] }]);
  });
  ctx.on("agent/dormant", ({ agent }) => agent.session.release());
  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (chunk.type === "text-delta") send(agent.id, [said("agent_message_chunk", chunk.text)]);
    if (chunk.type === "reasoning-delta") send(agent.id, [said("agent_thought_chunk", chunk.text)]);
  });
  ctx.on(
    "approval/request",
    (request, next) => sessions.has(request.agent.id) ? requestPermission(client, request, canFillForms) : next(),
  );
  ctx.inject(["userQuestions"], ({ userQuestions }) => {
    userQuestions.registerProvider({ ask: (request) => askQuestions(client, request, canFillForms) });
  });

  ctx.app.run(async (signal) => {
    const stream = acp.ndJsonStream(Deno.stdout.writable, Deno.stdin.readable, { maxMessageBytes: 64 * 2 ** 20 });
    const connection = app.connect(stream);
    client = connection.client;
    signal.addEventListener("abort", () => connection.close());
    await connection.closed;
    if (connection.signal.reason instanceof acp.MessageTooLargeError) {
      throw new TenonError("TOO_LARGE", "The editor sent a frame of over 64 MiB; send less in one prompt.");
    }
    return 0;
  });
}

/** The library would report any other error as a bare "Internal error", which editors then show. */
function explained<Params, Result>(
  handle: (params: Params) => Promise<Result>,
): (request: { params: Params }) => Promise<Result> {
  return ({ params }) =>
    handle(params).catch((error) => {
      throw new acp.RequestError(codeOf(error) === "INVALID_PARAMS" ? -32602 : -32603, messageOf(error), {
        code: codeOf(error),
      });
    });
}
