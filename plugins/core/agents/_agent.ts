import { codeOf, messageOf, TenonError } from "tenon";
import { type CallConfig, LlmError, type Message, userMessage } from "../llm/mod.ts";
import { type CancelCause, cwdOf, type Session, type TurnEnd } from "../sessions/mod.ts";
import { dequeue, enqueue, inboxOf } from "./_inbox.ts";
import { type Agent, type Driver, type Outcome, problemOf, type Queue, withSettings } from "./mod.ts";

const QUEUES = ["next-step", "next-turn"] as const;

interface Parts extends Pick<Agent, "ctx" | "session" | "parent" | "config" | "dispose"> {
  loop(): Driver | undefined;
}

/** Decides when turns run, and closes each one. What happens inside a turn is the driver's business. */
export class LiveAgent implements Agent {
  readonly ctx: Agent["ctx"];
  readonly session: Session;
  readonly cwd: string;
  readonly parent?: Agent;
  readonly dispose: () => Promise<void>;
  config: CallConfig;
  #loop: Parts["loop"];
  #activity?: Promise<void>;
  #turn?: AbortController;
  #woken = false;
  #runs: { driver: Driver; ended(reason: TurnEnd): void }[] = [];
  #holds = new Set<Promise<void>>();
  #lastEnd: TurnEnd = { kind: "completed" };
  #stopped = Promise.withResolvers<void>();
  #stopping = false;
  #announced: Agent["status"] = "idle";
  #announcing = false;

  constructor(parts: Parts) {
    this.ctx = parts.ctx;
    this.session = parts.session;
    this.cwd = cwdOf(parts.session);
    this.parent = parts.parent;
    this.config = parts.config;
    this.dispose = parts.dispose;
    this.#loop = parts.loop;
  }

  get id(): string {
    return this.session.id;
  }

  get status(): Agent["status"] {
    return this.#activity ? "running" : "idle";
  }

  get inbox(): Agent["inbox"] {
    return inboxOf(this.session);
  }

  configure(settings: Partial<CallConfig>): void {
    this.config = withSettings(this.config, settings);
  }

  followup(message: Message | string): Message {
    return this.#send("next-turn", message);
  }

  steer(message: Message | string): Message {
    return this.#send(this.#turn?.signal.aborted ? "next-turn" : "next-step", message);
  }

  inject(message: Message): Message {
    return enqueue(this.session, "next-step", message);
  }

  discard(messageId: string): boolean {
    return QUEUES.some((queue) => {
      const index = this.inbox[queue].findIndex(({ id }) => id === messageId);
      return index >= 0 && dequeue(this.session, queue, index, 1, "canceled").length > 0;
    });
  }

  cancel(cause: CancelCause, { keepInbox = false } = {}): void {
    this.#woken = false;
    this.#turn?.abort(cause);
    this.ctx.emit("agent/cancelled", { agent: this, cause });
    try {
      for (const queue of keepInbox ? [] : QUEUES) dequeue(this.session, queue, 0, Infinity, "canceled");
    } catch (error) {
      this.ctx.warn(`The turn is cancelled, but its queued input stays: ${messageOf(error)}`);
    }
  }

  run(driver: Driver): Promise<TurnEnd> {
    return new Promise((ended) => {
      this.#runs.push({ driver, ended });
      this.#start();
    });
  }

  async whenIdle(): Promise<void> {
    while (this.#activity) await this.#activity;
  }

  hold(): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#holds.add(promise);
    return () => {
      this.#holds.delete(promise);
      resolve();
    };
  }

  async whenSettled(): Promise<Outcome> {
    while (this.#activity || (this.#holds.size && !this.#stopping)) {
      await (this.#activity ?? Promise.race([...this.#holds, this.#stopped.promise]));
    }
    const problem = problemOf(this.#lastEnd);
    return this.ctx.waterfall("agent/outcome", { agent: this }, () => ({ ok: !problem, problem }));
  }

  /** The first part of disposal. The inbox is kept, for a resume to restore. */
  stop(): Promise<void> {
    if (!this.#stopping) {
      this.#stopping = true;
      this.#stopped.resolve();
      this.cancel({ kind: "disposed" }, { keepInbox: true });
    }
    return this.whenIdle();
  }

  #send(queue: Queue, message: Message | string): Message {
    const queued = enqueue(this.session, queue, typeof message === "string" ? userMessage(message) : message);
    this.#woken = true;
    this.#start();
    return queued;
  }

  #start(): void {
    if (this.#activity) return;
    this.#activity = this.#work();
    this.#announce();
  }

  /** If a listener wakes the agent, the others still hear `idle` before they hear `running`. */
  #announce(): void {
    if (this.#announcing) return;
    this.#announcing = true;
    while (this.#announced !== this.status) {
      this.ctx.emit("agent/status", { agent: this, status: this.#announced = this.status });
    }
    this.#announcing = false;
  }

  async #work(): Promise<void> {
    await undefined; // A turn never starts inside the call that woke the agent.
    while (true) {
      const run = this.#runs.shift();
      if (run && this.#stopping) {
        run.ended({ kind: "aborted", reason: { kind: "disposed" } });
        continue;
      }
      if (run) run.ended(await this.#runTurn(run.driver));
      else if (this.#woken && !this.#stopping && QUEUES.some((queue) => this.inbox[queue].length)) {
        this.#woken = false;
        const { kind } = await this.#runTurn(this.#loop() ?? noLoop);
        // After a bad end, queued input waits for a new wake; context that was only injected always does.
        if (kind === "blocked" || kind === "error") this.#woken = false;
        else if (kind !== "aborted" && this.inbox["next-turn"].length) this.#woken = true;
      } else break;
      if (this.#lastEnd.kind === "error") this.ctx.emit("agent/error", { agent: this, error: this.#lastEnd.error });
    }
    this.#woken = false;
    this.#activity = undefined;
    this.#announce();
  }

  async #runTurn(driver: Driver): Promise<TurnEnd> {
    const { session } = this;
    const { signal } = this.#turn = new AbortController();
    const turn = (session.latest("turn/start")?.data.turn ?? 0) + 1;
    let claims = 0;
    const claim = () => {
      this.#woken &&= this.inbox["next-turn"].length > (claims ? 0 : 1);
      return [...dequeue(session, "next-step", 0, Infinity), ...claims++ ? [] : dequeue(session, "next-turn", 0, 1)];
    };
    try {
      session.closeTurn(); // A write that failed, as on a full disk, may have left the last turn open.
      session.append("turn/start", { turn });
      const reason = await Promise.try(driver, { agent: this, turn, signal, claim }).catch(failed);
      this.#lastEnd = signal.aborted ? { kind: "aborted", reason: signal.reason } : reason;
      session.closeTurn(this.#lastEnd);
      // A chat counts on being idle as soon as its turn has ended. In a batch, other tasks can use the wait.
      if (session.header.origin === "batch") await session.flush();
      else session.sync();
    } catch (error) {
      this.#lastEnd = failed(error);
    }
    this.#turn = undefined;
    return this.#lastEnd;
  }
}

function failed(error: unknown): TurnEnd {
  return {
    kind: "error",
    error: error instanceof LlmError ? error.failure : { code: codeOf(error), message: messageOf(error) },
  };
}

function noLoop(): never {
  throw new TenonError(
    "NO_LOOP",
    'No agent loop is mounted; enable the row "agent-loop" or insert a loop of your own.',
  );
}
