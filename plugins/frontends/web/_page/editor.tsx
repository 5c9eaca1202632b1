/** Where a person writes: text, images, commands and mentions. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Live } from "../_wire.ts";
import { Meter, Pickers } from "./choices.tsx";
import { type Completion, useCompletions } from "./completions.tsx";
import type { Composer } from "./composer.tsx";
import type { Host } from "./host.tsx";
import { Icon, IconButton } from "./parts.tsx";
import { draftOf, write } from "./unsent.tsx";

interface Props {
  host: Host;
  composer: Composer;
  live: Live;
}

const CLOSED = { caret: 0, at: 0 };

export function Editor({ host, composer, live: { running, asks } }: Props): VNode {
  const [id, session] = [host.id.use(), host.session.use()];
  const draft = draftOf(id);
  const { text = "", images = [] } = draft.use();
  const [field, chooser] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const [menu, setMenu] = useState(CLOSED);
  const completions = useCompletions(host, composer, text.slice(0, menu.caret));
  const isEmpty = !text.trim() && images.length === 0;
  useLayoutEffect(() => void (document.activeElement?.matches("input, dialog *") || field.current?.focus()), [id]);
  useLayoutEffect(() => document.getElementById(`completion-${menu.at}`)?.scrollIntoView({ block: "nearest" }), [
    menu.at,
  ]);

  function submit(steer: boolean): void {
    composer.focus();
    composer.submit(steer);
  }

  function onInput(): void {
    write(draftOf(host.id.value), { text: field.current!.value });
    setMenu({ caret: field.current!.selectionEnd, at: 0 });
  }

  function complete({ completed }: Completion): void {
    field.current!.setRangeText(completed, 0, menu.caret, "end");
    onInput();
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, shiftKey, ctrlKey, metaKey, isComposing } = event;
    const chosen = completions[menu.at];
    const move = key === "ArrowDown" ? 1 : key === "ArrowUp" ? completions.length - 1 : 0;
    if (isComposing || shiftKey) return;
    if (chosen && move) setMenu({ ...menu, at: (menu.at + move) % completions.length });
    else if (chosen && (key === "Tab" || (key === "Enter" && chosen.completed !== `${text} `))) complete(chosen);
    else if (chosen && key === "Escape") setMenu(CLOSED);
    else if (key === "Escape" && running) host.stop();
    else if (key === "Enter") submit(ctrlKey || metaKey);
    else return;
    event.preventDefault();
  }

  function onPaste({ clipboardData }: ClipboardEvent): void {
    if (clipboardData && !clipboardData.types.includes("text/plain")) composer.attach(clipboardData.files);
  }

  function onChoice(): void {
    composer.attach(chooser.current!.files!);
    chooser.current!.value = "";
  }

  const { origin, parentSession } = session?.header ?? {};
  if (origin === "subagent") {
    return (
      <p class="banner">
        This is a subagent's session. <a href={`#${parentSession}`}>Go to its parent</a>{" "}
        {running && (
          <button type="button" class="button" onClick={() => host.send("stopSubagent", { id: id! })}>Stop</button>
        )}
      </p>
    );
  }
  const placeholder = asks.length
    ? "Answer above, or queue a message"
    : running
    ? "Enter queues a message, Ctrl+Enter steers, Esc stops"
    : "Describe a task, or ask a question";
  return (
    <>
      <div class="composer">
        {completions.length > 0 && <Menu completions={completions} at={menu.at} onPick={complete} />}
        {images.length > 0 && (
          <div class="attached">
            {images.map((image, index) => (
              <span>
                <img src={host.url(`images/${image}`)} alt={`Image ${index + 1} to send`} />
                <IconButton
                  icon="close"
                  label="Remove the image"
                  onClick={() => write(draft, { images: images.toSpliced(index, 1) })}
                />
              </span>
            ))}
          </div>
        )}
        <textarea
          ref={field}
          rows={2}
          aria-label="Message"
          aria-controls={completions.length ? "completions" : undefined}
          aria-activedescendant={completions.length ? `completion-${menu.at}` : undefined}
          placeholder={placeholder}
          value={text}
          onInput={onInput}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <div class="controls" hidden={asks.length > 0}>
          <input ref={chooser} type="file" accept="image/*" multiple hidden onChange={onChoice} />
          <IconButton icon="image" label="Attach an image" onClick={() => chooser.current!.click()} />
          <IconButton icon="slash" label="Commands and keys" onClick={() => composer.run("/help")} />
          <Pickers host={host} />
          {running && !isEmpty && <button type="button" class="button" onClick={() => submit(true)}>Steer</button>}
          {running && !isEmpty && <button type="button" class="button" onClick={() => submit(false)}>Queue</button>}
          <button
            type="button"
            key={running}
            class="button primary round"
            aria-label={running ? "Stop" : "Send"}
            disabled={!running && isEmpty}
            onClick={() => running ? host.stop() : submit(false)}
          >
            <Icon name={running ? "stop" : "send"} />
          </button>
        </div>
      </div>
      <Meter host={host} />
    </>
  );
}

function Menu({ completions, at, onPick }: { completions: Completion[]; at: number; onPick(each: Completion): void }) {
  return (
    <ul class="completions" id="completions" role="listbox" aria-label="Completions" tabIndex={0}>
      {completions.map((each, index) => (
        <li
          key={each.completed}
          id={`completion-${index}`}
          role="option"
          aria-selected={index === at}
          onMouseDown={(event) => (event.preventDefault(), onPick(each))}
        >
          <code>{each.label}</code>
          <span>{each.detail}</span>
        </li>
      ))}
    </ul>
  );
}
