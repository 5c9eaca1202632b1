/** One server as a plugin: its connection, and the tools, commands and instructions that come of it. */
import { pathToFileURL } from "node:url";
import type { Root } from "@modelcontextprotocol/sdk/types";
import { type Context, type Disposer, isRecord, type JsonObject, messageOf } from "tenon";
import { isLoopback } from "../../../lib/hosts/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { clip, frame } from "../../../lib/text/mod.ts";
import { Connection } from "./_connection.ts";
import { explain } from "./_errors.ts";
import type { Host } from "./_link.ts";
import { type Listed, usableTools } from "./_listing.ts";
import type { Offer } from "./_offer.ts";
import { promptCommand } from "./_prompts.ts";
import { Requests } from "./_requests.ts";
import { callResourceTool, LIST, READ, RESOURCE_TOOLS } from "./_resources.ts";
import { type McpValue, render, valueOf, valueSchema } from "./_result.ts";
import type { McpServer } from "./mod.ts";

export interface Surroundings extends Pick<Host, "spawn" | "howToSignIn"> {
  /** Where the agents that can see it work. */
  folders(): readonly string[];
  /** Whether there are so many MCP tools in sight that requests only name them. */
  isCrowded(): boolean;
}

/** It connects when asked to. All that it registers are effects of `ctx`. */
export class Mounted {
  readonly name: string;
  readonly connection: Connection;
  /** The names that its tools and its prompts are registered under. */
  tools: readonly string[] = [];
  prompts: readonly string[] = [];
  /** The tool that reads its resources, if it has any. */
  reader?: string;
  resources: readonly Record<string, unknown>[] = [];
  #ctx: Context<["app", "tools"]>;
  #around: Surroundings;
  #requests: Requests;
  #warned = new Set<string>();
  #signature = "";
  #disposers: Disposer[] = [];

  constructor(ctx: Context<["app", "tools"]>, server: McpServer, around: Surroundings) {
    this.name = server.name;
    this.#ctx = ctx;
    this.#around = around;
    const host: Host = {
      ...around,
      ctx,
      warn: (message) => ctx.warn(message),
      elicit: (request, withdrawn) => this.#requests.elicit(request, withdrawn),
      roots: (server) => rootsFor(ctx, server, around.folders()),
    };
    this.connection = new Connection(host, server, (offer) => this.#take(offer));
    this.#requests = new Requests(ctx, this.connection);

    ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
      systemPrompt.section({
        name: `mcp/${server.name}`,
        order: 195,
        text: (agent) => {
          const { instructions } = this.connection;
          if (!instructions || !this.tools.some((name) => ctx.tools.get(name, agent))) return undefined;
          return frame("mcp-instructions", clip(instructions, 2000), { server: server.name });
        },
      });
    });
    ctx.effect(() => () => this.connection.stop());
  }

  async #take({ tools, prompts, resources, hasResources, failures }: Offer): Promise<void> {
    for (const [method, error] of failures) this.#warn(`${method} failed: ${explain(this.#ctx, error)}.`);
    const isTaken = (name: string) => tools.some((tool) => isRecord(tool) && tool.name === name);
    const added = hasResources && !isTaken(LIST) && !isTaken(READ) ? RESOURCE_TOOLS : [];
    const listed = await usableTools(this.connection.server, [...tools, ...added], (problem) => this.#warn(problem));
    this.resources = resources.filter(isRecord).filter(({ uri }) => typeof uri === "string");
    const signature = JSON.stringify([listed, prompts]);
    if (signature === this.#signature) return;

    // Nothing is awaited from here on, so nobody sees half a set.
    this.#signature = signature;
    for (const dispose of this.#disposers.splice(0)) dispose();
    const isAdded = ({ rawName }: Listed) => added.some(({ name }) => name === rawName);
    this.tools = this.#registerEach(listed, (tool) => [tool.name, this.#registerTool(tool, isAdded(tool))]);
    this.reader = listed.find((tool) => isAdded(tool) && tool.rawName === READ)?.name;
    const commands = this.#ctx.get("commands");
    this.prompts = this.#registerEach(commands ? prompts : [], (entry) => {
      const command = promptCommand(this.#ctx, this.name, entry, this.#requests);
      return [command.name, commands!.register(command)];
    });
  }

  #registerEach<T>(entries: readonly T[], register: (entry: T) => [name: string, Disposer]): string[] {
    return entries.flatMap((entry) => {
      try {
        const [name, dispose] = register(entry);
        this.#disposers.push(dispose);
        return [name];
      } catch (error) {
        this.#warn(messageOf(error));
        return [];
      }
    });
  }

  #registerTool(
    { name, rawName, description, parameters, output, readOnly }: Listed,
    isForResources: boolean,
  ): Disposer {
    const { isCrowded } = this.#around;
    return this.#ctx.tools.register<JsonObject, McpValue>({
      name,
      description,
      parameters,
      readOnly,
      get deferred() {
        return isForResources || isCrowded();
      },
      execute: async (args, exec) => {
        const result = isForResources
          ? await callResourceTool(this.#requests, rawName, args, exec)
          : await this.#requests.send("tools/call", { name: rawName, arguments: args }, exec);
        return await valueOf(this.#ctx, result, exec);
      },
      output: { schema: valueSchema(output), render: (_, value) => render(value) },
    });
  }

  #warn(problem: string): void {
    if (!this.#warned.has(problem) && !this.connection.stopped) this.#ctx.warn(`MCP server "${this.name}": ${problem}`);
    this.#warned.add(problem);
  }
}

async function rootsFor(
  ctx: Context<["app"]>,
  server: McpServer,
  folders: readonly string[],
): Promise<Root[] | undefined> {
  if (!(server.roots ?? await needsRoots(ctx, server))) return undefined;
  return folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: folder.split("/").at(-1) }));
}

/** Servers of files take roots in place of the folders that end their command line, which may have been narrower. */
async function needsRoots(ctx: Context<["app"]>, server: McpServer): Promise<boolean> {
  if (ctx.get("subprocess")?.remote) return false;
  if (server.transport !== "stdio") return isLoopback(URL.parse(server.url)?.host ?? "");
  const last = server.args?.at(-1);
  const named = last && await ctx.get("fs")?.stat(locate(server.cwd ?? ctx.app.cwd, last)).catch(() => undefined);
  return !named || named.type !== "directory";
}
