/** The MCP client. Until there is a server to mount, it loads none of the SDK and listens to no step or call. */
import { type Context, type Disposer, Registry, TenonError } from "tenon";
import * as z from "zod";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { RUN_CODE } from "../../core/tools/mod.ts";
import { launcher, protect } from "../settings/mod.ts";
import type { Mounted } from "./_server.ts";
import type { Mcp, McpServer, McpStatus } from "./mod.ts";

export const name = "mcp/client";
export const inject = ["app", "tools"] as const;
export const Config = z.object({
  files: z.array(z.string()).default([]).describe("Files of servers, as --mcp-config names them"),
  servers: z.record(z.string(), z.unknown()).default({}).describe("Servers by name, written as in such a file"),
});

type Client = Context<typeof inject>;

export async function apply(ctx: Client, config: z.infer<typeof Config>): Promise<void> {
  const servers = new Registry<Mounted>("MCP server");
  const started = new WeakSet<Mounted>();

  /** Starts the server if nothing has yet, and waits for its tools. */
  async function settle(mounted: Mounted): Promise<void> {
    const { server, connection } = mounted;
    if (started.has(mounted)) return void await connection.settled;
    started.add(mounted);
    await connection.start();
    if (connection.state !== "failed" || connection.stopped) return;
    const message = `MCP server "${server.name}" did not start: ${connection.problem}`;
    if (server.failOnStartupError) throw new TenonError("MCP_UNAVAILABLE", message);
    ctx.warn(message);
  }
  const settleAll = async (all: readonly Mounted[]) => void await Promise.all(all.map(settle));

  /** The servers are seen from the first owner's scope, and end with any owner. */
  async function mount(list: readonly McpServer[], owners: Context<[]>[], lazily: boolean): Promise<Disposer> {
    if (list.length === 0) return () => Promise.resolve();
    const { mountServer } = await import("./_server.ts");
    let group: Mounted[] = [];
    const releases: Disposer[] = [];
    const apply = async (own: Client): Promise<void> => {
      const spawn = await launcher(own);
      own.effect(() => () => releases.forEach((release) => void release()));
      group = list.map((server) => mountServer(own, server, spawn, servers));
      own.effect(() => () => Promise.all(group.map(({ connection }) => connection.stop())));
      // A front end comes up while the servers start; a step or a program waits for them.
      own.on("agent/setup", () => void settleAll(group));
      own.on("agent/pre-step", ({ signal }, next) => unlessAborted(settleAll(group), signal).then(next));
      own.on(
        "tools/execute",
        ({ name, signal }, next) => name === RUN_CODE ? unlessAborted(settleAll(group), signal).then(next) : next(),
      );
      own.on("tools/pre-execute", ({ name, agent }, next) => {
        // The sandbox cannot reach into a server, so where nothing may be changed a person decides.
        const mayWrite = agent && own.get("sandboxPolicy")?.mode(agent) === "read-only" &&
          group.some(({ tools }) => tools.includes(name)) && !own.tools.get(name, agent)?.readOnly;
        return mayWrite ? { kind: "ask", reason: "the session is read-only, and this tool may change things" } : next();
      });
    };
    const fiber = ctx.plugin({ apply }, undefined, { scope: owners[0].scope });
    try {
      for (const owner of owners) releases.push(owner.effect(() => fiber.dispose));
      await fiber;
      await settleAll(group.filter(({ server }) => !lazily || server.failOnStartupError));
      return fiber.dispose;
    } catch (error) {
      await fiber.dispose();
      throw error;
    }
  }

  ctx.provide("mcp", (caller): Mcp => {
    const visible = (agent?: Agent) => servers.list((agent?.ctx ?? caller).scope);
    return {
      mount(list, agent) {
        const folder = ctx.get("subprocess")?.remote ? undefined : agent?.cwd;
        const placed = list.map((server) =>
          server.transport === "stdio" ? { ...server, cwd: server.cwd ?? folder } : server
        );
        return mount(placed, agent ? [agent.ctx, caller] : [caller], false);
      },
      ready: (agent) => settleAll(visible(agent)),
      status: (agent) => visible(agent).map(statusOf),
    };
  });

  if (config.files.length === 0 && Object.keys(config.servers).length === 0) return;
  const files = config.files.map((file) => locate(ctx.app.cwd, file));
  const configured = await (await import("./_entries.ts")).readServers(files, config.servers, ctx.app.cwd);
  const named = configured.flatMap((server) =>
    server.transport === "stdio" ? [server.command, ...server.args ?? []].map((word) => locate(server.cwd!, word)) : []
  );
  protect(ctx, files, () => named);
  await mount(configured, [ctx], true);

  ctx.on("doctor/check", ({ report }) =>
    Promise.all(
      servers.list(ctx.scope).map(async (mounted) => {
        await (started.has(mounted) ? mounted.connection.settled : mounted.connection.start());
        const status = statusOf(mounted);
        const fix = status.problem &&
          `Mend its entry in ${files.join(" or ") || 'the row "mcp"'}, or set "disabled": true there.`;
        report({ subject: `mcp ${status.name}`, status: fix ? "fail" : "ok", message: describe(status), fix });
      }),
    ));
  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "mcp",
      description: "Show the MCP servers, and try again those that failed",
      async execute({ agent, signal }) {
        const visible = servers.list(agent.ctx.scope);
        for (const mounted of visible) if (mounted.connection.state === "failed") started.delete(mounted);
        await unlessAborted(settleAll(visible), signal);
        return visible.map(statusOf).map((status) => `${status.name}: ${describe(status)}`).join("\n");
      },
    });
  });
}

function statusOf({ server, connection: { state, problem }, tools }: Mounted): McpStatus {
  return { name: server.name, state, tools, problem };
}

function describe({ state, tools, problem }: McpStatus): string {
  return problem ? `${state}: ${problem}` : `${state}, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}`;
}
