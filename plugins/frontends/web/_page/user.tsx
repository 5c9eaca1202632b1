/** A person's own messages, and sending an earlier one again. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { inert } from "tenon";
import { clip, counted } from "../../../../lib/text/mod.ts";
import { unheardIn } from "../../../core/conversation/mod.ts";
import { textOf } from "../../../core/llm/mod.ts";
import { projection } from "../../../core/sessions/mod.ts";
import type { Node } from "./chat.tsx";
import type { Host } from "./host.tsx";
import { kept } from "./kept.tsx";
import { CopyButton, IconButton, Images } from "./parts.tsx";
import { unsentIn, written } from "./unsent.tsx";

/** A longer message, as after a paste, is folded. */
const [SHOWN_LINES, SHOWN_LENGTH] = [12, 1500];

type Props = Node<"user"> & { host: Host };

/** The latest turn that changed a file. */
const changingTurn = projection(() => 0, (turn, { type, data }) => type === "checkpoint/total" ? data.turn : turn);

export function User({ host, entry }: Props): VNode {
  const text = textOf(entry.message.content);
  const edit = kept<{ text: string }>(`edit/${host.id.value}/${entry.seq}`);
  const [isWhole, setWhole] = useState(false);
  const lines = text.split("\n");
  const start = clip(lines.slice(0, SHOWN_LINES).join("\n"), SHOWN_LENGTH);
  const isEditing = edit.use().text !== undefined;
  return (
    <div class="user">
      <Images host={host} content={entry.message.content} />
      {isEditing ? <Resend host={host} entry={entry} /> : (
        <>
          {text && <p>{inert(isWhole ? text : start)}</p>}
          <div class="actions">
            {start !== text && (
              <button
                type="button"
                class="button quiet"
                aria-expanded={isWhole}
                onClick={() => setWhole(!isWhole)}
              >
                {isWhole
                  ? "Show less"
                  : `Show all${lines.length > SHOWN_LINES ? ` ${counted(lines.length, "line")}` : ""}`}
              </button>
            )}
            {text && <CopyButton text={text} />}
            {entry.turn && <IconButton icon="edit" label="Edit and resend" onClick={() => edit.set({ text })} />}
          </div>
        </>
      )}
    </div>
  );
}

function Resend({ host, entry: { message, seq, turn } }: Props): VNode {
  const [session, { running }] = [host.session.use()!, host.live.use()];
  const edit = kept<{ text: string }>(`edit/${session.id}/${seq}`);
  const { text = "" } = edit.use();
  const field = useRef<HTMLTextAreaElement>(null);
  const [takesBack, setTakesBack] = useState(true);
  const [isSending, setSending] = useState(false);
  const hasChanges = changingTurn(session) >= turn!;
  useLayoutEffect(() => {
    field.current!.focus();
    field.current!.selectionStart = text.length;
  }, []);

  async function resend(): Promise<void> {
    if (isSending || running) return;
    setSending(true);
    const input = written({ ...unsentIn(message), text });
    const copy = await host.send("resend", { id: session.id, turn: turn!, files: hasChanges && takesBack, ...input });
    setSending(false);
    if (!copy) return;
    edit.set({});
    host.open(copy);
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || event.shiftKey || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    if (event.key === "Enter") resend();
    else edit.set({});
  }

  return (
    <div class="resend">
      <textarea
        class="field"
        ref={field}
        aria-label="The message to resend"
        value={text}
        onInput={(event) => edit.set({ text: event.currentTarget.value })}
        onKeyDown={onKeyDown}
      />
      {hasChanges && (
        <label>
          <input type="checkbox" checked={takesBack} onChange={() => setTakesBack(!takesBack)} />{" "}
          Take back the changes to files since this message
        </label>
      )}
      <div class="actions">
        <span class="hint">{running ? "Stop the turn first." : "It goes on in a fork. This session stays."}</span>
        <button type="button" class="button" onClick={() => edit.set({})}>Cancel</button>
        <button type="button" class="button primary" disabled={running} onClick={resend}>Resend</button>
      </div>
    </div>
  );
}

/** What a turn has taken from the queue, and the model has not been sent. */
export function Unheard({ host }: { host: Host }): VNode[] {
  const session = host.session.use();
  return (session ? unheardIn(session) : []).map(({ id, content }) => (
    <div key={id} class="user">
      <Images host={host} content={content} />
      {textOf(content) && <p>{inert(clip(textOf(content), SHOWN_LENGTH))}</p>}
      <div class="actions">
        <CopyButton text={textOf(content)} />
      </div>
    </div>
  ));
}
