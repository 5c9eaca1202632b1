/** What approvals, questions and plan reviews have in common. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Host } from "./host.tsx";
import { kept } from "./kept.tsx";

/** A click or a key that comes sooner than this after a panel was meant for whatever was there before. */
const SETTLE_MS = 400;

interface Props {
  host: Host;
  label: string;
  buttons: VNode;
  children: ComponentChildren;
}

/** It takes the focus itself, never a button, and not from somebody who is writing. */
export function Panel({ host, label, buttons, children }: Props): VNode {
  const panel = useRef<HTMLElement>(null);
  const [isSettled, setSettled] = useState(false);
  const { asks } = host.live.value;
  useLayoutEffect(() => {
    if (document.activeElement?.matches("body, .composer :placeholder-shown")) panel.current!.focus();
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  return (
    <section class="ask" aria-label={label} tabIndex={-1} ref={panel}>
      <div class="ask-body">{children}</div>
      <fieldset class="ask-buttons" disabled={!isSettled}>
        {buttons}
        {asks.length > 1 && <span class="badge">{asks.length - 1} more waiting</span>}
        {host.id.value && <button type="button" class="button quiet" onClick={() => host.stop()}>Stop</button>}
      </fieldset>
    </section>
  );
}

/** A hook: the reply so far, which is still there after a reload or a visit to another session. */
export function useReply<Reply>(host: Host, askId: string, initial: Reply): [Reply, (reply: Reply) => void] {
  const cell = kept<{ askId: string; reply: Reply }>(`reply/${host.id.value ?? "new"}`);
  const saved = cell.use();
  const sessionId = host.id.value;
  // It is forgotten once the host has stopped asking, and not when the person looks elsewhere or the connection drops.
  useLayoutEffect(() => () => {
    const isOver = host.id.value === sessionId && !host.live.value.asks.some(({ id }) => id === askId);
    if (isOver && !host.trouble.value && cell.value.askId === askId) cell.set({});
  }, []);
  return [saved.askId === askId ? saved.reply! : initial, (reply) => cell.set({ askId, reply })];
}
