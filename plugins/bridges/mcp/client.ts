/** The MCP client. Until there is a server to mount, it loads none of the SDK and listens to no step or call. */
import type { Context } from "tenon";
import * as z from "zod";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Member, Servers } from "./_servers.ts";
import type { Mcp, McpStatus } from "./mod.ts";

export const name = "mcp/client";
export const inject = ["app", "tools"] as const;
export const Config = z.object({
  files: z.array(z.string()).default([]).describe("Files of servers, as --mcp-config names them"),
  servers: z.record(z.string(), z.unknown()).default({}).describe("Servers by name, written as in such a file"),
});

export async function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): Promise<void> {
  const files = config.files.map((file) => locate(ctx.app.cwd, file));
  let loaded: Servers | undefined;
  async function servers(): Promise<Servers> {
    const { Servers } = await import("./_servers.ts");
    return loaded ??= new Servers(ctx, files);
  }

  const hasOwn = files.length > 0 || Object.keys(config.servers).length > 0;
  const own = hasOwn ? await (await import("./_files.ts")).readOwn(files, config.servers) : [];
  if (hasOwn) await (await servers()).load(files, own, { folder: ctx.app.cwd }, { caller: ctx });

  ctx.inject(["commands"], ({ commands }) =>
    commands.register({
      name: "mcp",
      description: "Show the MCP servers, try again those that failed, or sign in to one",
      hint: "[login|logout SERVER]",
      yields: true,
      async execute({ agent, input, signal }) {
        const { execute } = await import("./_commands.ts");
        return unlessAborted(execute(await servers(), agent, input, signal), signal);
      },
    }));

  ctx.provide("mcp", (caller): Mcp => {
    const visible = (agent?: Agent) => loaded?.visible((agent?.ctx ?? caller).scope) ?? [];
    return {
      async load(given, { agent, folder = ctx.app.cwd, pluginRoot } = {}) {
        const files = [given].flat().map((file) => locate(folder, file));
        const found = await (await import("./_files.ts")).readFound(files);
        const entries = found.filter(({ name }) => !own.some((each) => each.name === name));
        return await (await servers()).load(files, entries, { folder, pluginRoot }, { caller, agent });
      },
      async mount(list, agent) {
        const folder = ctx.get("subprocess")?.remote ? undefined : agent?.cwd;
        const placed = list.map((server) =>
          server.transport === "stdio" ? { ...server, cwd: server.cwd ?? folder } : server
        );
        return await (await servers()).mount(placed, { caller, agent });
      },
      ready: async (agent) => await loaded?.settle(visible(agent)),
      status: (agent) => visible(agent).map(statusOf),
      async login(name, person, agent) {
        const { login, memberNamed } = await import("./_commands.ts");
        return await login(await servers(), memberNamed(name, visible(agent)), person);
      },
      async logout(name, agent) {
        const { logout, memberNamed } = await import("./_commands.ts");
        return await logout(await servers(), memberNamed(name, visible(agent)));
      },
    };
  });
}

function statusOf({ mounted: { name, connection: { state, problem }, tools } }: Member): McpStatus {
  return { name, state, tools, problem };
}
