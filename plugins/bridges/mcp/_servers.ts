/** Every server that is mounted, and when each starts. The SDK is loaded with the first. */
import { type Context, type Disposer, messageOf, Registry, TenonError } from "tenon";
import { quote } from "../../../kernel/boot/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { launcher, protect } from "../settings/mod.ts";
import { offerChecks } from "./_commands.ts";
import type { Written } from "./_files.ts";
import { listen, watchFolders } from "./_group.ts";
import { answersFor } from "./_inputs.ts";
import type { Mounted } from "./_server.ts";
import { inTurns } from "./_person.ts";
import { type Places, resolve } from "./_variables.ts";
import type { McpServer, Person } from "./mod.ts";

/** With more MCP tools than this in sight, requests only name them. */
const MAX_DECLARED = 40;

export type Client = Context<["app", "tools"]>;

/** The servers end with either, and are seen from the agent's scope, or else the caller's. */
export interface Owners {
  caller: Context<[]>;
  agent?: Agent;
}

interface Planned {
  server: McpServer;
  /** For one that a file or the row lists. */
  source?: { written: Written; places: Places; inputs: readonly string[]; inTurn: ReturnType<typeof inTurns> };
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
  #ownFiles: readonly string[];

  constructor(readonly ctx: Client, ownFiles: readonly string[]) {
    this.#ownFiles = ownFiles;
  }

  visible(scope: Client["scope"]): readonly Member[] {
    return this.#registry.list(scope);
  }

  /** Waits for them. */
  mount(servers: readonly McpServer[], owners: Owners): Promise<Disposer> {
    return this.#mount(servers.map((server) => ({ server })), owners);
  }

  /** Waits only for those that must not fail. */
  load(
    files: readonly string[],
    entries: readonly Written[],
    places: Places,
    owners: Owners,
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
    // The servers of a file may share an input, which only the first then asks for.
    const inTurn = inTurns();
    const planned = resolved.map(({ server, written, inputs }) => ({
      server,
      source: { written, places, inputs, inTurn },
    }));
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
    const { written, places, inputs, inTurn } = source;
    const ask = (person?: Person) => inTurn(() => answersFor(this.ctx, written, inputs, person));
    // A question that was withdrawn leaves the input missing.
    const answered = ask(person).catch((error) => person?.signal.aborted ? ask() : Promise.reject(error));
    return await answered.then(
      (answers) => resolve(written, places, answers).server,
      (error) => ({ ...server, unusable: messageOf(error) }),
    );
  }

  async #mount(planned: readonly Planned[], owners: Owners, guard?: (own: Client) => void): Promise<Disposer> {
    const { caller, agent } = owners;
    const releases: Disposer[] = [];
    const group = new Set<Member>();
    const apply = async (own: Client): Promise<void> => {
      own.effect(() => () => releases.forEach((release) => void release()));
      guard?.(own);
      if (planned.length) await this.#gather(own, planned, group, agent?.cwd ?? own.app.cwd);
    };
    const fiber = this.ctx.plugin({ apply }, undefined, { scope: (agent?.ctx ?? caller).scope });
    try {
      for (const owner of agent ? [agent.ctx, caller] : [caller]) releases.push(owner.effect(() => fiber.dispose));
      await fiber;
      // A server that must start could otherwise never be signed in to.
      const isSigningIn = this.ctx.app.profile === "mcp" && this.ctx.app.args.length > 0;
      if (!isSigningIn) {
        await this.settle([...group].filter(({ server, source }) => !source || server.failOnStartupError));
      }
      return fiber.dispose;
    } catch (error) {
      await fiber.dispose();
      throw error;
    }
  }

  async #gather(own: Client, planned: readonly Planned[], group: Set<Member>, folder: string): Promise<void> {
    if (!this.#isOffered) offerChecks(this);
    this.#isOffered = true;
    const spawn = launcher(own);
    const { Mounted } = await import("./_server.ts");
    const folders = watchFolders(own, group, folder);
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
    listen(own, this, group);
  }

  #howToSignIn({ server: { name }, source }: Planned): string {
    if (!source) return "to sign in, type /mcp";
    const { file = "" } = source.written;
    const words = ["tenon", "mcp", "login", name, ...this.#ownFiles.includes(file) ? ["--mcp-config", file] : []];
    return `to sign in, type /mcp in a chat or run \`${words.map(quote).join(" ")}\``;
  }
}
