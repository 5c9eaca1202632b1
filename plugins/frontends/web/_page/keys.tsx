/** What holds for the pointer, the keys and the focus everywhere in the page, in other rows' views too. */
import type { Context } from "tenon";

export const name = "keys";
export const inject = ["host", "layout", "composer"] as const;

const FIELDS = "input, select, textarea, [contenteditable]";
/** Buttons that only show or hide something may be pressed in quick succession. */
const REPEATABLE = "[aria-expanded], [data-repeats]";

export function apply(ctx: Context<typeof inject>): void {
  const { host, layout, composer } = ctx;

  /** A second click would act again, or land on whatever the first has put in that place. */
  function onClick(event: MouseEvent): void {
    const button = (event.target as Element).closest("button");
    if (event.detail < 2 || !button || button.matches(REPEATABLE)) return;
    event.preventDefault();
    event.stopPropagation();
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey, altKey, isComposing, defaultPrevented } = event;
    const { running, asks } = host.live.value;
    const isInField = (event.target as Element).matches(FIELDS);
    if (isComposing || defaultPrevented || document.querySelector("dialog[open]")) return;
    if (layout.drawer.value) return void (key === "Escape" && layout.drawer.set(false));
    if (isInField) return;
    if (key === "Escape" && (running || asks.length > 0)) host.stop();
    // The character then goes where the focus is.
    else if (/^\S$/u.test(key) && !ctrlKey && !metaKey && !altKey) composer.focus();
  }

  ctx.effect(() => {
    const unload = new AbortController();
    const { signal } = unload;
    let focused: Element | undefined;
    // A button often goes once it has acted, and would take the focus with it.
    const observer = new MutationObserver(() => {
      if (focused?.isConnected !== false || document.activeElement !== document.body) return;
      focused = undefined;
      // On a touch screen that would bring up the keyboard.
      if (!matchMedia("(pointer: coarse)").matches) composer.focus();
    });
    observer.observe(document.body, { childList: true, subtree: true });
    addEventListener("focusin", ({ target }) => void (focused = target as Element), { signal });
    addEventListener("click", onClick, { signal, capture: true });
    addEventListener("keydown", onKeyDown, { signal });
    return () => {
      observer.disconnect();
      unload.abort();
    };
  });
}
