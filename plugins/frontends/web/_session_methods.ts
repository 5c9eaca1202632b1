/** Making, finding and describing sessions. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { type Agent, workingFolder } from "../../core/agents/mod.ts";
import { conversation } from "../../core/conversation/mod.ts";
import { LISTING_MS, parseModel } from "../../core/llm/mod.ts";
import type { SearchHit } from "../../history/sessions/mod.ts";
import { SANDBOX_MODES } from "../../policy/sandbox/mod.ts";
import { method, need } from "./_api.ts";
import { readDefaults } from "./_defaults.ts";
import type { Feed } from "./_feed.ts";
import { isLoopback } from "./_gate.ts";

export const About = z.object({ id: z.string() });
const Choices = z.object({
  cwd: z.string(),
  preset: z.string(),
  model: z.string(),
  effort: z.string(),
  permission: z.enum(SANDBOX_MODES),
}).partial();

/** What a person picks before a session begins. */
export type Choices = z.infer<typeof Choices>;

export function sessionMethods(ctx: Context<["app"]>, feed: Feed) {
  const open = (id: string) => conversation(ctx).open({ resume: id });

  async function create({ cwd, preset, model, effort, permission }: Choices): Promise<string> {
    const id = crypto.randomUUID();
    const config = { ...model && parseModel(model), reasoningEffort: effort || undefined };
    const setup = (agent: Agent) => {
      // So that the choice outlasts a restart that comes before the first request.
      if (model) agent.session.append("request/selected", agent.config);
      return permit(ctx, agent, permission);
    };
    feed.starting.add(id);
    const options = { id, cwd, agentPreset: preset || undefined, config, setup };
    await feed.warnings.about(id, () => conversation(ctx).open(options)).finally(() => feed.starting.delete(id));
    return id;
  }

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

    // A batch has thousands of tasks, each perhaps in a checkout of its own. Search still finds them.
    list: method(
      z.object({}),
      async () =>
        (await need(ctx, "sessionQuery").listSessions()).filter(({ origin, cwd }) =>
          origin !== "batch" && !cwd.includes("/worktrees/task-")
        ),
    ),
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
      const { id } = await conversation(ctx).open({ fork });
      // It sends no event until something happens in it.
      feed.changed("sessions");
      return id;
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

export async function permit(ctx: Context<[]>, agent: Agent, permission?: string): Promise<void> {
  if (!permission) return;
  const command = need(ctx, "commands").find("permission", agent);
  if (!command) throw new TenonError("NO_SERVICE", "Cannot set a permission: the sandbox is switched off.");
  await command.execute({ agent, input: permission, signal: new AbortController().signal });
}
