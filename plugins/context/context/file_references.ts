/** `@path` in a person's message shows the model that file. */
import type { Context } from "tenon";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import { within } from "../../policy/sandbox/mod.ts";
import { type Mention, mentionsIn, mentionsInText, SESSION_PREFIX } from "./_mentions.ts";
import type {} from "./mod.ts";

export const name = "context/file_references";
export const inject = ["fs", "tools"] as const;

const MAX_FILES = 20;
/** A pasted diff or log can hold any number of words that start with `@`. */
const MAX_LOOK_UPS = 500;

export function apply(ctx: Context<typeof inject>): void {
  ctx.provide("fileReferences", {
    attach: (agent, text, { roots, signal }) => attach(agent, mentionsInText(text), signal, roots),
    list(agent, query, signal) {
      const files = async () => (await import("./_completion.ts")).complete(ctx, agent, query, signal);
      return agent.ctx.waterfall("context/completions", { agent, query }, files);
    },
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
    const data = result.error ? { path, failed: true } : { path };
    return [pluginMessage(name, [{ type: "text", text }, ...images], data), ...result.additionalContexts];
  }

  async function attach(
    agent: Agent,
    mentions: readonly Mention[],
    signal: AbortSignal,
    roots?: readonly string[],
  ): Promise<Message[]> {
    const ofFiles = mentions.filter(({ trimmed }) => !trimmed.startsWith(SESSION_PREFIX));
    const located = await Promise.all(ofFiles.slice(0, MAX_LOOK_UPS).map((mention) => locate(agent, mention)));
    const found = [...new Map(located.filter((place) => place !== undefined))];
    if (found.length > MAX_FILES) ctx.warn(`Only the first ${MAX_FILES} of the mentioned files were attached.`);
    if (!roots) await reportMissing(agent, ofFiles.filter((_, at) => at < located.length && !located[at]));
    const shown: Message[] = [];
    for (const [path, isFolder] of found.slice(0, MAX_FILES)) {
      if (!roots || await liesIn(roots, agent, path)) shown.push(...await show(agent, path, isFolder, signal));
      else ctx.warn(`@${path} was not attached: a project's or plugin's file cannot bring in one from outside it.`);
    }
    return shown;
  }

  async function reportMissing(agent: Agent, mentions: readonly Mention[]): Promise<void> {
    const missing: string[] = [];
    for (const { trimmed } of mentions.slice(0, MAX_FILES)) {
      if (await looksLikeFile(agent, trimmed).catch(() => false)) missing.push(`@${trimmed}`);
    }
    if (missing.length) ctx.warn(`Not attached, as there is no such file: ${missing.join(", ")}`);
  }

  /** Unlike a person, a package or a decorator, it starts with a folder that is here, or ends as a file here does. */
  async function looksLikeFile({ cwd }: Agent, path: string): Promise<boolean> {
    const [, folder, ending] = path.match(/^([^/]*\/)[^/]|^[^/]+(\.\w+)$/) ?? [];
    if (folder) return (await ctx.fs.stat(await ctx.fs.resolve(folder, cwd)))?.type === "directory";
    return ending !== undefined && (await ctx.fs.listDir(cwd)).some(({ name }) => name.endsWith(ending));
  }

  async function liesIn(roots: readonly string[], { cwd }: Agent, path: string): Promise<boolean> {
    const [real, ...folders] = await Promise.all([path, ...roots].map((each) => ctx.fs.resolve(each, cwd)));
    return folders.some((folder) => within(folder, real));
  }

  ctx.on("agent/pre-step", async ({ agent, signal }, next) => {
    const entry = await next();
    if (entry.kind === "reject") return entry;
    const mentions = entry.messages.flatMap(mentionsIn);
    if (mentions.length === 0) return entry;
    const at = entry.messages.findIndex(({ source }) => source.kind === "user");
    return { kind: "enter", messages: entry.messages.toSpliced(at, 0, ...await attach(agent, mentions, signal)) };
  });
}
