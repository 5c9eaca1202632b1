import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { type Agent, workingFolder } from "../../core/agents/mod.ts";
import { LASTING } from "../../core/approval/mod.ts";
import { commandIn, conversation, type Input, SHELL, shell } from "../../core/conversation/mod.ts";
import { LISTING_MS, parseModel } from "../../core/llm/mod.ts";
import type { Rewound } from "../../execution/checkpoints/mod.ts";
import type { SearchHit } from "../../history/sessions/mod.ts";
import { SANDBOX_MODES } from "../../policy/sandbox/mod.ts";
import { method, need } from "./_api.ts";
import { readDefaults } from "./_defaults.ts";
import type { Feed } from "./_feed.ts";
import { isLoopback } from "./_gate.ts";

const About = z.object({ id: z.string() });
const Choices = z.object({
  cwd: z.string(),
  preset: z.string(),
  model: z.string(),
  effort: z.string(),
  permission: z.enum(SANDBOX_MODES),
}).partial();
const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("image"), data: z.string() }),
]);
/** `images` are the ids that `attach` gave, and go before the blocks. */
const Written = About.extend({
  blocks: z.array(Block),
  images: z.array(z.string()).default([]),
  timeZone: z.string().optional(),
});
const Answer = z.object({ id: z.string(), selected: z.array(z.string()), custom: z.string().optional() });

/** What a person picks before a session begins. */
export type Choices = z.infer<typeof Choices>;

export function sessionMethods(ctx: Context<["app"]>, feed: Feed) {
  const zones = new WeakMap<Agent, string | undefined>();
  ctx.on("context/time-zone", ({ agent }, next) => zones.get(agent) ?? next());

  const rewinds = new WeakMap<Agent, Rewound>();
  ctx.on("checkpoints/rewound", (rewound) => Boolean(rewinds.set(rewound.agent, rewound)));

  const open = (id: string) => conversation(ctx).open({ resume: id });

  async function create({ cwd, preset, model, effort, permission }: Choices): Promise<string> {
    const id = crypto.randomUUID();
    const config = { ...model && parseModel(model), reasoningEffort: effort || undefined };
    const setup = (agent: Agent) => {
      // So that the choice outlasts a restart that comes before the first request.
      if (model) agent.session.append("request/selected", agent.config);
      return permit(agent, permission);
    };
    feed.starting.add(id);
    await conversation(ctx).open({ id, cwd, agentPreset: preset || undefined, config, setup })
      .finally(() => feed.starting.delete(id));
    return id;
  }

  async function permit(agent: Agent, permission?: string): Promise<void> {
    if (!permission) return;
    const command = need(ctx, "commands").find("permission", agent);
    if (!command) throw new TenonError("NO_SERVICE", "Cannot set a permission: the sandbox is switched off.");
    await command.execute({ agent, input: permission, signal: new AbortController().signal });
  }

  /** Opens the conversation that a rewind leads to, with the permission that is in force and not the one of that time. */
  async function follow(agent: Agent, { open }: Rewound): Promise<Agent> {
    if (!open) return agent;
    const copy = await listing(conversation(ctx).open(open));
    const [now, then] = [agent, copy].map(({ session }) => session.latest("sandbox/mode")?.data.mode);
    if (now !== then) await permit(copy, now);
    const planMode = ctx.get("planMode");
    if (planMode?.get(agent)) planMode.set(copy, true);
    return copy;
  }

  /** `!ls` is `/shell ls`. */
  function longForm(agent: Agent, line: string): string {
    const command = commandIn(line);
    if (command === undefined) return line;
    if (ctx.get("commands")?.find(SHELL, agent)?.execute === shell.execute) return `/${SHELL} ${command}`;
    throw new TenonError("USAGE", `! stands for /${SHELL}, and another command has that name. Rename that one.`);
  }

  async function inputOf({ blocks, images }: z.infer<typeof Written>): Promise<Input> {
    const stored = await Promise.all(images.map((id) => need(ctx, "attachments").readImage({ id })));
    return [...stored.map(({ data }) => ({ type: "image", data: data.toBase64() } as const)), ...blocks];
  }

  /** A new session sends no event until something happens in it. */
  const listing = <T>(work: Promise<T>) => work.finally(() => feed.changed("sessions"));

  return {
    host: method(z.object({}), async () => {
      const llm = need(ctx, "llm");
      const config = need(ctx, "agents").defaultConfig();
      const defaults: Choices = {
        cwd: workingFolder(ctx),
        model: `${config.provider}/${config.model}`,
        effort: config.reasoningEffort,
        ...await readDefaults(ctx),
      };
      const { apiKeyEnv: keyName, baseUrl = "" } = llm.endpoint(parseModel(defaults.model!).provider) ?? {};
      const hasKey = !keyName || (await ctx.get("credentials")?.describe(keyName))?.configured;
      const isLocalModel = isLoopback(URL.parse(baseUrl)?.hostname ?? "");
      return {
        version: ctx.app.version,
        defaults,
        ready: await llm.readyProviders(),
        presets: await ctx.get("agentPresets")?.list() ?? [],
        permission: ctx.get("sandboxPolicy")?.resolve({}).mode,
        missingKey: hasKey || isLocalModel ? undefined : keyName,
      };
    }),
    /** Those of the providers that are ready, and of the default one. It asks their servers. */
    models: method(z.object({}), async () => {
      const llm = need(ctx, "llm");
      const { provider } = need(ctx, "agents").defaultConfig();
      const offers = await llm.offers(AbortSignal.timeout(LISTING_MS));
      const isMissing = llm.providers().includes(provider) && !offers.some((offer) => offer.provider === provider);
      return [...isMissing ? [{ provider, models: llm.listModels(provider) }] : [], ...offers].flatMap((
        { provider, models },
      ) => models.map(({ id }) => ({ ...llm.resolveModel(provider, id), id: `${provider}/${id}` })));
    }),
    folders: method(z.object({ path: z.string() }), async ({ path }) => {
      const entries = await need(ctx, "fs").listDir(path);
      return entries.filter(({ type, name }) => type === "directory" && name[0] !== ".").map(({ name }) => name);
    }),

    list: method(z.object({}), () => need(ctx, "sessionQuery").listSessions()),
    /** The first `count` sessions that match. */
    search: method(z.object({ phrase: z.string(), count: z.int().default(100) }), async ({ phrase, count }) => {
      const found = { hits: [] as SearchHit[], more: true };
      while (found.more && found.hits.length < count) {
        const options = { offset: found.hits.length, limit: count - found.hits.length };
        const { hits, more } = await need(ctx, "sessionQuery").searchSessions(phrase, options);
        found.hits.push(...hits);
        found.more = more;
      }
      return found;
    }),
    create: method(Choices, create),
    fork: method(About.extend({ through: z.int().optional() }), async (fork) => {
      const { events } = await need(ctx, "sessions").read(fork.id);
      // A turn that is still running stays behind.
      const edge = events.findLast(({ type }) => type === "turn/start" || type === "turn/end");
      fork.through ??= edge?.type === "turn/start" ? edge.seq - 1 : undefined;
      return (await listing(conversation(ctx).open({ fork }))).id;
    }),
    rename: method(
      About.extend({ title: z.string() }),
      ({ id, title }) => need(ctx, "sessionQuery").rename(id, title).then(() => feed.reread(id)),
    ),
    archive: method(About.extend({ archived: z.boolean() }), async ({ id, archived }) => {
      await need(ctx, "sessionQuery").archive(id, archived);
      if (archived) await ctx.get("agents")?.get(id)?.dispose();
      await feed.reread(id);
    }),
    close: method(About, ({ id }) => ctx.get("agents")?.get(id)?.dispose()),
    export: method(About, async ({ id }) => new Response(await need(ctx, "sessionQuery").export(id))),

    /** Stores an image, so that a draft need hold only its id. */
    attach: method(
      z.object({ data: z.string() }),
      async ({ data }) => (await need(ctx, "attachments").saveImage({ data: Uint8Array.fromBase64(data) })).id,
    ),
    prompt: method(Written.extend({ steer: z.boolean().optional() }), async (written) => {
      const agent = await open(written.id);
      zones.set(agent, written.timeZone);
      if (agent.session.latest("session/archived")?.data.archived) {
        await need(ctx, "sessionQuery").archive(agent.id, false);
      }
      await conversation(ctx).submit(agent, await inputOf(written), { steer: written.steer });
    }),
    /** Sends a message in place of the one that began `turn`. That happens in a copy, whose id this gives. */
    resend: method(Written.extend({ turn: z.int(), files: z.boolean() }), async (written) => {
      const [agent, input] = [await open(written.id), await inputOf(written)];
      const rewound = await need(ctx, "checkpoints").rewind(
        agent,
        written.turn,
        written.files ? "both" : "conversation",
      );
      if (rewound.left.length) ctx.warn(rewound.text);
      const copy = await follow(agent, rewound);
      zones.set(copy, written.timeZone);
      await conversation(ctx).submit(copy, input);
      return copy.id;
    }),
    /** Null if the line is for the model. After a rewind, `next` is the session to show and the message to offer. */
    command: method(About.extend({ line: z.string() }), async ({ id, line }) => {
      const agent = await open(id);
      const result = await conversation(ctx).command(agent, longForm(agent, line));
      const rewound = rewinds.get(agent);
      rewinds.delete(agent);
      if (!result) return null;
      return { ...result, next: rewound && { id: (await follow(agent, rewound)).id, message: rewound.message } };
    }),
    /** What was queued stays queued, so that nothing typed is lost. */
    stop: method(About, ({ id }) => {
      const agent = ctx.get("agents")?.get(id);
      if (agent) conversation(ctx).stop(agent, { keepInbox: true });
    }),
    /** Takes a message out of the queue, for good or to be sent now. False if its turn has come already. */
    unqueue: method(About.extend({ messageId: z.string(), steer: z.boolean() }), async ({ id, messageId, steer }) => {
      const agent = await open(id);
      const message = Object.values(agent.inbox).flat().find((each) => each.id === messageId);
      if (!message || !agent.discard(messageId)) return false;
      if (steer) agent.steer(message);
      return true;
    }),
    approve: method(
      z.object({
        askId: z.string(),
        outcome: z.enum(["allowed-once", ...LASTING, "rejected"]),
        reason: z.string().optional(),
      }),
      ({ askId, ...answer }) => feed.asks.answer(askId, "approval", answer),
    ),
    answer: method(
      z.object({ askId: z.string(), answers: z.array(Answer) }),
      ({ askId, answers }) => feed.asks.answer(askId, "questions", answers),
    ),
    kill: method(
      About.extend({ jobId: z.string() }),
      async ({ id, jobId }) => await need(ctx, "jobs").stop(await open(id), jobId),
    ),
    jobOutput: method(About.extend({ jobId: z.string() }), ({ id, jobId }) => {
      const agent = ctx.get("agents")?.get(id);
      return agent ? need(ctx, "jobs").tail(agent, jobId) : "";
    }),
    /** Its parent's turn goes on, and reads why. */
    stopSubagent: method(About, ({ id }) => {
      ctx.get("agents")?.get(id)?.cancel({ kind: "user", message: "The user stopped it." });
    }),
    seen: method(z.object({ warnings: z.array(z.string()) }), ({ warnings }) => feed.warnings.seen(warnings)),
    dismiss: method(z.object({ warning: z.string() }), ({ warning }) => feed.warnings.dismiss(warning)),

    cost: method(About, async ({ id }) => (await ctx.get("costs")?.of(await need(ctx, "sessions").read(id)))?.text),
    commands: method(About.partial(), async ({ id }) => {
      // One that another process holds still has those that all sessions have.
      const agent = id ? await open(id).catch(() => undefined) : undefined;
      const commands = ctx.get("commands")?.list(agent) ?? [];
      return commands.map(({ name, description, hint }) => ({ name, description, hint }));
    }),
    mentions: method(About.extend({ query: z.string() }), async ({ id, query }) => {
      const agent = await open(id);
      if (!query.startsWith("session:")) return await ctx.get("fileReferences")?.list(agent, query) ?? [];
      const found = await ctx.get("sessionReferenceResolver")?.listCandidates(agent, query.slice("session:".length));
      return found?.map(({ title, mention }) => ({ path: title, mention })) ?? [];
    }),

    ratings: method(About, async ({ id }) => await ctx.get("messageFeedback")?.list(id) ?? null),
    rate: method(
      About.extend({
        messageId: z.string(),
        rating: z.enum(["positive", "negative"]).optional(),
        version: z.string().optional(),
      }),
      async ({ id, messageId, rating, version }) => {
        const feedback = need(ctx, "messageFeedback");
        if (rating) await feedback.put(id, { messageId, rating }, version ?? null);
        else if (version) await feedback.delete(id, messageId, version);
        return feedback.list(id);
      },
    ),
  };
}
