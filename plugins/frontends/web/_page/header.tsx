/** The open session's title, views and actions. */
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Services } from "tenon";
import { cwdOf, isUse, projection, titleOf } from "../../../core/sessions/mod.ts";
import { baseName, Icon, IconButton } from "./parts.tsx";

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

export function Header({ host, slots, layout }: Pick<Services, "host" | "slots" | "layout">): VNode {
  const session = host.session.use();
  const [view, views] = [layout.view.use(), slots.useFills("conversation.view")];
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
                onClick={() => layout.view.set(key!)}
              >
                {label}
              </button>
            ))}
          </nav>
          <div class="actions" ref={actions}>
            <IconButton icon="edit" label="Rename" onClick={() => setRenaming(true)} />
            <slots.Slot name="conversation.session.header.actions" props={{ session }} />
          </div>
        </>
      )}
    </header>
  );
}
