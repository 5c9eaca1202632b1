/** The settings dialog. Its sections are plugins of their own. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Context } from "tenon";
import * as general from "./general.tsx";
import { Problem, remember } from "./pane_parts.tsx";
import { IconButton } from "./parts.tsx";
import * as project from "./project.tsx";
import * as providers from "./providers.tsx";
import * as rules from "./rules.tsx";
import css from "./settings.css" with { type: "text" };

export const name = "settings";
export const inject = ["host", "slots", "layout"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots, layout } = ctx;
  remember(ctx, "settings", layout.settings);
  slots.style(css);
  slots.register("overlay", { children: { "settings.section": "keyed" } }, () => layout.settings.use() && <Dialog />);
  for (const section of [general, providers, rules, project]) ctx.plugin(section);

  function Dialog(): VNode {
    const [dialog, section] = [useRef<HTMLDialogElement>(null), layout.settings.use()];
    const problems = host.useCall("patchProblems", {}, host.revisions.host.use()).value;
    const trouble = host.trouble.use();
    useLayoutEffect(() => dialog.current!.showModal(), []);
    useLayoutEffect(() => dialog.current!.querySelector<HTMLElement>("[aria-pressed=true]")?.focus(), []);

    function onClose(): void {
      layout.settings.set(undefined);
      // The browser gives the focus back, unless what had it is gone, as after a reload.
      const isLost = document.activeElement?.matches("body, dialog, dialog *");
      if (isLost) ctx.get("composer")?.focus();
    }

    return (
      <dialog class="settings" aria-label="Settings" ref={dialog} onClose={onClose}>
        <header>
          <h2>Settings</h2>
          <nav class="tabs" aria-label="Sections">
            {slots.useFills("settings.section").map(({ key, label }) => (
              <button
                type="button"
                key={key}
                aria-pressed={key === section}
                onClick={() => layout.settings.set(key)}
              >
                {label}
              </button>
            ))}
          </nav>
          <IconButton icon="close" label="Close" onClick={() => dialog.current!.close()} />
        </header>
        <div key={section} class="section" tabIndex={0}>
          <Problem text={trouble ?? problems?.join("\n")} />
          <slots.Slot name="settings.section" pick={section} />
        </div>
      </dialog>
    );
  }
}
