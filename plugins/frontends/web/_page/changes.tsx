/** What a turn has changed, file by file, and the ways to take it back. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Context, inert, type Services } from "tenon";
import { counted, oneLine } from "../../../../lib/text/mod.ts";
import { REWIND_LABELS, rewindPoints } from "../../../execution/checkpoints/mod.ts";
import { type Entry, filesIn } from "../../../history/transcript/mod.ts";
import { Cell } from "./cell.tsx";
import css from "./changes.css" with { type: "text" };
import { Action } from "./pane_parts.tsx";
import { FileDiffs, Fold, Icon } from "./parts.tsx";
import * as review from "./review.tsx";

declare module "tenon" {
  interface Services {
    /** Opens the dialog that `/rewind` stands for. */
    rewind: { pick(): void };
  }
}

export const name = "changes";
export const inject = ["host", "slots", "composer"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, composer } = ctx;
  const isPicking = new Cell(false);

  ctx.provide("rewind", { pick: () => isPicking.set(true) });
  ctx.plugin(review);
  ctx.inject(["review", "slots"], ({ review, slots }) => {
    slots.register("conversation.chat.node", { key: "total" }, ({ entry }) => <Total entry={entry} pane={review} />);
  });
  slots.style(css);
  slots.register("conversation.chat.node", { key: "changes" }, Changes);
  slots.register("overlay", {}, () => isPicking.use() && <Rewind />);

  function Total(
    { entry: { turn, summary }, pane }: { entry: Entry & { kind: "total" }; pane: Services["review"] },
  ): VNode {
    return (
      <p class="notice total">
        <span>Turn {turn}: {inert(summary)}</span>
        <Action label={`Review turn ${turn}`} onClick={() => pane.open(turn)}>Review</Action>
        {pane.undoable.use() === turn && <Action onClick={() => composer.run(`/undo turn ${turn}`)}>Undo</Action>}
      </p>
    );
  }

  function Rewind(): VNode {
    const dialog = useRef<HTMLDialogElement>(null);
    const points = rewindPoints(host.session.value ?? { events: [] }).reverse();
    useLayoutEffect(() => dialog.current!.showModal(), []);
    function onSubmit(event: SubmitEvent): void {
      const form = new FormData(event.currentTarget as HTMLFormElement, event.submitter);
      if (form.has("part")) composer.run(`/rewind ${form.get("turn")} ${form.get("part")}`);
    }
    return (
      <dialog class="rewind" aria-label="Rewind" ref={dialog} onClose={() => isPicking.set(false)}>
        <form method="dialog" onSubmit={onSubmit}>
          <fieldset>
            <legend>{points.length ? "Go back to just before which message?" : "There is no earlier message."}</legend>
            {points.map(({ turn, text }, index) => (
              <label key={turn} class="option">
                <input type="radio" name="turn" value={turn} checked={index === 0} />
                <span>{inert(oneLine(text, 200)) || "An image"}</span>
              </label>
            ))}
          </fieldset>
          <div class="actions">
            {points.length > 0 &&
              Object.entries(REWIND_LABELS).map(([part, label], index) => (
                <button type="submit" key={part} class={`button ${index ? "" : "primary"}`} name="part" value={part}>
                  {label}
                </button>
              ))}
            <button type="submit" class="button">Cancel</button>
          </div>
        </form>
      </dialog>
    );
  }
}

function Changes({ entry: { summary, count, patch } }: { entry: Entry & { kind: "changes" } }): VNode | null {
  // Only the repository changed, which the turn's total says.
  if (count === 0) return null;
  const files = filesIn(patch);
  const more = count - files.length;
  const head = (
    <>
      <Icon name="edit" />
      <b>{inert(summary)}</b>
    </>
  );
  return (
    <Fold class="card" summary={head} open>
      <FileDiffs files={files} />
      {more > 0 && <p class="prose hint">{counted(more, "more file")}; Review has them.</p>}
    </Fold>
  );
}
