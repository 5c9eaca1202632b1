/** The frame of the page, which declares the main slots. */
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { type Context, inert } from "tenon";
import { oneLine } from "../../../../lib/text/mod.ts";
import type { Warning } from "../_wire.ts";
import { Cell } from "./cell.tsx";
import { Header } from "./header.tsx";
import css from "./layout.css" with { type: "text" };
import { IconButton } from "./parts.tsx";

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
          <Header host={host} slots={slots} layout={layout} />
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
    const [own, shared, id] = [host.warning.use(), host.warnings.use(), host.id.use()];
    const hasForeign = shared.some(({ session }) => session && session !== id);
    const { value: sessions } = host.useCall("list", hasForeign ? {} : undefined, host.revisions.sessions.use());
    const all = own && !shared.some(({ text }) => text === own) ? [...shared, { text: own }] : shared;
    function dismiss(warning: string): void {
      if (warning === own) host.warning.set(undefined);
      else host.send("dismiss", { warning });
    }
    return (
      <div class="warnings">
        {all.map(({ text, session }: Warning) => {
          const about = session === id ? undefined : sessions?.find(({ id }) => id === session);
          return (
            <div key={`${session} ${text}`} class="warning" role="alert">
              <span>
                {about && <a href={`#${about.id}`}>{inert(oneLine(about.title || "Untitled", 40))}</a>}
                {about && ": "}
                {inert(text)}
              </span>
              <IconButton icon="close" label="Dismiss" onClick={() => dismiss(text)} />
            </div>
          );
        })}
      </div>
    );
  }

  function Composer(): VNode {
    return <Slot name="conversation.composer" props={{ live: host.live.use() }} />;
  }
}
