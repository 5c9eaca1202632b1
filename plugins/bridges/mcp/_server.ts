/** One server as a plugin: its connection, its tools and its instructions. */
import { type Context, type Disposer, messageOf, type Registry } from "tenon";
import { clip, frame } from "../../../lib/text/mod.ts";
import { Connection } from "./_connection.ts";
import type { Host } from "./_link.ts";
import { type Listed, usableTools } from "./_listing.ts";
import { type McpValue, render, valueOf, valueSchema } from "./_result.ts";
import type { McpServer } from "./mod.ts";

/** With more MCP tools than this in sight, requests only name them. */
const MAX_DECLARED = 40;

export interface Mounted {
  server: McpServer;
  connection: Connection;
  tools: readonly string[];
}

/** It connects when asked to. All that it registers are effects of `ctx`. */
export function mountServer(
  ctx: Context<["app", "tools"]>,
  server: McpServer,
  spawn: Host["spawn"],
  servers: Registry<Mounted>,
): Mounted {
  const warned = new Set<string>();
  const warn = (problem: string): void => {
    if (!warned.has(problem)) ctx.warn(`MCP server "${server.name}": ${problem}`);
    warned.add(problem);
  };
  const host: Host = { app: ctx.app, spawn, warn: (message) => ctx.warn(message) };
  let current = { signature: "[]", disposers: [] as Disposer[] };

  const register = ({ name, rawName, description, parameters, output, readOnly }: Listed): Disposer =>
    ctx.tools.register({
      name,
      description,
      parameters,
      readOnly,
      get deferred() {
        return servers.list(ctx.scope).reduce((count, { tools }) => count + tools.length, 0) > MAX_DECLARED;
      },
      execute: async (args, exec) => valueOf(ctx, await connection.call(rawName, args as never, exec.signal), exec),
      output: { schema: valueSchema(output), render: (_, value: McpValue) => render(value) },
    });

  const connection: Connection = new Connection(host, server, async (entries) => {
    const listed = await usableTools(server, entries, warn);
    const signature = JSON.stringify(listed);
    if (signature === current.signature) return;
    // Nothing is awaited from here on, so nobody sees half a set.
    for (const dispose of current.disposers) dispose();
    current = { signature, disposers: [] };
    mounted.tools = listed.flatMap((tool) => {
      try {
        current.disposers.push(register(tool));
        return [tool.name];
      } catch (error) {
        if (!connection.stopped) warn(messageOf(error));
        return [];
      }
    });
  });
  const mounted: Mounted = { server, connection, tools: [] };
  servers.add(ctx, server.name, mounted);

  ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
    systemPrompt.section({
      name: `mcp/${server.name}`,
      order: 195,
      text(agent) {
        const { instructions } = connection;
        if (!instructions || !mounted.tools.some((name) => ctx.tools.get(name, agent))) return undefined;
        return frame("mcp-instructions", clip(instructions, 2000), { server: server.name });
      },
    });
  });
  ctx.effect(() => () => connection.stop());
  return mounted;
}
