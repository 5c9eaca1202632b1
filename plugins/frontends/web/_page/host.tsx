/** The page's link to the host: calls go out as POSTs, and state comes in over a socket that resyncs on each connect. */
import { useEffect, useState } from "preact/hooks";
import { type Context, messageOf } from "tenon";
import type * as z from "zod";
import type { SessionEvent, SessionView } from "../../../core/sessions/mod.ts";
import type { Methods } from "../_api.ts";
import type { Draft, Frame, Live, Warning } from "../_wire.ts";
import { Cell } from "./cell.tsx";

export type Result<Name extends keyof Methods> = Awaited<ReturnType<Methods[Name]["run"]>>;
type Params<Name extends keyof Methods> = z.input<Methods[Name]["params"]>;

const IDLE: Live = { running: false, asks: [], jobs: [] };
const NO_DRAFT: Draft = { reasoning: "", text: "" };
const RETRY_MS = 1000;
const LOST = "The connection to Tenon is lost. Trying again…";
const UNREACHABLE = "Tenon cannot be reached, so that was not done.";

declare module "tenon" {
  interface Services {
    host: Host;
  }
}

export const name = "host";

export function apply(ctx: Context<[]>): void {
  const host = new Host();
  ctx.effect(() => host.start());
  ctx.provide("host", host);
}

export class Host {
  /** The session that the address names; none for a new one. */
  readonly id = new Cell<string | undefined>(undefined);
  /** The seq of the event that the address points at, as after a search. */
  readonly match = new Cell<number | undefined>(undefined);
  /** Its id, header and events, which are all that a projection reads. The events grow in place. */
  readonly session = new Cell<SessionView | undefined>(undefined);
  readonly draft = new Cell(NO_DRAFT);
  readonly live = new Cell(IDLE);
  readonly activity = new Cell<NonNullable<Frame["activity"]>>({});
  readonly plugins = new Cell<readonly string[]>([]);
  readonly revisions = { sessions: new Cell(0), host: new Cell(0) };
  readonly info = new Cell<Result<"host"> | undefined>(undefined);
  /** They come later than `info`, since servers are asked. */
  readonly models = new Cell<Result<"models">>([]);
  /** Why nothing can be shown or sent for now. */
  readonly trouble = new Cell<string | undefined>(undefined);
  /** What has just failed in this tab. */
  readonly warning = new Cell<string | undefined>(undefined);
  /** The host's own, which all tabs show. */
  readonly warnings = new Cell<readonly Warning[]>([]);
  #socket?: WebSocket;

  start(): () => void {
    const follow = () => this.#follow();
    addEventListener("hashchange", follow);
    const unwatch = this.revisions.host.watch(() => {
      this.attempt(this.call("host", {}).then((info) => this.info.set(info)));
      this.attempt(this.call("models", {}).then((models) => this.models.set(models)));
    });
    follow();
    return () => {
      removeEventListener("hashchange", follow);
      unwatch();
      this.#socket?.close();
      this.#socket = undefined;
    };
  }

  /** Shows a session, or the start of a new one. */
  open(id?: string): void {
    history.pushState(null, "", id ? `#${id}` : "/");
    this.#follow();
  }

  /** A path under `/api`, with the key that it needs. */
  url(path: string, query: Record<string, string> = {}): string {
    return `/api/${path}?${new URLSearchParams({ ...query, key: localStorage.getItem("key") ?? "" })}`;
  }

  /** Rejects with what the host said. */
  async call<Name extends keyof Methods>(name: Name, params: Params<Name>): Promise<Result<Name>> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(this.url(name), { method: "POST", headers, body: JSON.stringify(params) })
      .catch(() => Promise.reject(new Error(UNREACHABLE)));
    if (!response.ok) throw new Error(await response.text(), { cause: response.status });
    return response.headers.get("content-type") === headers["content-type"]
      ? response.json()
      : response as Result<Name>;
  }

  /** Shows a failure to the person, and resolves to `undefined` in its place. */
  attempt<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => void this.warning.set(messageOf(error)));
  }

  /** `call`, for a button. */
  send<Name extends keyof Methods>(name: Name, params: Params<Name>): Promise<Result<Name> | undefined> {
    return this.attempt(this.call(name, params));
  }

  /** The person sends or answers something, and so is done with the warnings that are shown. */
  goOn(): void {
    this.warning.set(undefined);
    const warnings = this.warnings.value.map(({ text }) => text);
    if (warnings.length) this.call("seen", { warnings }).catch(() => {});
  }

  /** Stops the open session's turn. */
  stop(): void {
    if (this.id.value) this.send("stop", { id: this.id.value });
  }

  /** A hook: the latest answer to a call, made again when `params` or `revision` change. */
  useCall<Name extends keyof Methods>(
    name: Name,
    params: Params<Name> | undefined,
    revision?: unknown,
  ): { value?: Result<Name>; error?: string } {
    const [answer, setAnswer] = useState({});
    useEffect(() => {
      let isLatest = true;
      if (!params) setAnswer({});
      else {
        this.call(name, params).then((value) => ({ value }), (error) => ({ error: messageOf(error) }))
          .then((answer) => isLatest && setAnswer(answer));
      }
      return () => void (isLatest = false);
    }, [JSON.stringify(params), revision]);
    return answer;
  }

  #follow(): void {
    const { key, session } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    if (key) {
      localStorage.setItem("key", key);
      history.replaceState(null, "", session ? `/#${session}` : "/");
    }
    const [named, seq] = location.hash.slice(1).split("/");
    const id = named || undefined;
    this.match.set(seq ? Number(seq) : undefined);
    if (this.#socket && id === this.id.value) return;
    this.id.set(id);
    this.session.set(undefined);
    this.live.set(IDLE);
    this.draft.set(NO_DRAFT);
    this.#connect();
  }

  #connect(): void {
    this.#socket?.close();
    const socket = this.#socket = new WebSocket(this.url("events", { session: this.id.value ?? "" }));
    const isCurrent = () => socket === this.#socket;
    socket.onopen = () => {
      this.trouble.set(undefined);
      if (this.warning.value === UNREACHABLE) this.warning.set(undefined);
    };
    socket.onmessage = ({ data }) => isCurrent() && this.#receive(JSON.parse(data));
    socket.onclose = async () => {
      if (!isCurrent()) return;
      this.trouble.set(this.trouble.value ?? LOST);
      // Whatever was asked or at work may be so no longer. The next connection tells.
      this.live.set({ ...this.live.value, ...IDLE, subagents: [] });
      this.activity.set({});
      const refused = await this.call("host", {}).then(() => undefined, (error) => error.cause && error.message);
      if (!isCurrent()) return;
      this.trouble.set(refused ?? LOST);
      setTimeout(() => isCurrent() && this.#connect(), RETRY_MS);
    };
  }

  #receive({ log, draft, live, activity, plugins, revisions, missing, warnings }: Frame): void {
    if (log?.header) this.session.set({ id: log.header.id, header: log.header, events: log.events } as SessionView);
    else if (log) {
      for (const event of log.events) (this.session.value!.events as SessionEvent[]).push(event);
      this.session.set(this.session.value);
    }
    if (draft) {
      const { text, reasoning } = draft.fresh ? NO_DRAFT : this.draft.value;
      this.draft.set({ text: text + draft.text, reasoning: reasoning + draft.reasoning, tool: draft.tool });
    }
    if (live) this.live.set(live);
    if (activity) this.activity.set(activity);
    if (plugins) this.plugins.set(plugins);
    if (missing) this.trouble.set(missing);
    if (warnings) this.warnings.set(warnings);
    for (const name of ["sessions", "host"] as const) {
      if (revisions && revisions[name] !== this.revisions[name].value) this.revisions[name].set(revisions[name]);
    }
  }
}
