/** One list of all that a session or a turn has changed, with each file's diff, and undo and redo. */
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { oneLine } from "../../../../lib/text/mod.ts";
import { projection, type SessionView } from "../../../core/sessions/mod.ts";
import { type Review, rewindPoints } from "../../../execution/checkpoints/mod.ts";
import { Cell } from "./cell.tsx";
import { Action, Problem, remember, usePacedCall, useRevision, useWork } from "./pane_parts.tsx";
import css from "./review.css" with { type: "text" };
import { ChangedFiles } from "./review_files.tsx";

declare module "tenon" {
  interface Services {
    review: {
      /** Shows the review pane, for one turn or else the whole session. */
      open(turn?: number): void;
      /** The turn that an undo would take back, while the conversation is shown. */
      undoable: Cell<number | undefined>;
    };
  }
}

export const name = "review";
export const inject = ["host", "slots", "layout"] as const;

/**
 * The seqs of the last events after which the changes may be different, or 0 if there never were any. `settled` leaves
 * out those in the middle of a turn, where counting them again would keep the agent waiting.
 */
const changedAt = projection(() => ({ any: 0, settled: 0 }), (last, { type, seq, data }) => {
  if (!last.any && type !== "checkpoint/start") return last;
  if (/^(checkpoint\/total|command\/done|turn\/end)$/.test(type)) return { any: seq, settled: seq };
  const isEdit = type === "tool/result" && data.meta?.diff !== undefined;
  return isEdit || type.startsWith("checkpoint/") ? { ...last, any: seq } : last;
});

/** The last turn that changed something. */
const newestTurn = projection(() => 0, (last, { type, data }) => type === "checkpoint/total" ? data.turn : last);

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, layout } = ctx;
  const scope = new Cell<number | undefined>(undefined);
  const undoable = new Cell<number | undefined>(undefined);
  remember(ctx, "view", layout.view);
  remember(ctx, "review", scope);
  // A turn that was picked long ago would hide what has changed since.
  ctx.effect(() => layout.view.watch(() => layout.view.value !== "review" && scope.set(undefined)));

  function open(turn?: number): void {
    scope.set(turn);
    layout.view.set("review");
    // The button that led here is gone with the chat.
    requestAnimationFrame(() => document.querySelector<HTMLElement>(".review")?.focus());
  }

  ctx.provide("review", { open, undoable });
  slots.style(css);
  slots.register("conversation.view", { key: "review", label: "Review", order: 0.5 }, () => {
    const session = host.session.use();
    return (
      <div class="review" role="region" aria-label="Review" tabIndex={0}>
        {session && <Pane key={session.id} session={session} />}
      </div>
    );
  });
  slots.register("conversation.input.dock", { order: -1 }, () => {
    const session = host.session.use();
    return session && changedAt(session).settled > 0 && <Total key={session.id} session={session} />;
  });

  const useReview = ({ id }: SessionView, seq: number, turn?: number) =>
    usePacedCall(host, "review", { id, turn }, `${seq} ${useRevision(host)}`);

  function Total({ session }: { session: SessionView }): VNode | null {
    const { summary, next, turns = [] } = useReview(session, changedAt(session).settled).value ?? {};
    // Until the answer has the newest turn, the button would stand by the one before.
    const newest = newestTurn(session);
    const turn = turns.some(({ turn }) => turn >= newest) ? next?.undo : undefined;
    useLayoutEffect(() => {
      undoable.set(turn);
      return () => undoable.set(undefined);
    }, [turn]);
    if (!summary) return null;
    return (
      <button type="button" class="line reviewing" onClick={() => open()}>
        <b>Files</b>
        <span class="subject">{summary}</span>
        <span class="hint">Review</span>
      </button>
    );
  }

  function Pane({ session }: { session: SessionView }): VNode {
    const turn = scope.use();
    const { value: review, error, revision } = useReview(session, changedAt(session).any, turn);
    if (session.header.origin === "subagent") {
      return <p class="hint">A subagent's changes are reviewed in its parent's session.</p>;
    }
    if (review === null) return <p class="hint">Undo is switched off, so no changes are kept.</p>;
    if (!review) return error ? <Problem text={error} /> : <p class="hint">Looking for changes…</p>;
    const { summary, files, turns, warnings } = review;
    const gap = session.events.findLast((event) => event.type === "checkpoint/gap")?.data.text;
    const nothing = turns.length === 0
      ? "No files have changed yet."
      : turn
      ? "This turn is undone."
      : "No changes stand.";
    return (
      <>
        <div class="bar">
          {turns.length > 0 && <Scope session={session} turns={turns} />}
          <h2>{summary || nothing}</h2>
          {turns.length > 0 && <Restore id={session.id} next={review.next} />}
        </div>
        {summary.includes("git repository") && (
          <p class="hint">Undo also takes back what happened to its commits, branches and index.</p>
        )}
        {[...warnings, gap].map((text) => text && <p key={text} class="hint">{inert(text)}</p>)}
        <ChangedFiles key={turn} {...{ host, files, revision }} about={{ id: session.id, turn }} />
      </>
    );
  }

  function Scope({ session, turns }: { session: SessionView; turns: Review["turns"] }): VNode {
    const asked = useMemo(() => new Map(rewindPoints(session).map(({ turn, text }) => [turn, text])), [turns]);
    return (
      <select
        class="field"
        aria-label="Changes of"
        value={scope.value ?? ""}
        onChange={(event) => scope.set(Number(event.currentTarget.value) || undefined)}
      >
        <option value="">The whole session</option>
        {turns.toReversed().map(({ turn, isUndone }) => (
          <option key={turn} value={turn}>
            Turn {turn}
            {isUndone && " (undone)"}
            {asked.get(turn) && `: ${inert(oneLine(asked.get(turn)!, 60))}`}
          </option>
        ))}
      </select>
    );
  }

  /** By command, so that the conversation records it and every tab hears of it. */
  function Restore({ id, next }: { id: string; next: Review["next"] }): VNode {
    const work = useWork();
    const [outcome, setOutcome] = useState("");
    const { running } = host.live.use();
    async function restore(action: keyof typeof next): Promise<void> {
      setOutcome("");
      const result = await host.call("command", { id, line: `/${action} turn ${next[action]}` });
      if (!result?.ok) throw new Error(result?.text);
      setOutcome(result.text);
    }
    return (
      <>
        <span class="buttons" title={running ? "Stop the agent first, or wait" : undefined}>
          {([["undo", "Undo"], ["redo", "Redo"]] as const).map(([action, label]) => (
            <Action
              key={action}
              work={work}
              isOff={running || !next[action]}
              onClick={() => restore(action)}
            >
              {next[action] ? `${label} turn ${next[action]}` : label}
            </Action>
          ))}
        </span>
        <div class="outcome">
          <p class="hint" role="status">{inert(outcome)}</p>
          <Problem text={work.error} />
        </div>
      </>
    );
  }
}
