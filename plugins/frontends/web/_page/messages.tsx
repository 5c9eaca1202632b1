/** The entries that are neither answers nor calls: a person's messages and commands, context, and notices. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { clip, counted } from "../../../../lib/text/mod.ts";
import { SHELL, unheardIn } from "../../../core/conversation/mod.ts";
import { textOf } from "../../../core/llm/mod.ts";
import { projection } from "../../../core/sessions/mod.ts";
import { contextLabel, type Entry, filesIn, splitPatch } from "../../../history/transcript/mod.ts";
import type { Node } from "./chat.tsx";
import { PERMISSIONS } from "./choices.tsx";
import type { Host } from "./host.tsx";
import { kept } from "./kept.tsx";
import { Markdown } from "./markdown.tsx";
import { Printed } from "./output.tsx";
import { Code, CopyButton, FileDiffs, Fold, Icon, IconButton, Images } from "./parts.tsx";
import { unsentIn, written } from "./unsent.tsx";

export const name = "messages";
export const inject = ["host", "slots", "layout", "composer"] as const;

/** A longer message, as after a paste, is folded. */
const [SHOWN_LINES, SHOWN_LENGTH] = [12, 1500];
const KEY_PROBLEMS = ["MISSING_CREDENTIAL", "AUTH"];

/** The seq at which the latest turn began or ended, and the latest turn that changed a file. */
const latest = projection(() => ({ edge: -1, changingTurn: 0 }), (state, { type, seq, data }) => {
  if (type === "turn/start" || type === "turn/end") state.edge = seq;
  if (type === "checkpoint/total") state.changingTurn = data.turn;
  return state;
});

export function apply({ host, slots, layout, composer }: Context<typeof inject>): void {
  const node = <Kind extends Entry["kind"]>(key: Kind, View: (props: Node<Kind>) => VNode | null) =>
    slots.register("conversation.chat.node", { key }, View);

  node("user", User);
  node(
    "command",
    ({ entry }) => entry.name === SHELL ? <Shell entry={entry} /> : <Command host={host} entry={entry} />,
  );
  node("notice", ({ entry }) => entry.end ? <Ended entry={entry} /> : <Notice {...entry} />);
  node("context", ({ entry: { message } }) => {
    const label = contextLabel(message);
    return label === undefined ? null : (
      <Fold class="aside" summary={inert(label)}>
        <Code text={textOf(message.content)} />
        <Images host={host} content={message.content} />
      </Fold>
    );
  });
  node("summary", ({ entry }) => (
    <Fold class="aside" summary="Compacted: the model now sees a summary of the above">
      <Markdown text={entry.text} />
    </Fold>
  ));

  function User({ entry }: Node<"user">): VNode {
    const text = textOf(entry.message.content);
    const edit = kept<{ text: string }>(`edit/${host.id.value}/${entry.seq}`);
    const [isWhole, setWhole] = useState(false);
    const lines = text.split("\n");
    const start = clip(lines.slice(0, SHOWN_LINES).join("\n"), SHOWN_LENGTH);
    const isEditing = edit.use().text !== undefined;
    return (
      <div class="user">
        <Images host={host} content={entry.message.content} />
        {isEditing ? <Resend entry={entry} /> : (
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

  function Resend({ entry: { message, seq, turn } }: Node<"user">): VNode {
    const [session, { running }] = [host.session.use()!, host.live.use()];
    const edit = kept<{ text: string }>(`edit/${session.id}/${seq}`);
    const { text = "" } = edit.use();
    const field = useRef<HTMLTextAreaElement>(null);
    const [takesBack, setTakesBack] = useState(true);
    const [isSending, setSending] = useState(false);
    const hasChanges = latest(session).changingTurn >= turn!;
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

  function Shell({ entry: { input, result } }: Node<"command">): VNode {
    const summary = (
      <>
        <Icon name="terminal" />
        <b>You ran</b>
        <span class="subject">{inert(input)}</span>
        {result?.ok === false && <span class="badge error">Failed</span>}
        {!result && <span class="spinner" role="img" aria-label="Running" />}
      </>
    );
    const SoFar = () => <Printed text={host.live.use().outputs?.[SHELL] ?? ""} follows />;
    return <Fold class="card" summary={summary} open>{result ? <Printed text={result.text} /> : <SoFar />}</Fold>;
  }

  /** A turn that did not complete. While it is the latest, it offers the ways on. */
  function Ended({ entry: { seq, text, isError, end } }: Node<"notice">): VNode {
    const session = host.session.use();
    const code = end?.kind === "error" ? end.error.code : "";
    const canGoOn = session && latest(session).edge === seq && session.header.origin !== "subagent";
    // The host's own words are for a command line.
    const said = code === "MISSING_CREDENTIAL"
      ? "This model's provider has no API key. Add one, or choose another model."
      : text;
    return (
      <>
        {canGoOn && <Unheard host={host} />}
        <div class={`notice ended ${isError ? "error" : ""}`}>
          <span>{inert(said)}</span>
          {canGoOn && KEY_PROBLEMS.includes(code) && (
            <button
              type="button"
              class="button"
              onClick={() => layout.settings.set("providers")}
            >
              Open the keys
            </button>
          )}
          {canGoOn && (
            <button type="button" class="button" onClick={() => composer.run("/retry")}>
              {isError ? "Retry" : "Go on"}
            </button>
          )}
        </div>
      </>
    );
  }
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

function Notice({ text, isError }: { text: string; isError: boolean }): VNode {
  return <p class={`notice ${isError ? "error" : ""}`}>{inert(text)}</p>;
}

function Command({ host, entry: { name, input, result } }: Node<"command"> & { host: Host }): VNode {
  // The picker runs this one, and has its own words.
  if (name === "permission" && result?.ok && Object.hasOwn(PERMISSIONS, input)) {
    return <Notice text={`Permission: ${PERMISSIONS[input as keyof typeof PERMISSIONS]}`} isError={false} />;
  }
  const [text, patch] = splitPatch(result?.text ?? "");
  // Several lines may be a table, whose columns are made of spaces.
  const output = <span class={text.trim().includes("\n") ? "lines" : ""}>{inert(text)}</span>;
  return (
    <>
      <p class={`notice ${result?.ok === false ? "error" : ""}`}>
        <code>{inert(`/${name} ${input}`.trim())}</code> {result ? output : <span class="spinner" />}
        {!result && <button type="button" class="button quiet" onClick={() => host.stop()}>Cancel</button>}
      </p>
      {patch && (
        <div class="card">
          <FileDiffs files={filesIn(patch)} />
        </div>
      )}
    </>
  );
}
