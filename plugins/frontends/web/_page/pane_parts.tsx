/** What Settings, the review pane and the trajectory share. */
import type { ComponentChildren, RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Context, inert, messageOf } from "tenon";
import type * as z from "zod";
import type { Methods } from "../_api.ts";
import type { Cell } from "./cell.tsx";
import type { Host, Result } from "./host.tsx";

type Params<Name extends keyof Methods> = z.input<Methods[Name]["params"]>;

const PAUSE_MS = 100;

export interface Work {
  isBusy: boolean;
  error?: string;
  /** Does nothing while the last is still going. */
  run(task: () => unknown): Promise<void>;
}

/** A hook: one thing at a time for a part of the page, with its failure kept to be shown there. */
export function useWork(): Work {
  const isRunning = useRef(false);
  const [state, setState] = useState<Omit<Work, "run">>({ isBusy: false });
  async function run(task: () => unknown): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const error = await Promise.try(task).then(() => undefined, messageOf);
    isRunning.current = false;
    setState({ isBusy: false, error });
  }
  return { ...state, run };
}

interface ActionProps {
  work?: Work;
  /** A submit button has none. */
  onClick?(): unknown;
  /** It keeps the focus, which a `disabled` one would drop. */
  isOff?: boolean;
  label?: string;
  class?: string;
  children: ComponentChildren;
}

/** A button that acts once for one press, even of a key that is held down. */
export function Action({ work, onClick, isOff, label, class: name = "", children }: ActionProps): VNode {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${name}`}
      aria-label={label}
      aria-disabled={isOff || work?.isBusy}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={() => !isOff && onClick && (work ? work.run(onClick) : onClick())}
    >
      {children}
    </button>
  );
}

export function Problem({ text }: { text?: string }): VNode | null {
  return text ? <p class="problem" role="alert">{inert(text)}</p> : null;
}

/** A hook: it changes when the host has, or the person is back from another window, where they may have changed files. */
export function useRevision(host: Host): string {
  const [returns, setReturns] = useState(0);
  useEffect(() => {
    const leave = new AbortController();
    addEventListener("focus", () => setReturns((count) => count + 1), leave);
    return () => leave.abort();
  }, []);
  return `${host.revisions.host.use()} ${returns}`;
}

/** `host.useCall` for an answer that takes work: however often `revision` changes, one call at a time is made. */
export function usePacedCall<Name extends keyof Methods>(
  host: Host,
  name: Name,
  params: Params<Name>,
  revision: string,
): { value?: Result<Name>; error?: string; revision: string } {
  const latest = useRef(revision);
  latest.current = revision;
  const [asked, setAsked] = useState<{ revision: string; lastAnswer?: object }>({ revision });
  const answer = host.useCall(name, params, asked.revision);
  const isDue = revision !== asked.revision && answer !== asked.lastAnswer && Object.keys(answer).length > 0;
  useEffect(() => {
    if (!isDue) return;
    const timer = setTimeout(() => setAsked({ revision: latest.current, lastAnswer: answer }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [isDue]);
  return { ...answer, revision: asked.revision };
}

/** A hook: the element takes the focus whenever `state` changes, though not at first. */
export function useFocusAfter<T extends HTMLElement>(state: unknown, selector?: string): RefObject<T | null> {
  const element = useRef<T>(null);
  const first = useRef(true);
  useLayoutEffect(() => {
    if (!first.current) (selector ? element.current?.querySelector<HTMLElement>(selector) : element.current)?.focus();
    first.current = false;
  }, [state]);
  return element;
}

/** Makes a cell outlast a reload of this tab, for as long as the same session is open. */
export function remember<T>(ctx: Context<["host"]>, name: string, cell: Cell<T>): void {
  const [id, value] = JSON.parse(sessionStorage.getItem(name) ?? "[]");
  if (id === (ctx.host.id.value ?? "")) cell.set(value ?? undefined);
  ctx.effect(() =>
    cell.watch(() => sessionStorage.setItem(name, JSON.stringify([ctx.host.id.value ?? "", cell.value])))
  );
}
