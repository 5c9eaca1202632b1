/** A server's resources: two tools beside its own, and `@SERVER:URI` in a person's message. */
import { type Context, isRecord, type JsonObject } from "tenon";
import { frame } from "../../../lib/text/mod.ts";
import { type FileCandidate, mentionOf, mentionsIn } from "../../context/context/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import type { Caller, Requests } from "./_requests.ts";
import type { Mounted } from "./_server.ts";

export const LIST = "list_mcp_resources";
export const READ = "read_mcp_resource";
const MAX_MENTIONS = 20;
const MAX_COMPLETIONS = 20;

const text = { type: "string" };
const listOf = (key: string) => ({
  type: "array",
  items: { type: "object", properties: { [key]: text, name: text, description: text, mimeType: text } },
});

/** As a server would list them, so that its filter, rules about it and hooks cover these like the rest. */
export const RESOURCE_TOOLS = [{
  name: LIST,
  description: "List this server's resources, and the URI templates of further ones.",
  inputSchema: { properties: { cursor: { ...text, description: "The nextCursor of the page before" } } },
  outputSchema: {
    type: "object",
    properties: { resources: listOf("uri"), resourceTemplates: listOf("uriTemplate"), nextCursor: text },
  },
  annotations: { readOnlyHint: true },
}, {
  name: READ,
  description: "Read one of this server's resources.",
  inputSchema: { properties: { uri: text }, required: ["uri"] },
  annotations: { readOnlyHint: true },
}];

/** Answers a call of one of them as a server would. */
export async function callResourceTool(
  requests: Requests,
  name: string,
  args: JsonObject,
  caller: Caller,
): Promise<Record<string, unknown>> {
  if (name === READ) {
    const { contents } = await requests.send("resources/read", args, caller);
    return { content: [contents].flat().filter(isRecord).map((resource) => ({ ...resource, type: "resource" })) };
  }
  const { resources = [], nextCursor } = await requests.send("resources/list", args, caller);
  // Templates are optional, and come with the first page.
  const templates = args.cursor
    ? undefined
    : await requests.send("resources/templates/list", {}, caller).catch(() => {});
  const page = { resources, resourceTemplates: templates?.resourceTemplates ?? [], nextCursor };
  return { structuredContent: JSON.parse(JSON.stringify(page, (_, value) => value ?? undefined)) };
}

/** `messages`, with the resources of `group` that they mention put before them. */
export async function withMentioned(
  ctx: Context<["tools"]>,
  group: readonly Mounted[],
  messages: readonly Message[],
  { agent, signal }: Required<Caller>,
): Promise<readonly Message[]> {
  const mentions = messages.flatMap(mentionsIn);
  const found = group.flatMap((mounted) => {
    const prefix = `${mounted.name}:`;
    return mentions.filter(({ trimmed }) => trimmed.startsWith(prefix) && trimmed !== prefix).map(
      ({ readings, trimmed }) => {
        // A URI may end in what would otherwise be the sentence's punctuation.
        const listed = readings.find((reading) => urisOf(mounted).includes(reading.slice(prefix.length)));
        return { mounted, uri: (listed ?? trimmed).slice(prefix.length) };
      },
    );
  });
  if (found.length === 0) return messages;
  if (found.length > MAX_MENTIONS) ctx.warn(`Only the first ${MAX_MENTIONS} of the mentioned resources were attached.`);
  const shown: Message[] = [];
  for (const { mounted, uri } of found.slice(0, MAX_MENTIONS)) {
    shown.push(...await show(ctx, mounted, uri, agent, signal));
  }
  return messages.toSpliced(messages.findIndex(({ source }) => source.kind === "user"), 0, ...shown);
}

/** A real call, so that whatever would stop or rewrite the model's own does the same here. */
async function show(
  ctx: Context<["tools"]>,
  { name: server, reader }: Mounted,
  uri: string,
  agent: Agent,
  signal: AbortSignal,
): Promise<Message[]> {
  const result = reader
    ? await ctx.tools.execute(reader, { uri }, { agent, signal, direct: true, byUser: true })
    : undefined;
  const problem = result ? result.error?.message : `the MCP server "${server}" offers no resources.`;
  if (problem && !signal.aborted) ctx.warn(`@${server}:${uri} was not attached: ${problem}`);
  if (!result) return [];
  const text = frame("mcp-resource", textOf(result.content), { server, uri });
  const images = result.content.filter((block) => block.type === "image");
  const path = `${server}:${uri}`;
  return [pluginMessage("mcp/resource", [{ type: "text", text }, ...images], { path }), ...result.additionalContexts];
}

/** The resources that `query` may be the start of: some of every server whose name it begins, or those of one. */
export function completions(group: readonly Mounted[], query: string): FileCandidate[] {
  const lower = query.toLowerCase();
  return group.filter(({ reader }) => reader).flatMap((mounted) => {
    const prefix = `${mounted.name}:`.toLowerCase();
    if (!prefix.startsWith(lower) && !lower.startsWith(prefix)) return [];
    const rest = lower.slice(prefix.length);
    return mounted.resources
      .filter(({ uri, name }) => `${uri} ${name}`.toLowerCase().includes(rest))
      .slice(0, MAX_COMPLETIONS)
      .map(({ uri }) => ({ path: `${mounted.name}:${uri}`, mention: mentionOf(`${mounted.name}:${uri}`) }));
  });
}

function urisOf({ resources }: Mounted): unknown[] {
  return resources.map(({ uri }) => uri);
}
