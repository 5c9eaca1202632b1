/** `@path` in a person's message shows the model that file. */
import type { Context } from "tenon";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import { type Mention, mentionsIn, SESSION_PREFIX } from "./_mentions.ts";
import type {} from "./mod.ts";

export const name = "context/file_references";
export const inject = ["fs", "tools"] as const;

const MAX_FILES = 20;
/** A pasted diff or log can hold any number of words that start with `@`. */
const MAX_LOOK_UPS = 500;

export function apply(ctx: Context<typeof inject>): void {
  ctx.provide("fileReferences", {
    list: async (agent, query, signal) => (await import("./_completion.ts")).complete(ctx, agent, query, signal),
  });

  async function locate(agent: Agent, { readings }: Mention): Promise<[string, boolean] | undefined> {
    for (const path of readings.filter((path) => /[^./]/.test(path))) {
      const info = await ctx.fs.resolve(path, agent.cwd).then(ctx.fs.stat).catch(() => undefined);
      if (info) return [path, info.type === "directory"];
    }
  }

  /** A real call, so that whatever would stop or rewrite the model's own does the same here. */
  async function show(agent: Agent, path: string, isFolder: boolean, signal: AbortSignal): Promise<Message[]> {
    const isImage = /\.(png|jpe?g|webp|gif|pdf)$/i.test(path) && ctx.tools.get("read_image", agent);
    const [tool, args] = isFolder
      ? ["glob", { pattern: "**/*", path }]
      : [isImage ? "read_image" : "read", { file_path: path }];
    const result = await ctx.tools.execute(tool, args, { agent, signal, direct: true, byUser: true });
    if (result.error && !signal.aborted) ctx.warn(`@${path} was not attached: ${result.error.message}`);
    const text = frame(isFolder ? "folder" : "file", textOf(result.content), { path });
    const images = result.content.filter((block) => block.type === "image");
    return [pluginMessage(name, [{ type: "text", text }, ...images], { path }), ...result.additionalContexts];
  }

  ctx.on("agent/pre-step", async ({ agent, signal }, next) => {
    const entry = await next();
    if (entry.kind === "reject") return entry;
    const mentions = entry.messages.flatMap(mentionsIn).filter(({ trimmed }) => !trimmed.startsWith(SESSION_PREFIX));
    if (mentions.length === 0) return entry;
    const located = await Promise.all(mentions.slice(0, MAX_LOOK_UPS).map((mention) => locate(agent, mention)));
    const found = [...new Map(located.filter((place) => place !== undefined))];
    if (found.length > MAX_FILES) ctx.warn(`Only the first ${MAX_FILES} of the mentioned files were attached.`);
    const shown: Message[] = [];
    for (const [path, isFolder] of found.slice(0, MAX_FILES)) shown.push(...await show(agent, path, isFolder, signal));
    const at = entry.messages.findIndex(({ source }) => source.kind === "user");
    return { kind: "enter", messages: entry.messages.toSpliced(at, 0, ...shown) };
  });
}
