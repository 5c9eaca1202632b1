/**
 * Keeps each page in step with the host. Nothing is queued for a page: whatever happens only schedules a frame, which
 * holds the difference between what the page was last sent and what is true now.
 */
import { codeOf, type Context, isRecord, messageOf } from "tenon";
import { clip } from "../../../lib/text/mod.ts";
import { inboxOf } from "../../core/agents/mod.ts";
import type { SessionEvent, SessionView } from "../../core/sessions/mod.ts";
import { Asks } from "./_asks.ts";
import { isStale, type Log, read, type Reading } from "./_reading.ts";
import { Warnings } from "./_warnings.ts";
import type { Draft, Frame, Live } from "./_wire.ts";

const FRAME_MS = 25;
const POLL_MS = 1000;
/** A page that is this far behind gets no frame until it has caught up. */
const BACKLOG_BYTES = 1024 * 1024;
const SHOWN_LENGTH = 20_000;
const CHANGES_LIST = new Set(["turn/start", "user/message", "turn/end", "session/title", "session/archived"]);
const ENDS_DRAFT = new Set(["assistant/message", "assistant/attempt", "turn/end"]);
const GONE = "There is no such session. It may have been deleted, or belong to another home of Tenon's.";
const NO_DRAFT: Draft = { reasoning: "", text: "" };

interface Page {
  socket: WebSocket;
  reading?: Reading;
  sent: { log?: Log; events: number; draft?: Draft; shown: Draft; json: Record<string, string> };
}

export class Feed {
  readonly asks: Asks;
  readonly warnings: Warnings;
  /** The ids of sessions that are being made. No page can show one yet, so what they ask goes to the blank pages. */
  readonly starting = new Set<string>();
  #plugins: readonly string[] = [];
  #ctx: Context<["app"]>;
  #pages = new Set<Page>();
  #drafts = new WeakMap<SessionView, Draft>();
  #outputs = new WeakMap<SessionView, Live["outputs"]>();
  /** From the clock, so that none is the same as one of an earlier launch. */
  #revisions = { sessions: Date.now(), host: Date.now() };
  #timer?: ReturnType<typeof setTimeout>;

  constructor(ctx: Context<["app"]>) {
    this.#ctx = ctx;
    this.asks = new Asks(ctx, () => this.changed());
    this.warnings = new Warnings(ctx, () => this.changed());
    ctx.effect(() => () => clearTimeout(this.#timer));
    ctx.effect(() => {
      const poll = setInterval(() => this.#poll(), POLL_MS);
      return () => clearInterval(poll);
    });
    for (const event of ["agent/status", "agent/disposed", "job/status"] as const) ctx.on(event, () => this.changed());
    ctx.on("app/changed", () => this.changed("host"));
    ctx.on("session/event", ({ session, event: { type } }) => {
      if (ENDS_DRAFT.has(type)) this.#drafts.delete(session);
      if (type === "step/end" || type === "turn/end") this.#outputs.delete(session);
      this.changed(CHANGES_LIST.has(type) && !session.header.delegationDepth ? "sessions" : undefined);
    });
    ctx.on("tools/progress", ({ exec: { agent, callId }, coloured }) => {
      if (agent) this.#outputs.set(agent.session, { ...this.#outputs.get(agent.session), [callId]: coloured });
      this.changed();
    });
    ctx.on("agent/stream", ({ agent: { session }, chunk }) => {
      const draft = this.#drafts.get(session) ?? { ...NO_DRAFT };
      if (chunk.type === "text-delta") draft.text += chunk.text;
      else if (chunk.type === "reasoning-delta") draft.reasoning += chunk.text;
      else if (chunk.type === "tool-call-delta" && chunk.name) draft.tool = chunk.name;
      this.#drafts.set(session, draft);
      this.changed();
    });
  }

  /** Only reads the session, so that looking at one neither locks nor changes it. */
  async connect(socket: WebSocket, sessionId: string | null): Promise<void> {
    const page: Page = { socket, sent: { events: 0, shown: NO_DRAFT, json: {} } };
    try {
      await reloaded(this.#ctx);
      if (sessionId) page.reading = await read(this.#ctx, sessionId);
    } catch (error) {
      lose(page, error);
    }
    this.#pages.add(page);
    this.#update(page);
  }

  /** A change to a stored session sends no event, so the pages that show it read it again. */
  async reread(sessionId: string): Promise<void> {
    const pages = [...this.#pages].filter(({ reading }) => reading?.session.id === sessionId);
    try {
      const reading = await read(this.#ctx, sessionId);
      for (const page of pages) {
        // A log only grows while one turn runs, so the page is sent what is new.
        if (reading.running && page.sent.log === page.reading?.running) page.sent.log &&= reading.running;
        page.reading = reading;
      }
    } catch (error) {
      for (const page of pages) lose(page, error);
    }
    this.changed("sessions");
  }

  setPlugins(urls: readonly string[]): void {
    this.#plugins = urls;
    this.changed();
  }

  /** Tells both the terminal and the pages. */
  warn(message: string): void {
    this.#ctx.warn(message);
  }

  changed(revision?: keyof NonNullable<Frame["revisions"]>): void {
    if (revision) this.#revisions[revision]++;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const page of this.#pages) this.#update(page);
    }, FRAME_MS);
  }

  #poll(): void {
    if (!this.#ctx.app.isWhole()) return;
    const open = [...this.#pages].filter(({ socket }) => socket.readyState === WebSocket.OPEN);
    const stale = open.flatMap(({ reading }) => reading && isStale(this.#ctx, reading) ? reading.session.id : []);
    for (const id of new Set(stale)) this.reread(id);
  }

  #update(page: Page): void {
    if (page.socket.readyState !== WebSocket.OPEN) return void this.#pages.delete(page);
    if (page.socket.bufferedAmount > BACKLOG_BYTES) return this.changed();
    try {
      send(page, this.#difference(page));
    } catch (error) {
      page.reading = undefined;
      send(page, { missing: `Cannot show the session: ${messageOf(error)}` });
    }
  }

  #difference(page: Page): Frame {
    const own = page.reading && this.#ctx.get("sessions")?.get(page.reading.session.id);
    if (own) page.reading = { session: own };
    const { session, running } = page.reading ?? {};
    const whole: Frame = {
      plugins: this.#plugins,
      revisions: this.#revisions,
      activity: this.#activity(),
      warnings: this.warnings.list(),
      live: session
        ? this.#live(session, Boolean(running))
        : { running: false, jobs: [], asks: [...this.starting].flatMap((id) => this.asks.of(id)) },
    };
    const { json } = page.sent;
    const fresh = Object.entries(whole).filter(([key, value]) => json[key] !== (json[key] = JSON.stringify(value)));
    return { ...Object.fromEntries(fresh), ...session && this.#growth(session, running ?? session, page.sent) };
  }

  /** What the log and the draft have gained. */
  #growth(session: SessionView, log: Log, sent: Page["sent"]): Frame {
    const frame: Frame = {};
    if (log !== sent.log) frame.log = { header: log.header, events: log.events.map(abridged) };
    else if (log.events.length > sent.events) frame.log = { events: log.events.slice(sent.events).map(abridged) };
    const draft = this.#drafts.get(session) ?? NO_DRAFT;
    const fresh = draft !== sent.draft;
    const had = fresh ? NO_DRAFT : sent.shown;
    const [text, reasoning] = [draft.text.slice(had.text.length), draft.reasoning.slice(had.reasoning.length)];
    if (fresh || text || reasoning || draft.tool !== had.tool) {
      frame.draft = { fresh, text, reasoning, tool: draft.tool };
    }
    Object.assign(sent, { log, events: log.events.length, draft, shown: { ...draft } });
    return frame;
  }

  #activity(): Frame["activity"] {
    const activity: Record<string, "running" | "waiting"> = {};
    for (const { id, status } of this.#ctx.get("agents")?.list() ?? []) {
      if (this.asks.of(id).length) activity[id] = "waiting";
      else if (status === "running") activity[id] = "running";
    }
    return activity;
  }

  #live(session: SessionView, isElsewhere: boolean): Live {
    const ctx = this.#ctx;
    const agent = ctx.get("agents")?.get(session.id);
    const config = agent?.config ?? ctx.get("agents")?.defaultConfig(session);
    const permission = session.latest("sandbox/mode")?.data.mode;
    const children = (agent && ctx.get("subagents")?.listChildren(agent)) ?? [];
    return {
      running: agent?.status === "running",
      isStored: !agent && !isElsewhere,
      isElsewhere,
      asks: this.asks.of(session.id),
      jobs: (agent && ctx.get("jobs")?.list(agent)) ?? [],
      subagents: children.filter(({ status }) => status === "running").map(({ id, label }) => ({ id, label })),
      isGoalArmed: agent && ctx.get("goals")?.isArmed(agent),
      outputs: this.#outputs.get(session),
      inbox: inboxOf(session),
      config,
      permission: agent ? permission : ctx.get("sandboxPolicy")?.override ?? permission,
      context: ctx.get("tokenMeter")?.measure(session, config),
    };
  }
}

/** Waits out a reload. It does not wait for a session that is opening, which may itself be waiting for a person. */
export async function reloaded(ctx: Context<["app"]>): Promise<void> {
  if (!ctx.app.isWhole()) await ctx.settled();
}

/** A program may pass a tool far more than a page could take in or show. */
function abridged(event: SessionEvent): SessionEvent {
  if (event.type !== "tool/code-dispatch-start" && event.type !== "tool/code-dispatch") return event;
  const data = { ...event.data };
  if (!isRecord(data.arguments)) return event;
  const shorten = (value: unknown) =>
    typeof value === "string" && value.length > SHOWN_LENGTH
      // A copy, since a slice would keep all of it in memory.
      ? `${JSON.parse(JSON.stringify(clip(value, SHOWN_LENGTH)))}\n[The log has all ${value.length} characters.]`
      : value;
  const args = Object.fromEntries(Object.entries(data.arguments).map(([key, value]) => [key, shorten(value)]));
  return { ...event, data: { ...data, arguments: args } } as SessionEvent;
}

function lose(page: Page, error: unknown): void {
  page.reading = undefined;
  send(page, { missing: codeOf(error) === "SESSION_NOT_FOUND" ? GONE : messageOf(error) });
}

function send({ socket }: Page, frame: Frame): void {
  if (socket.readyState === WebSocket.OPEN && Object.keys(frame).length) socket.send(JSON.stringify(frame));
}
