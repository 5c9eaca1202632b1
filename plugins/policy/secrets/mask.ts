/** Knows the secrets of this process and of the folders that it works in, and provides `ctx.secrets`. */
import type { Context } from "tenon";
import * as z from "zod";
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type {} from "../../core/prompt/mod.ts";
import { guardCalls, refreshAroundCalls } from "./_calls.ts";
import { maskData } from "./_data.ts";
import { isEnvFile } from "./_env_file.ts";
import { Known } from "./_known.ts";
import { type Span, TextMasker } from "./_masker.ts";
import { isKeyFile } from "./_private_keys.ts";
import { findShapes, SHAPE_NAMES } from "./_shapes.ts";
import { assignmentTo, looksRandom } from "./_variables.ts";
import { EnvFiles } from "./_workspace.ts";
import { PLACEHOLDER, type Secrets } from "./mod.ts";

export const name = "secrets/mask";
// Nothing else, so that no other row's reload leaves the log unmasked for a moment.
export const inject = ["app"] as const;

const Names = z.array(z.string().regex(/^[\w.*-]+$/, "must be a variable's name, in which * stands for any text"))
  .default([]);
export const Config = z.strictObject({
  hide: Names.describe("More variables whose values are secret, such as SMTP_LOGIN or ACME_*"),
  reveal: Names.describe("Names that are never masked, as a placeholder gives them"),
});

/** No secret, with what leads up to it, is shorter. */
const SHORTEST_TEXT = 5;
const PROMPT = "[secret NAME] stands for a value that is hidden from you. Files, commands and programs have the " +
  "real one. Keep it as it is when you change its file; it works nowhere else.";

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const isRevealed = matcher(config.reveal);
  const known = new Known({ isHidden: matcher(config.hide), isRevealed });
  for (const shape of SHAPE_NAMES) known.names.add(shape);
  // Under a list of Deno's own, asking for all of them would prompt. Tenon's keys then come through `add`.
  const { state, partial } = Deno.permissions.querySync({ name: "env" });
  const environment = state === "granted" && !partial ? Deno.env.toObject() : {};
  for (const [name, value] of Object.entries(environment)) known.addVariable(name, value.trim());

  function spansIn(text: string): Span[] {
    const shapes = findShapes(text).filter(({ name }) => !isRevealed(name));
    for (const { name } of shapes) known.names.add(name);
    return known.find(text).concat(shapes);
  }

  function maskText(text: string): string {
    const spans = text.length < SHORTEST_TEXT ? [] : spansIn(text);
    return spans.length ? new TextMasker(() => spans).mask(text) : text;
  }

  const files = new EnvFiles(
    ctx,
    (path, content) =>
      isKeyFile(path) && !isEnvFile(path) ? known.addKeyFile(content) : known.addEnvFile(path, content),
  );
  const secrets: Secrets = {
    add: (name, value) => known.add(name, { value, before: assignmentTo(name) }),
    scan: (folder) => files.refresh(folder, true),
    mask: <T>(data: T, { everything = false } = {}) => maskData(data, maskText, everything) as T,
    masker: ({ filler } = {}) => new TextMasker(spansIn, filler),
    placeholdersIn: (text) =>
      [...text.matchAll(PLACEHOLDER)].filter(([, name]) => known.names.has(name) && !isRevealed(name))
        .map(([placeholder]) => placeholder),
  };
  ctx.provide("secrets", secrets);

  // A machine that cannot be reached is for the first tool call to report.
  const look = (agent: Agent, deep: boolean) => files.refresh(agent.cwd, deep).catch(() => {});
  ctx.on("agent/setup", ({ agent }) => look(agent, false));
  ctx.on("agent/pre-step", async ({ agent, messages }, next) => {
    const typed = messages.filter(({ source }) => source.kind === "user").map(({ content }) => textOf(content));
    // A request waits for a search of the subfolders only if the person may have pasted a key.
    if (typed.length) await look(agent, typed.some(looksRandom));
    return next();
  });
  ctx.on("session/event", ({ session, event }) => {
    if (event.type !== "user/message" || event.data.source.kind !== "user" || session.header.origin) return;
    const [placeholder] = event.surfaceOp === "append" ? secrets.placeholdersIn(textOf(event.data.content)) : [];
    if (!placeholder) return;
    ctx.warn(
      `The model gets ${placeholder} in your message, not the value. If a file needs it, put it there yourself.`,
    );
  });

  ctx.inject(["tools"], (ctx) => guardCalls(ctx, secrets));
  ctx.inject(["fs", "sandboxPolicy", "tools"], (ctx) => refreshAroundCalls(ctx, files));
  ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
    // Settled once for each agent, since a change would cost the provider's whole prompt cache.
    const isTold = new WeakMap<Agent, boolean>();
    const text = (agent: Agent) => isTold.getOrInsert(agent, known.hasFiles) ? PROMPT : undefined;
    systemPrompt.section({ name: "secrets", order: 150, text });
  });
}

function matcher(patterns: string[]): (name: string) => boolean {
  return (name) => patterns.some((pattern) => matchesWildcard(pattern, name));
}
