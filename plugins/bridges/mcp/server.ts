/** `tenon mcp`: code mode for any MCP host. One connection is one logged session, and each call a turn of it. */
// @ts-types="@modelcontextprotocol/sdk/server/index"
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { type Context, TenonError } from "tenon";
import { promptFor } from "../../../codemode/mod.ts";
import { print } from "../../../kernel/boot/mod.ts";
import { isPdf } from "../../core/llm/mod.ts";
import { type Agent, problemOf } from "../../core/agents/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type Block, textOf } from "../../core/llm/mod.ts";
import { RUN_CODE } from "../../core/tools/mod.ts";
import { LineTransport } from "./_lines.ts";

export const name = "mcp/server";
export const inject = ["app", "agents", "tools", "codeRuntime"] as const;

type FrontEnd = Context<typeof inject>;

export function apply(ctx: FrontEnd): void {
  ctx.app.run(async (signal) => {
    if (ctx.app.args.length) return await (await import("./_login.ts")).run(ctx, signal);
    const agent = await ctx.agents.create({ origin: "mcp" });
    // A job's notice may wake the agent, but this session has no model.
    ctx.on("agent/pre-step", (step, next) => step.agent === agent ? { kind: "reject" } : next(), { prepend: true });
    const server = serve(ctx, agent);
    const transport = new LineTransport(Deno.stdin.readable, print);
    try {
      if (!ctx.tools.get(RUN_CODE, agent) || ctx.tools.mode(agent) === "native") {
        throw new TenonError("USAGE", `tenon mcp offers ${RUN_CODE}, which this preset or --tools leaves out.`);
      }
      await server.connect(transport);
      await unlessAborted(transport.ended!, signal);
      return 0;
    } finally {
      await agent.dispose();
      await server.close();
    }
  });
}

function serve(ctx: FrontEnd, agent: Agent): Server {
  const server = new Server({ name: "tenon", version: ctx.app.version }, {
    capabilities: { tools: { listChanged: true } },
  });
  let listed: unknown;

  server.setRequestHandler(ListToolsRequestSchema, async () => {
    await ctx.get("mcp")?.ready(agent);
    const { description, parameters } = ctx.tools.describe(ctx.tools.get(RUN_CODE, agent)!);
    const visible = listed = ctx.tools.list(agent);
    // Hosts cut long descriptions, so the way to find the rest comes first.
    const intro = `${description} Paths start at ${agent.cwd}. \`await tools.search("words")\` finds tools.`;
    const inputSchema = { ...parameters, type: "object" } as const;
    return {
      tools: [{ name: RUN_CODE, description: `${intro}\n${promptFor(ctx.tools, visible, "code")}`, inputSchema }],
    };
  });

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    if (params.name !== RUN_CODE) {
      throw new McpError(
        ErrorCode.InvalidParams,
        `There is no tool "${params.name}"; call it from a ${RUN_CODE} program.`,
      );
    }
    const result = await perform(ctx, agent, params.arguments ?? {}, signal);
    if (listed && listed !== ctx.tools.list(agent)) {
      listed = undefined;
      await server.sendToolListChanged();
    }
    return result;
  });

  agent.ctx.on("approval/request", async ({ toolName, arguments: args, reason, host, signal }, next) => {
    if (!server.getClientCapabilities()?.elicitation?.form) return next();
    const subject = host ? `${toolName} to connect to ${host}` : toolName;
    const message = `Allow ${subject}${reason ? ` (${reason})` : ""}?\n${JSON.stringify(args ?? {}, null, 2)}`;
    const allow = { type: "boolean", title: "Allow this call", default: false } as const;
    const { action, content } = await server.elicitInput(
      { message, requestedSchema: { type: "object", properties: { allow }, required: ["allow"] } },
      { signal, timeout: 2 ** 31 - 1 },
    );
    return action === "accept" && content?.allow === true ? "allowed-once" : "rejected";
  });
  return server;
}

async function perform(
  ctx: FrontEnd,
  agent: Agent,
  args: Record<string, unknown>,
  cancelled: AbortSignal,
): Promise<CallToolResult> {
  const { session } = agent;
  let blocks: Block[] | undefined;
  const end = await agent.run(async (turn) => {
    const [callId, signal] = [`program-${turn.turn}`, AbortSignal.any([turn.signal, cancelled])];
    if (!session.latest("session/title")) session.append("session/title", { title: "tenon mcp" });
    session.append("code/start", { callId, code: String(args.code ?? "") });
    const result = await ctx.tools.queue({ agent, signal, direct: true }).submit({
      callId,
      name: RUN_CODE,
      arguments: args,
    });
    // The host's model stands where Tenon's would, so it gets what plugins have for the next step.
    blocks = [...result.content, ...[...result.additionalContexts, ...turn.claim()].flatMap(({ content }) => content)];
    const error = result.error && { code: result.error.code, message: result.error.message };
    session.append("code/end", { callId, text: textOf(blocks), error });
    return error ? { kind: "error", error } : { kind: "completed" };
  });

  const content: CallToolResult["content"] = [];
  for (const block of blocks ?? [{ type: "text", text: `Error: ${problemOf(end)}` }]) {
    if (block.type === "text") content.push({ type: "text", text: block.text });
    const image = block.type === "image" && await ctx.get("attachments")?.readImage(block.attachment);
    if (!image) continue;
    const [data, mimeType] = [image.data.toBase64(), image.mediaType];
    const resource = { uri: `attachment:${block.attachment.id}`, blob: data, mimeType };
    content.push(isPdf(image) ? { type: "resource", resource } : { type: "image", data, mimeType });
  }
  return { content, isError: end.kind !== "completed" };
}
