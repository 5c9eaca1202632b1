/** Gives the model the instruction files that apply where it works, and tells it when they change. */
import type { Context } from "tenon";
import * as z from "zod";
import { byteLength, frame, head } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import { projection, type Session } from "../../core/sessions/mod.ts";
import type {} from "../../core/tokens/mod.ts";
import { chainTo, InstructionFiles } from "./_instruction_files.ts";
import { mentionsIn } from "./_mentions.ts";
import { type Instructions, Reader } from "./_reader.ts";

export const name = "context/instructions";
export const inject = ["app", "fs", "sandboxPolicy"] as const;
export const Config = z.object({
  files: z.array(z.string().min(1)).default(["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"])
    .describe("The names to look for in each folder, in order"),
  maxBytes: z.int().positive().default(65_536).describe("The most to inject at once; the broadest files go first"),
  userHome: z.union([z.string(), z.literal(false)]).default("~").describe(
    "Where other agents keep your own instructions and rules; false to read none",
  ),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const tracked = new WeakMap<Agent, InstructionFiles>();
  const warned = new Set<string>();

  function warnOnce(problem: string): void {
    if (!warned.has(problem)) ctx.warn(problem);
    warned.add(problem);
  }

  async function open(agent: Agent | undefined, warn: (problem: string) => void): Promise<[Reader, InstructionFiles]> {
    const chain = await chainTo(ctx.fs, agent?.cwd ?? ctx.fs.cwd);
    const reader = new Reader(ctx, agent, chain[0], warn);
    return [reader, new InstructionFiles(reader, chain, { ...config, home: ctx.app.home })];
  }

  /** The message that brings the model up to date, if it is not. */
  async function update(agent: Agent, fresh: boolean, entering: readonly Message[] = []): Promise<Message | undefined> {
    if (!tracked.has(agent)) tracked.set(agent, (await open(agent, warnOnce))[1]);
    const told = shownIn(agent.session);
    const named = entering.flatMap(mentionsIn).map(({ trimmed }) => trimmed);
    const current = await tracked.get(agent)!.list(fresh, [...told.keys()], named);
    const changed = current.filter(({ path, digest }) => told.get(path) !== digest);
    const removed = [...told.keys()].filter((path) => !current.some((file) => file.path === path));
    if (changed.length + removed.length === 0) return undefined;

    // A byte for each token that the prompt and the tools leave is about a quarter of that room.
    const { contextWindow = Infinity, breakdown } = ctx.get("tokenMeter")?.measure(agent.session, agent.config) ?? {};
    const room = Math.max(500, contextWindow - (breakdown ? breakdown.system + breakdown.tools : 0));
    const text = [
      ...changed.length
        ? ["Follow these instructions. Where they differ, a deeper folder's win, and the user's above all."]
        : [],
      ...render(changed, Math.min(config.maxBytes, room), told, warnOnce),
      ...removed.map((path) => `The instructions in ${JSON.stringify(path)} no longer apply.`),
    ];
    const digests = [...changed.map(({ path, digest }) => [path, digest]), ...removed.map((path) => [path, null])];
    return pluginMessage(name, text.join("\n"), { digests: Object.fromEntries(digests) });
  }

  ctx.on("fs/observed", ({ agent, path, content }) => content && tracked.get(agent)?.touch(path));

  ctx.on("agent/pre-step", async ({ agent, step }, next) => {
    const entry = await next();
    if (entry.kind === "reject" || (step === 1 && entry.messages.length === 0)) return entry;
    const message = await update(agent, step === 1, entry.messages);
    return message ? { kind: "enter", messages: [message, ...entry.messages] } : entry;
  });

  // A retry after an overflow has no pre-step, and compaction may just have taken the instructions away.
  ctx.on("agent/request-error", async ({ agent, signal }, next) => {
    const decision = await next();
    const message = decision && await update(agent, false);
    if (message && !signal.aborted) agent.session.append("user/message", message);
    return decision;
  }, { prepend: true });

  ctx.on("doctor/check", async (checkup) => {
    const { check } = await import("./_check.ts");
    await check(ctx, ...await open(undefined, () => {}), config, checkup);
  });
}

/** By path: the digest that the model was last told of, and in which event. */
const toldOf = projection(() => new Map<string, { digest: string; seq: number }>(), (told, { type, seq, data }) => {
  if (type !== "user/message" || data.source.kind !== "plugin" || data.source.plugin !== name) return told;
  for (const [path, digest] of Object.entries(data.source.data?.digests ?? {})) {
    if (typeof digest === "string") told.set(path, { digest, seq });
    else told.delete(path);
  }
  return told;
});

/** The digests of the files that the model can still see. */
function shownIn(session: Session): Map<string, string> {
  const shown = [...toldOf(session)].filter(([, { seq }]) => session.isOnSurface(seq));
  return new Map(shown.map(([path, { digest }]) => [path, digest]));
}

function render(
  files: readonly Instructions[],
  room: number,
  told: ReadonlyMap<string, string>,
  warn: (problem: string) => void,
): string[] {
  const leftOut: string[] = [];
  const frames = files.toReversed().flatMap(({ path, text }) => {
    const kept = head(text, room);
    room = kept === text ? room - byteLength(text) : 0;
    if (kept !== text) leftOut.push(path);
    return kept ? [frame("instructions", kept, { path, ...told.has(path) && { replaces: "its earlier text" } })] : [];
  }).reverse();
  if (leftOut.length === 0) return frames;
  const others = leftOut.length > 1 ? ` and ${leftOut.length - 1} more were` : " was";
  warn(`${leftOut[0]}${others} cut short or left out: there are more instructions than fit. See tenon doctor.`);
  const quoted = leftOut.map((path) => JSON.stringify(path)).join(", ");
  return [...frames, `[There was no room for all of ${quoted}; read it if it matters.]`];
}
