/** Every server that is mounted, and when each starts. The SDK is loaded with the first. */
import { type Context, type Disposer, messageOf, Registry, TenonError } from "tenon";
import { quote } from "../../../kernel/boot/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import { RUN_CODE } from "../../core/tools/mod.ts";
import { launcher, protect } from "../settings/mod.ts";
import { offerCommands } from "./_commands.ts";
import type { Written } from "./_files.ts";
import { answersFor } from "./_inputs.ts";
import { personAt } from "./_person.ts";
import { completions, withMentioned } from "./_resources.ts";
import type { Mounted } from "./_server.ts";
import { type Places, resolve } from "./_variables.ts";
import type { McpServer, Person } from "./mod.ts";

/** With more MCP tools than this in sight, requests only name them. */
const MAX_DECLARED = 40;

type Client = Context<["app", "tools"]>;

interface Planned {
  server: McpServer;
  /** For one that a file or the row lists. */
  source?: { written: Written; places: Places; inputs: readonly string[] };
}

export interface Member extends Planned {
  mounted: Mounted;
  isStarted: boolean;
  scope: Client["scope"];
  dispose: Disposer;
}

export class Servers {
  /** In any scope. */
  readonly all: Set<Member> = new Set();
  #registry = new Registry<Member>("MCP server");
  #isOffered = false;
  /** Inputs are asked for in turn, as servers may share one. */
  #answered: Promise<unknown> = Promise.resolve();
  #ownFiles: readonly string[];

  constructor(readonly ctx: Client, ownFiles: readonly string[]) {
    this.#ownFiles = ownFiles;
  }

  visible(scope: Client["scope"]): readonly Member[] {
    return this.#registry.list(scope);
  }

  /** Waits for them. They are seen from the first owner's scope, and end with any owner. */
  mount(servers: readonly McpServer[], owners: Context<[]>[]): Promise<Disposer> {
    return this.#mount(servers.map((server) => ({ server })), owners);
  }

  /** Waits only for those that must not fail. */
  load(
    files: readonly string[],
    entries: readonly Written[],
    places: Places,
    owners: Context<[]>[],
  ): Promise<Disposer> {
    const resolved = entries.filter(({ entry }) => !entry.disabled).map((written) => ({
      written,
      ...resolve(written, places),
    }));
    const named = resolved.flatMap(({ server }) =>
      server.transport === "stdio"
        ? [server.command, ...server.args ?? []].map((word) => locate(server.cwd!, word))
        : []
    );
    const guard = (own: Client): void => {
      protect(own, [...files, ...resolved.flatMap(({ reads }) => reads)], () => named);
      own.inject(["secrets"], ({ secrets }) => {
        for (const [name, value] of resolved.flatMap((each) => each.secrets)) secrets.add(name, value);
      });
    };
    const planned = resolved.map(({ server, written, inputs }) => ({ server, source: { written, places, inputs } }));
    return this.#mount(planned, owners, guard);
  }

  /** Starts those that nothing has started yet, and waits for the tools of all. */
  async settle(members: readonly Member[], person?: Person): Promise<void> {
    await Promise.all(members.map(async (member) => {
      const { server, mounted: { connection } } = member;
      if (member.isStarted) return await connection.settled;
      await this.start(member, person);
      if (connection.state !== "failed" || connection.stopped) return;
      const message = `MCP server "${server.name}" did not start: ${connection.problem}`;
      if (server.failOnStartupError) throw new TenonError("MCP_UNAVAILABLE", message);
      this.ctx.warn(message);
    }));
  }

  /** Connects anew, and says nothing of a failure. */
  async start(member: Member, person?: Person): Promise<void> {
    member.isStarted = true;
    await member.mounted.connection.start(() => this.complete(member, person));
  }

  /** The server with its inputs filled in, or else with why it cannot start. */
  async complete({ server, source }: Member, person?: Person): Promise<McpServer> {
    if (!source?.inputs.length || server.unusable) return server;
    const { written, places, inputs } = source;
    const ask = (person?: Person) => answersFor(this.ctx, written, inputs, person);
    // A question that was withdrawn leaves the input missing.
    const answered = this.#answered.then(() => ask(person)).catch((error) =>
      person?.signal.aborted ? ask() : Promise.reject(error)
    );
    this.#answered = answered.catch(() => {});
    return await answered.then(
      (answers) => resolve(written, places, answers).server,
      (error) => ({ ...server, unusable: messageOf(error) }),
    );
  }

  async #mount(planned: readonly Planned[], owners: Context<[]>[], guard?: (own: Client) => void): Promise<Disposer> {
    const releases: Disposer[] = [];
    const group = new Set<Member>();
    const apply = async (own: Client): Promise<void> => {
      own.effect(() => () => releases.forEach((release) => void release()));
      guard?.(own);
      if (planned.length) await this.#gather(own, planned, group);
    };
    const fiber = this.ctx.plugin({ apply }, undefined, { scope: owners[0].scope });
    try {
      for (const owner of owners) releases.push(owner.effect(() => fiber.dispose));
      await fiber;
      await this.settle([...group].filter(({ server, source }) => !source || server.failOnStartupError));
      return fiber.dispose;
    } catch (error) {
      await fiber.dispose();
      throw error;
    }
  }

  async #gather(own: Client, planned: readonly Planned[], group: Set<Member>): Promise<void> {
    if (!this.#isOffered) offerCommands(this);
    this.#isOffered = true;
    const [{ Mounted }, spawn] = await Promise.all([import("./_server.ts"), launcher(own)]);
    const folders = watchFolders(own, group);
    const isCrowded = () =>
      this.visible(own.scope).reduce((count, { mounted }) => count + mounted.tools.length, 0) > MAX_DECLARED;

    for (const { server, source } of planned) {
      const rival = this.#registry.get(own.scope, server.name);
      // What an editor or a plugin asks for by name stands above what a project's file lists.
      if (!source && rival?.source && rival.scope === own.scope) await rival.dispose();
      const fiber = own.plugin({
        apply: (ctx: Client) => {
          if (source && this.#registry.get(ctx.scope, server.name)) return;
          const howToSignIn = this.#howToSignIn({ server, source });
          const mounted = new Mounted(ctx, server, { spawn, folders, isCrowded, howToSignIn });
          const member: Member = {
            server,
            source,
            mounted,
            isStarted: false,
            scope: ctx.scope,
            dispose: fiber.dispose,
          };
          this.#registry.add(ctx, server.name, member);
          for (const set of [this.all, group]) set.add(member);
          return () => [this.all, group].forEach((set) => set.delete(member));
        },
      });
      await fiber;
    }
    own.effect(() => () => Promise.all([...group].map(({ mounted }) => mounted.connection.stop())));
    this.#listen(own, group);
  }

  /** A front end comes up while the servers start; a step, a program or an unknown command waits for them. */
  #listen(own: Client, group: Set<Member>): void {
    const mounted = () => [...group].map((member) => member.mounted);
    const settle = ({ agent, signal }: { agent?: Agent; signal: AbortSignal }) =>
      unlessAborted(this.settle([...group], personAt(own, agent, signal)), signal);
    // One that lacks an input waits for the first step, where a person can be asked.
    const startEarly = async (member: Member): Promise<void> => {
      if ((await this.complete(member)).unusable === member.server.unusable) await this.settle([member]);
    };
    own.on("agent/session-start", () => void Promise.allSettled([...group].map(startEarly)));
    own.on("command/missing", settle);
    own.on("tools/execute", (exec, next) => exec.name === RUN_CODE ? settle(exec).then(next) : next());
    own.on("agent/pre-step", async (step, next) => {
      await settle(step);
      const entry = await next();
      if (entry.kind === "reject") return entry;
      return { kind: "enter", messages: await withMentioned(own, mounted(), entry.messages, step) };
    });
    own.on("context/completions", async ({ query }, next) => [...await next(), ...completions(mounted(), query)]);
    own.on("tools/pre-execute", ({ name, agent }, next) => {
      // The sandbox cannot reach into a server, so where nothing may be changed a person decides.
      const mayWrite = agent && own.get("sandboxPolicy")?.mode(agent) === "read-only" &&
        mounted().some(({ tools }) => tools.includes(name)) && !own.tools.get(name, agent)?.readOnly;
      return mayWrite ? { kind: "ask", reason: "the session is read-only, and this tool may change things" } : next();
    });
  }

  #howToSignIn({ server: { name }, source }: Planned): string {
    if (!source) return "to sign in, type /mcp";
    const { file = "" } = source.written;
    const words = ["tenon", "mcp", "login", name, ...this.#ownFiles.includes(file) ? ["--mcp-config", file] : []];
    return `to sign in, type /mcp in a chat or run \`${words.map(quote).join(" ")}\``;
  }
}

/** Gives the folders of the agents in the scope of `own`, and tells the servers when those change. */
function watchFolders(own: Client, group: Set<Member>): () => string[] {
  const agents = new Set(own.get("agents")?.list().filter(({ ctx }) => ctx.scope.chain().includes(own.scope)));
  const folders = () => agents.size ? [...new Set([...agents].map((agent) => rootOf(agent).cwd))] : [own.app.cwd];
  const change = (how: () => unknown): void => {
    const before = JSON.stringify(folders());
    how();
    if (JSON.stringify(folders()) !== before) {
      for (const { mounted } of group) {
        mounted.connection.link?.rootsChanged();
      }
    }
  };
  own.on("agent/session-start", ({ agent }) => change(() => agents.add(agent)));
  own.on("agent/disposed", ({ agent }) => change(() => agents.delete(agent)));
  return folders;
}
