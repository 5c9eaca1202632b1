/** The page's own commands, and the list of all commands and keys. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Context } from "tenon";
import { Cell } from "./cell.tsx";
import { useCommands } from "./completions.tsx";
import css from "./help.css" with { type: "text" };
import { IconButton } from "./parts.tsx";
import { draftOf, startAfresh, write } from "./unsent.tsx";

export const name = "help";
export const inject = ["host", "slots", "layout", "composer"] as const;

const KEYS = [
  ["Enter", "Send. While it works: queue for the next turn"],
  ["Ctrl+Enter", "While it works: steer the next step"],
  ["Shift+Enter", "New line"],
  ["Esc", "Stop"],
  ["!", "Run a command yourself. The model sees its output"],
  ["@", "Mention a file, or a session with @session:"],
];

export function apply({ host, slots, layout, composer }: Context<typeof inject>): void {
  const isOpen = new Cell(false);
  slots.style(css);
  slots.register("overlay", {}, () => isOpen.use() && <Help />);
  composer.register({ name: "help", description: "Show the commands and the keys", execute: () => isOpen.set(true) });
  composer.register({ name: "new", description: "Start a new session", execute: () => startAfresh(host) });
  composer.register({
    name: "login",
    description: "Add an API key or a provider",
    execute: () => layout.settings.set("providers"),
  });

  function Help(): VNode {
    const dialog = useRef<HTMLDialogElement>(null);
    useLayoutEffect(() => dialog.current!.showModal(), []);
    /** It is only written, since most take more, and some act at once. */
    function choose(name: string): void {
      const draft = draftOf(host.id.value);
      write(draft, { text: `/${name} ${draft.value.text ?? ""}` });
      dialog.current!.close();
      composer.focus();
    }
    return (
      <dialog class="help" aria-label="Commands and keys" ref={dialog} onClose={() => isOpen.set(false)}>
        <header>
          <h2>Commands and keys</h2>
          <IconButton icon="close" label="Close" onClick={() => dialog.current!.close()} />
        </header>
        {useCommands(host, composer, true).map(({ name, hint, description }) => (
          <button
            type="button"
            key={name}
            class="row"
            onClick={() => choose(name)}
          >
            <code>/{name}</code>
            <span>{description} {hint && <code class="hint">{hint}</code>}</span>
          </button>
        ))}
        <hr />
        {KEYS.map(([key, does]) => (
          <p key={key} class="row">
            <kbd>{key}</kbd>
            <span>{does}</span>
          </p>
        ))}
      </dialog>
    );
  }
}
