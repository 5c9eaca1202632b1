import { snapshot, TenonError } from "tenon";
import type { Message } from "../llm/mod.ts";
import { closingEvents } from "./_repair.ts";
import { isSurfaceType, Surface } from "./_surface.ts";
import type {
  EventType,
  Placement,
  Session,
  SessionEvent,
  SessionEvents,
  SessionHeader,
  SessionWriter,
  SurfaceEvent,
  TurnEnd,
} from "./mod.ts";

/** Takes the secrets out of an event. Requests are built from the log, so the model gets none either. */
export type Mask = (event: SessionEvent) => SessionEvent;

/** A session in memory. Each event goes to the writer before it counts. */
export class Log implements Session {
  readonly events: SessionEvent[] = [];
  /** Told of each appended event. */
  observer?: (event: SessionEvent) => void;
  #surface = new Surface();
  #latest = new Map<string, SessionEvent>();
  #writer?: SessionWriter;
  #mask: Mask;
  #state: "open" | "announcing" | "closed" = "open";

  /** `history` is frozen, and is not written again. */
  constructor(readonly header: SessionHeader, history: readonly SessionEvent[], mask: Mask, writer?: SessionWriter) {
    for (const event of history) this.#commit(event, this.#surface.prepare(event));
    this.#mask = mask;
    this.#writer = writer;
  }

  get id(): string {
    return this.header.id;
  }

  get surface(): readonly SurfaceEvent[] {
    return this.#surface.nodes;
  }

  isOnSurface(seq: number): boolean {
    return this.#surface.has(seq);
  }

  latest<K extends EventType>(type: K): SessionEvent<K> | undefined {
    return this.#latest.get(type) as SessionEvent<K> | undefined;
  }

  deriveMessages(): readonly Message[] {
    return this.#surface.messages();
  }

  append<K extends EventType>(type: K, data: SessionEvents[K], placement?: Placement): SessionEvent<K> {
    return this.#append(type, data, Date.now(), placement) as SessionEvent<K>;
  }

  closeTurn(reason?: TurnEnd): void {
    // An interruption happened when the log fell silent, not when it was noticed.
    const time = reason ? Date.now() : this.events.at(-1)?.time ?? 0;
    for (const { type, data, placement } of closingEvents(this, reason)) this.#append(type, data, time, placement);
  }

  sync(): void {
    this.#writer?.sync();
  }

  async flush(): Promise<void> {
    await (this.#writer?.flush?.() ?? this.sync());
  }

  release(): void {
    this.#writer?.release?.();
  }

  isOutdated(): boolean {
    return this.#writer?.isOutdated?.() ?? false;
  }

  close(): void {
    this.#state = "closed";
    this.#writer?.close();
    this.#writer = undefined;
  }

  #append(type: EventType, data: unknown, time: number, placement?: Placement): SessionEvent {
    if (this.#state !== "open") {
      const problem = this.#state === "closed"
        ? "it is closed"
        : "a session/event listener may not append; do it later";
      throw new TenonError("SESSION_NOT_WRITABLE", `Cannot log ${type} in session ${this.id}: ${problem}.`);
    }
    const surfaceOp = placement?.surfaceOp ?? (isSurfaceType(type) ? "append" : undefined);
    const { sourceEventSeqs } = placement ?? {};
    const given = { type, seq: this.events.length, time, data: data ?? {}, surfaceOp, sourceEventSeqs };
    const event = this.#mask(snapshot(given) as SessionEvent);
    const place = this.#surface.prepare(event);
    this.#writer?.write([event]);
    this.#commit(event, place);
    this.#state = "announcing";
    this.observer?.(event);
    if (this.#state === "announcing") this.#state = "open";
    return event;
  }

  #commit(event: SessionEvent, place: () => void): void {
    place();
    this.events.push(event);
    this.#latest.set(event.type, event);
  }
}
