/** The frame of the page, which declares the main slots. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { cwdOf, isUse, projection, titleOf } from "../../../core/sessions/mod.ts";
import { Cell } from "./cell.tsx";
import css from "./layout.css" with { type: "text" };
import { baseName, Icon, IconButton } from "./parts.tsx";

export interface Layout {
  /** The key of the settings section that is open. */
  settings: Cell<string | undefined>;
  /** Whether the sidebar is out, at phone width. */
  drawer: Cell<boolean>;
  /** The key of the session's view that is shown. */
  view: Cell<string>;
  /** Set whenever the person sends something, which brings the end of the conversation into view. */
  sent: Cell<undefined>;
}

declare module "tenon" {
  interface Services {
    layout: Layout;
  }
}

export const name = "layout";
export const inject = ["host", "slots"] as const;

export const headingOf = projection(
  () => ({ title: "", archived: false, isUsed: false }),
  (heading, event, { header }) => {
    const { type, data } = event;
    if (type === "session/title") heading.title = data.title;
    else if (type === "subagent/descriptor") heading.title = data.label;
    else if (type === "user/message") heading.title ||= titleOf([data]);
    else if (type === "agent/inbox/spliced") heading.title ||= titleOf(data.inserted);
    else if (type === "session/archived") heading.archived = data.archived;
    heading.isUsed ||= isUse(header, event);
    return heading;
  },
);

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, slots: { Slot } } = ctx;
  const tab = new Cell("chat");
  const layout: Layout = {
    view: tab,
    settings: new Cell<string | undefined>(undefined),
    drawer: new Cell(false),
    sent: new Cell(undefined),
  };
  ctx.provide("layout", layout);
  ctx.effect(() => host.id.watch(() => (tab.set("chat"), layout.drawer.set(false))));
  ctx.effect(() => layout.sent.watch(() => tab.set("chat")));
  ctx.effect(() => {
    const unload = new AbortController();
    matchMedia("(max-width: 760px)").addEventListener("change", () => layout.drawer.set(false), unload);
    return () => unload.abort();
  });
  slots.style(css);
  slots.register("root", {
    children: {
      "sidebar": "single",
      "overlay": "list",
      "conversation.view": "keyed",
      "conversation.composer": "chain",
      "conversation.input.ask": "single",
      "conversation.input.dock": "list",
      "conversation.session.header.actions": "list",
    },
  }, Frame);

  function Frame(): VNode {
    const [trouble, view, isOut] = [host.trouble.use(), tab.use(), layout.drawer.use()];
    useLayoutEffect(() => {
      if (!isOut) return;
      document.querySelector<HTMLElement>(".sidebar button")?.focus();
      return () => queueMicrotask(() => document.querySelector<HTMLElement>(".narrow button")?.focus());
    }, [isOut]);
    return (
      <div class="frame" data-drawer={isOut}>
        <Slot name="sidebar" />
        {isOut && (
          <button
            type="button"
            class="scrim"
            aria-label="Close the sidebar"
            onClick={() => layout.drawer.set(false)}
          />
        )}
        <main inert={isOut}>
          <Header />
          {trouble && <p class="banner" role="alert">{trouble}</p>}
          <Slot name="conversation.view" pick={view} />
          <div class="input">
            <Warnings />
            {view === "chat" && (
              <div class="dock">
                <Slot name="conversation.input.dock" />
              </div>
            )}
            <Slot name="conversation.input.ask" />
            <Composer />
          </div>
        </main>
        <Slot name="overlay" />
      </div>
    );
  }

  function Warnings(): VNode {
    const [own, shared] = [host.warning.use(), host.warnings.use()];
    const dismiss = (warning: string) =>
      warning === own ? host.warning.set(undefined) : host.send("dismiss", { warning });
    return (
      <div class="warnings">
        {[...new Set([...shared, ...own ? [own] : []])].map((warning) => (
          <div key={warning} class="warning" role="alert">
            <span>{inert(warning)}</span>
            <IconButton
              icon="close"
              label="Dismiss"
              onClick={() =>
                dismiss(warning)}
            />
          </div>
        ))}
      </div>
    );
  }

  function Composer(): VNode {
    return <Slot name="conversation.composer" props={{ live: host.live.use() }} />;
  }

  function Header(): VNode {
    const session = host.session.use();
    const [view, views] = [tab.use(), slots.useFills("conversation.view")];
    const [isRenaming, setRenaming] = useState(false);
    const { title = "", archived, isUsed } = session ? headingOf(session) : {};
    const { parentSession, origin } = session?.header ?? {};
    const actions = useRef<HTMLDivElement>(null);
    const isWaiting = Object.values(host.activity.use()).includes("waiting");
    useEffect(() => void (document.title = `${isWaiting ? "● " : ""}${title && `${title} · `}Tenon`), [
      title,
      isWaiting,
    ]);

    function rename(input: HTMLInputElement): void {
      setRenaming(false);
      if (input.value.trim() && input.value !== title) host.send("rename", { id: session!.id, title: input.value });
    }

    return (
      <header class="header">
        <span class="narrow">
          <IconButton icon="menu" label="Sessions" onClick={() => layout.drawer.set(true)} />
        </span>
        {isRenaming
          ? (
            <input
              aria-label="Title"
              defaultValue={title}
              ref={(input) => void (input !== document.activeElement && (input?.focus(), input?.select()))}
              onBlur={({ currentTarget }) => rename(currentTarget)}
              onKeyDown={(event) => {
                if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
                event.preventDefault();
                if (event.key === "Escape") event.currentTarget.value = title;
                actions.current!.querySelector("button")!.focus();
              }}
            />
          )
          : <h1>{title || (isUsed ? "Untitled" : host.id.value && !session ? "" : "New session")}</h1>}
        {parentSession && !origin && <a class="badge" href={`#${parentSession}`} title="Open the original">Fork</a>}
        {archived && <span class="badge accent">Archived</span>}
        {session && (isUsed || title) && (
          <>
            <span class="where" title={cwdOf(session)}>
              <Icon name="folder" />
              {baseName(cwdOf(session))}
            </span>
            <nav class="tabs" aria-label="Views">
              {views.map(({ key, label }) => (
                <button
                  type="button"
                  key={key}
                  aria-pressed={key === view}
                  onClick={() => tab.set(key!)}
                >
                  {label}
                </button>
              ))}
            </nav>
            <div class="actions" ref={actions}>
              <IconButton icon="edit" label="Rename" onClick={() => setRenaming(true)} />
              <Slot name="conversation.session.header.actions" props={{ session }} />
            </div>
          </>
        )}
      </header>
    );
  }
}
