/** The conversation: one node for each entry of the transcript, then the reply that is arriving. */
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Context } from "tenon";
import { textOf } from "../../../core/llm/mod.ts";
import type { Feedback } from "../../../history/feedback/mod.ts";
import { contextLabel, ended, type Entry, transcriptOf } from "../../../history/transcript/mod.ts";
import { Cell } from "./cell.tsx";
import css from "./chat.css" with { type: "text" };
import { Markdown } from "./markdown.tsx";
import { CopyButton, Fold, IconButton, Logo } from "./parts.tsx";
import { picked } from "./unsent.tsx";
import { Unheard } from "./user.tsx";

export const name = "chat";
export const inject = ["host", "slots", "layout"] as const;

/** How many entries are rendered at first, and added by each request for earlier ones. */
const WINDOW = 80;

export type Node<Kind> = { entry: Entry & { kind: Kind } };

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, layout } = ctx;
  /** Null where ratings cannot be kept. */
  const ratings = new Cell<readonly Feedback[] | null | undefined>(undefined);

  slots.style(css);
  slots.register(
    "conversation.view",
    { key: "chat", label: "Chat", children: { "conversation.chat.node": "keyed" } },
    () => <Chat key={host.id.use()} />,
  );
  slots.register("conversation.chat.node", { key: "answer" }, Answer);

  function Chat(): VNode {
    const [id, session] = [host.id.value, host.session.use()];
    const { value } = host.useCall("ratings", id ? { id } : undefined);
    useLayoutEffect(() => ratings.set(value), [value]);
    const entries = session ? transcriptOf(session).entries : [];
    const [match, [count, setCount]] = [host.match.use(), useState(WINDOW)];
    const scroller = useRef<HTMLDivElement>(null);
    /** `fromEnd` is the distance to keep while entries are added above, and `match` the last that was brought into view. */
    const view = useRef({ isAtEnd: true, first: 0, top: 0, fromEnd: 0, match: -1 }).current;
    const found = match === undefined ? -1 : placeOf(entries, match);
    const isNewMatch = found >= 0 && match !== view.match;
    if (isNewMatch) view.isAtEnd = false;
    // Entries leave at the top only while the reader is at the end.
    const first = Math.max(0, entries.length - count);
    if (isNewMatch) view.first = Math.max(0, Math.min(first, found - 3));
    else view.first = view.isAtEnd ? first : Math.min(view.first, first);

    const follow = () => void (view.isAtEnd && scroller.current?.scrollTo(0, scroller.current.scrollHeight));
    useLayoutEffect(() => {
      const box = scroller.current!;
      if (view.fromEnd) box.scrollTop = box.scrollHeight - view.fromEnd;
      if (isNewMatch) box.querySelector(".found")?.scrollIntoView({ block: "center" });
      if (isNewMatch) view.match = match!;
      view.fromEnd = 0;
      follow();
    });
    useLayoutEffect(() => {
      const observer = new ResizeObserver(follow);
      observer.observe(scroller.current!);
      observer.observe(scroller.current!.querySelector(".column")!);
      const unwatch = layout.sent.watch(() => {
        view.isAtEnd = true;
        follow();
      });
      return () => {
        observer.disconnect();
        unwatch();
      };
    }, []);
    function onScroll({ currentTarget }: Event): void {
      const { scrollTop, scrollHeight, clientHeight } = currentTarget as HTMLElement;
      view.isAtEnd = scrollHeight - scrollTop - clientHeight < 24 || (view.isAtEnd && scrollTop >= view.top);
      view.top = scrollTop;
    }
    function showEarlier(): void {
      view.isAtEnd = false;
      view.fromEnd = scroller.current!.scrollHeight - scroller.current!.scrollTop;
      setCount(entries.length - view.first + WINDOW);
    }
    /** What a reader unfolds stays where it is, and is not pushed up by following the end. */
    function onClick({ target }: Event): void {
      if ((target as Element).closest(".fold-head") && !host.live.value.running) view.isAtEnd = false;
    }

    return (
      <div
        class="chat"
        ref={scroller}
        onScroll={onScroll}
        onClick={onClick}
        role="region"
        aria-label="Conversation"
        tabIndex={0}
      >
        {entries.length === 0 && (!id || session?.events.every(({ type }) => type !== "turn/start")) && <Welcome />}
        <div class="column">
          {view.first > 0 && <button type="button" class="button earlier" onClick={showEarlier}>Show earlier</button>}
          {entries.slice(view.first).map((entry, index) => (
            <Still key={entry.seq} entry={entry} isFound={view.first + index === found} />
          ))}
          <Arriving onGrowth={follow} />
        </div>
      </div>
    );
  }

  /** Renders again only when its entry is replaced. Nothing in a stored session is at work, whatever its log says. */
  function Still({ entry, isFound }: { entry: Entry; isFound: boolean }): VNode {
    const { isStored } = host.live.value;
    const node = useMemo(
      () => (
        <slots.Slot
          name="conversation.chat.node"
          pick={entry.kind}
          props={{ entry: isStored ? ended(entry) : entry }}
        />
      ),
      [entry, isStored],
    );
    return isFound ? <div class="found">{node}</div> : node;
  }

  function Arriving({ onGrowth }: { onGrowth(): void }): VNode {
    const [{ text, reasoning, tool }, { running, isElsewhere, asks }] = [host.draft.use(), host.live.use()];
    useLayoutEffect(onGrowth);
    const doing = tool ? `Writing a call to ${tool}` : reasoning && !text ? "Thinking" : "Working";
    return (
      <>
        {running && <Unheard host={host} />}
        {(text || reasoning) && <Said text={text} reasoning={reasoning} isGrowing />}
        <p class="status" role="status">
          {(running || isElsewhere) && !asks.length && (
            <>
              <span class="spinner" />
              {isElsewhere ? "Working in another Tenon" : doing}…
            </>
          )}
        </p>
      </>
    );
  }

  function Answer({ entry: { message, turnEnd } }: Node<"answer">): VNode {
    const [id, text, rated] = [host.id.value!, textOf(message.content), ratings.use()];
    const reasoning = message.content.map((block) => block.type === "reasoning" ? block.text : "").join("");
    const { rating, version } = rated?.find(({ messageId }) => messageId === message.id) ?? {};
    const rate = async (next: Feedback["rating"]) =>
      ratings.set(
        await host.send("rate", { id, messageId: message.id, version, rating: next === rating ? undefined : next }) ??
          rated,
      );
    const branch = () => host.attempt(host.call("fork", { id, through: turnEnd }).then((id) => host.open(id)));
    return (
      <>
        {useMemo(() => <Said text={text} reasoning={reasoning} />, [text, reasoning])}
        {turnEnd !== undefined && text && (
          <div class="actions answer-actions">
            <CopyButton text={text} />
            {rated && (
              <IconButton
                icon="good"
                label="Good answer"
                pressed={rating === "positive"}
                onClick={() => rate("positive")}
              />
            )}
            {rated && (
              <IconButton
                icon="bad"
                label="Bad answer"
                pressed={rating === "negative"}
                onClick={() => rate("negative")}
              />
            )}
            <IconButton icon="fork" label="Branch from here" onClick={branch} />
          </div>
        )}
      </>
    );
  }

  function Welcome(): VNode {
    const [info, { model }] = [host.info.use(), picked.use()];
    const { ready = [] } = info ?? {};
    const missingKey = !ready.includes(model?.split("/")[0] ?? "") && info?.missingKey;
    return (
      <div class="welcome">
        <Logo />
        <h2>What shall we work on?</h2>
        <p class="hint">
          Type <kbd>/</kbd> for commands, <kbd>@</kbd> for files and <kbd>!</kbd> for the shell. Paste or drop an image.
        </p>
        {missingKey && (
          <button type="button" class="button primary" onClick={() => layout.settings.set("providers")}>
            Add {missingKey} to begin
          </button>
        )}
        {missingKey && ready.length > 0 && <p class="hint">Or choose a model below. Ready: {ready.join(", ")}.</p>}
      </div>
    );
  }
}

/** The entry that shows an event: the last one that began by then, or else the first. */
function placeOf(entries: readonly Entry[], seq: number): number {
  const isShown = (entry: Entry) => entry.kind !== "context" || contextLabel(entry.message) !== undefined;
  const place = entries.findLastIndex((entry) => entry.seq <= seq && isShown(entry));
  return place < 0 ? entries.findIndex(isShown) : place;
}

function Said({ text, reasoning, isGrowing }: { text: string; reasoning: string; isGrowing?: boolean }): VNode {
  return (
    <div class="answer">
      {reasoning.trim() && (
        <Fold class="aside" summary="Reasoning">
          <Markdown text={reasoning} isGrowing={isGrowing} />
        </Fold>
      )}
      {text && <Markdown text={text} isGrowing={isGrowing} />}
    </div>
  );
}
