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
import type { Written } from "./_files.ts";
import type { Places } from "./_variables.ts";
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
  const everywhere = new Set<Mounted>();
  let isOffered = false;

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
  async function mount(
    list: readonly McpServer[],
    owners: Context<[]>[],
    lazily: boolean,
    guard?: (own: Client) => void,
  ): Promise<Disposer> {
    if (list.length === 0 && !guard) return () => Promise.resolve();
    if (!isOffered) offer();
    const { mountServer } = await import("./_server.ts");
    let group: Mounted[] = [];
    const releases: Disposer[] = [];
    const apply = async (own: Client): Promise<void> => {
      const spawn = await launcher(own);
      own.effect(() => () => releases.forEach((release) => void release()));
      guard?.(own);
      group = list.filter(({ name }) => !lazily || !servers.get(own.scope, name))
        .map((server) => mountServer(own, server, spawn, servers));
      for (const mounted of group) everywhere.add(mounted);
      own.effect(() => () => group.forEach((mounted) => everywhere.delete(mounted)));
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

  async function load(files: string[], written: Written[], places: Places, owners: Context<[]>[]): Promise<Disposer> {
    const [{ isEnabled }, { resolve }] = await Promise.all([import("./_entries.ts"), import("./_variables.ts")]);
    const resolved = written.filter(({ entry }) => isEnabled(entry)).map((each) => resolve(each, places));
    const list = resolved.map(({ server }) => server);
    const named = list.flatMap((server) =>
      server.transport === "stdio"
        ? [server.command, ...server.args ?? []].map((word) => locate(server.cwd!, word))
        : []
    );
    const guarded = [...files, ...resolved.flatMap(({ reads }) => reads)];
    return await mount(list, owners, true, (own) => protect(own, guarded, () => named));
  }

  const files = config.files.map((file) => locate(ctx.app.cwd, file));
  const hasOwn = files.length > 0 || Object.keys(config.servers).length > 0;
  const own = hasOwn ? await (await import("./_files.ts")).readOwn(files, config.servers) : [];
  if (hasOwn) await load(files, own, { folder: ctx.app.cwd }, [ctx]);

  ctx.provide("mcp", (caller): Mcp => {
    const visible = (agent?: Agent) => servers.list((agent?.ctx ?? caller).scope);
    return {
      async load(given, { agent, folder = ctx.app.cwd, pluginRoot } = {}) {
        const files = [given].flat().map((file) => locate(folder, file));
        const found = await (await import("./_files.ts")).readFound(files);
        const written = found.filter(({ name }) => !own.some((each) => each.name === name));
        return await load(files, written, { folder, pluginRoot }, agent ? [agent.ctx, caller] : [caller]);
      },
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

  function offer(): void {
    isOffered = true;
    ctx.on("doctor/check", ({ report }) =>
      Promise.all(
        [...everywhere].map(async (mounted) => {
          await (started.has(mounted) ? mounted.connection.settled : mounted.connection.start());
          const status = statusOf(mounted);
          const fix = status.problem &&
            `Mend its entry in ${
              own.some(({ name }) => name === status.name) ? files.join(" or ") || 'the row "mcp"' : "its file"
            }, or set "disabled": true there.`;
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
}

function statusOf({ server, connection: { state, problem }, tools }: Mounted): McpStatus {
  return { name: server.name, state, tools, problem };
}

function describe({ state, tools, problem }: McpStatus): string {
  return problem ? `${state}: ${problem}` : `${state}, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}`;
}
