/**
 * Which hosts one family's commands may connect to. They share a network, so a connection cannot be traced to one
 * command: it is put to the newest that is running, and a refusal is told to them all.
 */
import type { Context } from "tenon";
import { opensHost, shortHost } from "../../../lib/hosts/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/approval/mod.ts";
import type { Policy, Refusal, Resolver, WatchOptions } from "./mod.ts";

/** A stretch of time for which an answer holds: a command's or, between commands, the turn's. */
class Span {
  /** By host: why not, or `undefined` for a yes. */
  readonly answers = new Map<string, string | undefined>();
  readonly ended = new AbortController();
}

type Watcher = WatchOptions & { policy: Policy; span: Span };

export class Gate {
  #ctx: Context<["app"]>;
  #owner?: Agent;
  #watchers = new Set<Watcher>();
  #turn = new Span();
  #questions = new Map<string, Promise<string | undefined>>();
  #waited = { total: 0, since: 0 };
  #warned = new Set<string>();

  constructor(ctx: Context<["app"]>, owner?: Agent) {
    this.#ctx = ctx;
    this.#owner = owner;
  }

  /** The time for which any question has been open. */
  get waitedMs(): number {
    return this.#waited.total + (this.#questions.size ? performance.now() - this.#waited.since : 0);
  }

  /** Returns the function to call when the command ends. */
  watch(policy: Policy, options: WatchOptions): () => void {
    const watcher = { ...options, policy, span: new Span() };
    this.#watchers.add(watcher);
    return () => {
      this.#watchers.delete(watcher);
      watcher.span.ended.abort();
    };
  }

  /** At each start and end of the owner's work. */
  nextTurn(): void {
    this.#turn.ended.abort();
    this.#turn = new Span();
  }

  /** Why `host:port` may not be reached, if it may not. `reason` is for the person who is asked. */
  async denial(host: string, reason?: string): Promise<string | undefined> {
    const denial = await this.#decide(host, reason);
    if (denial) this.tell(denial);
    return denial;
  }

  get resolver(): Resolver | undefined {
    return this.#ctx.get("webResolver");
  }

  tell(message: string, denied: Refusal["denied"] = "network"): void {
    for (const { onRefusal } of this.#watchers) onRefusal({ denied, message });
  }

  /** Tells the user, once. */
  warn(message: string): void {
    if (!this.#warned.has(message)) this.#ctx.warn(message);
    this.#warned.add(message);
  }

  async #decide(host: string, reason?: string): Promise<string | undefined> {
    const { grants } = this.#ctx.app;
    if (grants && !grants.allows("net", host)) {
      return `Cannot connect to ${host}: this run was not started with --allow-net=${shortHost(host)}.`;
    }
    const approval = this.#owner && this.#ctx.get("approval");
    const ruled = await approval?.hostDenial(this.#owner!, host);
    if (ruled) return ruled;

    const standing = this.#ctx.get("sandboxPolicy")?.resolve({ agent: this.#owner });
    const watchers = [...this.#watchers];
    const isOpen = opensHost(standing, host)
      ? !await approval?.asksAbout(this.#owner!, host)
      : watchers.some(({ policy }) => opensHost(policy, host));
    if (isOpen) return undefined;

    const calls = watchers.filter(({ exec }) => exec);
    const asker = calls.findLast(({ policy }) => !policy.isCapped) ?? calls.at(-1);
    const spans = asker ? calls.map(({ span }) => span) : [this.#turn];
    const answered = spans.findLast(({ answers }) => answers.has(host));
    if (answered) return answered.answers.get(host);
    const answer = await this.#once(host, () => this.#ask(host, reason, asker, standing));
    for (const { answers } of spans) answers.set(host, answer);
    return answer;
  }

  /** A package manager opens many connections at once, and they all wait for one answer. */
  #once(host: string, ask: () => Promise<string | undefined>): Promise<string | undefined> {
    if (this.#questions.size === 0) this.#waited.since = performance.now();
    return this.#questions.getOrInsertComputed(host, () =>
      ask().finally(() => {
        if (this.#questions.size === 1) this.#waited.total = this.waitedMs;
        this.#questions.delete(host);
      }));
  }

  async #ask(host: string, reason?: string, asker?: Watcher, standing?: Policy): Promise<string | undefined> {
    const { agent, isCapped } = asker?.policy ?? standing ?? {};
    const { name: toolName = "bash", callId, direct, parent, arguments: args } = asker?.exec ?? {};
    // Rules still answer where no person should be asked, as while they type their next message.
    const mayAsk = !isCapped && (asker || agent?.status === "running");
    const signal = mayAsk ? (asker?.span ?? this.#turn).ended.signal : AbortSignal.abort();
    const approval = this.#ctx.get("approval");
    const request = agent && { agent, toolName, callId, direct, parent, arguments: args, host, reason, signal };
    const decision = request && await approval?.request(request);
    if (decision?.outcome === "allowed-once") return undefined;

    const blocked = `The sandbox blocked a connection to ${host}${reason ? ` (${reason})` : ""}`;
    const wasAsked = decision?.outcome === "rejected" && approval!.policy(agent!) === "ask";
    if (wasAsked) return `${blocked}: it was not approved.${decision.reason ? ` ${decision.reason}` : ""}`;
    const flag = `--network=${shortHost(host)}`;
    // With no call under way, it may be a language server's own doing.
    if (asker) this.warn(`${blocked}; ${flag} allows it.`);
    return `${blocked}. The user can allow it with ${flag}.`;
  }
}
