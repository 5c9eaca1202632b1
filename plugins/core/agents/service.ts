import { type Context, type Disposer, type Fiber, Registry, Scope, TenonError } from "tenon";
import * as z from "zod";
import { type CallConfig, parseModel, pluginMessage } from "../llm/mod.ts";
import { cwdOf, type Session, type SessionView } from "../sessions/mod.ts";
import { LiveAgent } from "./_agent.ts";
import { type Agent, type AgentOptions, type Agents, type Driver, withSettings, workingFolder } from "./mod.ts";

export const name = "agents/service";
export const inject = ["app", "sessions"] as const;

const Settings = z.object({
  model: z.string().min(1).optional().describe("[PROVIDER/]ID; by default deepseek/deepseek-flash"),
  effort: z.string().optional().describe("Reasoning effort"),
  maxTokens: z.int().positive().optional().describe("The most that one reply may use"),
  temperature: z.number().min(0).optional(),
});
export const Config = Settings.extend({
  override: Settings.optional().describe("Settings that also replace those of a resumed session, as flags do"),
});

type Attacher = (agent: Agent) => Promise<void>;

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const live = new Map<string, Agent>();
  const loops = new Registry<Driver>("loop");
  const attachers = new Registry<Attacher>("agent plugin");
  const configured = withSettings({ provider: "deepseek", model: "deepseek-flash" }, callConfig(config));
  const override = callConfig(config.override ?? {});
  const defaultConfig = (session?: SessionView) =>
    withSettings((session && lastConfig(session)) ?? configured, override);

  function open(options: AgentOptions): Session | Promise<Session> {
    const { resume, fork, parent, config: _config, setup: _setup, ...header } = options;
    if (resume) return ctx.sessions.resume(resume);
    if (fork) return ctx.sessions.fork(fork.id, { ...header, through: fork.through });
    return ctx.sessions.create({ ...header, cwd: header.cwd ?? parent?.cwd ?? workingFolder(ctx) });
  }

  /** If a stored session's folder is gone, moves it to where a new one would work, and says so. */
  async function followMove(session: Session, { cwd, parent }: AgentOptions): Promise<string | undefined> {
    const [from, to] = [cwdOf(session), cwd ?? parent?.cwd ?? workingFolder(ctx)];
    const fs = ctx.get("fs");
    // A folder that may not be looked at is not known to be gone.
    if (from === to || !fs || await fs.stat(from).catch(() => true)) return undefined;
    session.append("session/moved", { cwd: to });
    const move = `${from} is gone, so this session goes on in ${to}.`;
    ctx.warn(move);
    return move;
  }

  async function create(caller: Context, options: AgentOptions): Promise<Agent> {
    const session = await open(options);
    let agent: LiveAgent | undefined;
    let disposing = false;
    // Effects unwind newest first: the turn stops, the scope is undone, the agent is withdrawn, the session closes.
    const start = async (own: Context<["sessions"]>): Promise<void> => {
      own.sessions.attach(session);
      const move = (options.resume || options.fork) && await followMove(session, options);
      const created = agent = new LiveAgent({
        ctx: own,
        session,
        parent: options.parent,
        config: defaultConfig(session),
        loop: () => loops.get(own.scope, "loop"),
        dispose,
      });
      own.effect(() => () => {
        if (live.delete(created.id)) own.emit("agent/disposed", { agent: created });
      });
      if (move) created.inject(pluginMessage("agents", `The working folder ${move} Paths in the old one have moved.`));
      created.configure(options.config ?? {});
      await own.announce("agent/setup", { agent: created });
      await Promise.all(attachers.list(own.scope).map((attach) => attach(created)));
      await options.setup?.(created);
      own.effect(() => () => created.stop());
    };
    const dispose = async (): Promise<void> => {
      disposing = true;
      await agent?.stop();
      await fiber?.dispose();
      session.close();
      release();
    };
    let fiber: Fiber | undefined;
    let release = (): unknown => undefined;
    try {
      fiber = ctx.plugin({ apply: start }, undefined, { name: "agent", scope: new Scope(caller.scope) });
      release = (options.parent?.ctx ?? caller).effect(() => dispose);
      await fiber.ready();
      if (disposing) throw new TenonError("AGENT_DISPOSED", `Session ${session.id} was closed while it was opening.`);
      live.set(session.id, agent!);
      const source = options.resume ? "resume" : options.fork ? "fork" : "startup";
      await agent!.ctx.announce("agent/session-start", { agent: agent!, source });
      return agent!;
    } catch (error) {
      await dispose();
      throw error;
    }
  }

  function each(caller: Context, apply: Parameters<Agents["each"]>[0]): Disposer {
    return caller.plugin({
      async apply(owner: Context) {
        const attach: Attacher = async (agent) => {
          const fiber = owner.plugin(
            {
              apply(own: Context) {
                own.effect(() => () => void release());
                return apply(own, agent);
              },
            },
            undefined,
            { scope: agent.ctx.scope },
          );
          const release: Disposer = agent.ctx.effect(() => fiber.dispose);
          await fiber;
          // Its failure released it, so it is not FAILED but DISPOSED.
          if (fiber.error) throw fiber.error;
        };
        attachers.add(owner, Symbol(), attach);
        await Promise.all(
          [...live.values()].filter((agent) => agent.ctx.scope.chain().includes(owner.scope)).map(attach),
        );
      },
    }).dispose;
  }

  ctx.provide("agents", (caller): Agents => ({
    create: (options = {}) => create(caller, options),
    get: (id) => live.get(id),
    list: () => [...live.values()],
    defaultConfig,
    registerLoop: (driver) => loops.add(caller, "loop", driver),
    each: (apply) => each(caller, apply),
  }));
}

function callConfig({ model, effort, maxTokens, temperature }: z.infer<typeof Settings>): Partial<CallConfig> {
  return { ...model ? parseModel(model) : {}, reasoningEffort: effort, maxTokens, temperature };
}

/** What was chosen since a session's last request, else that request's settings less those that the adapter chose. */
function lastConfig(session: SessionView): CallConfig | undefined {
  const [selected, sent] = [session.latest("request/selected"), session.latest("request/header")];
  if (!sent || (selected && selected.seq > sent.seq)) return selected?.data;
  const { header } = sent.data;
  const config: Partial<CallConfig> = { ...header.config };
  for (const field of header.adapterDefaults ?? []) delete config[field];
  return config as CallConfig;
}
