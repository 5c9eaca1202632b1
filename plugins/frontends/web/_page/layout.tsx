/** The frame of the page, which declares the main slots. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Context } from "tenon";
import { cwdOf, projection, titleOf } from "../../../core/sessions/mod.ts";
import { Cell } from "./cell.tsx";
import css from "./layout.css" with { type: "text" };
import { baseName, Icon, IconButton } from "./parts.tsx";

export interface Layout {
  /** The key of the settings section that is open. */
  settings: Cell<string | undefined>;
  /** Whether the sidebar is out, at phone width. */
  drawer: Cell<boolean>;
}

declare module "tenon" {
  interface Services {
    layout: Layout;
  }
}

export const name = "layout";
export const inject = ["host", "slots"] as const;

export const headingOf = projection(() => ({ title: "", archived: false }), (heading, { type, data }) => {
  if (type === "session/title") heading.title = data.title;
  else if (type === "subagent/descriptor") heading.title = data.label;
  else if (type === "user/message") heading.title ||= titleOf([data]);
  else if (type === "session/archived") heading.archived = data.archived;
  return heading;
});

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, slots: { Slot } } = ctx;
  const layout: Layout = { settings: new Cell<string | undefined>(undefined), drawer: new Cell(false) };
  const tab = new Cell("chat");
  ctx.provide("layout", layout);
  ctx.effect(() => host.id.watch(() => (tab.set("chat"), layout.drawer.set(false))));
  slots.style(css);
  slots.register("root", {
    children: {
      "sidebar": "single",
      "overlay": "list",
      "conversation.view": "keyed",
      "conversation.composer": "chain",
      "conversation.input.dock": "list",
      "conversation.session.header.actions": "list",
    },
  }, Frame);

  function Frame(): VNode {
    const [trouble, warning, view] = [host.trouble.use(), host.warning.use(), tab.use()];
    const isOut = layout.drawer.use();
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
        <main>
          <Header />
          {trouble && <p class="banner" role="alert">{trouble}</p>}
          <Slot name="conversation.view" pick={view} />
          <div class="input">
            {warning && (
              <div class="warning" role="alert">
                <span>{warning}</span>
                <IconButton icon="close" label="Dismiss" onClick={() => host.warning.set(undefined)} />
              </div>
            )}
            {view === "chat" && (
              <div class="dock">
                <Slot name="conversation.input.dock" />
              </div>
            )}
            <Composer />
          </div>
        </main>
        <Slot name="overlay" />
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
    const { title = "" } = session ? headingOf(session) : {};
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
              onKeyDown={({ key, isComposing, currentTarget }) => {
                if (key === "Escape") currentTarget.value = title;
                if (!isComposing && (key === "Enter" || key === "Escape")) currentTarget.blur();
              }}
            />
          )
          : <h1>{title || "New session"}</h1>}
        {session && title && (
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
            <div class="actions">
              <IconButton icon="edit" label="Rename" onClick={() => setRenaming(true)} />
              <Slot name="conversation.session.header.actions" props={{ session }} />
            </div>
          </>
        )}
      </header>
    );
  }
}
