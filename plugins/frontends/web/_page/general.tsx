/** The theme, and what new sessions start with. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Context, messageOf } from "tenon";
import { parseModel } from "../../../core/llm/mod.ts";
import type { Defaults } from "../_defaults.ts";
import { Cell } from "./cell.tsx";
import type { Host, Result } from "./host.tsx";
import { Problem, useRevision } from "./pane_parts.tsx";

export const name = "general";
export const inject = ["host", "slots"] as const;

const THEMES = { "light dark": "System", "light": "Light", "dark": "Dark" };

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots } = ctx;
  const theme = new Cell("");
  const recall = () => theme.set(localStorage.getItem("theme") ?? "light dark");
  ctx.effect(() =>
    theme.watch(() => localStorage.setItem("theme", document.documentElement.style.colorScheme = theme.value))
  );
  ctx.effect(() => {
    addEventListener("storage", recall);
    return () => removeEventListener("storage", recall);
  });
  recall();

  slots.register("settings.section", { key: "general", label: "General", order: -5 }, () => {
    const { presets = [], version } = host.info.use() ?? {};
    const { defaults, error, save } = useDefaults(host);
    const chosen = theme.use();
    return (
      <>
        <h3>Appearance</h3>
        <label class="setting">
          Theme
          <select class="field" value={chosen} onChange={(event) => theme.set(event.currentTarget.value)}>
            {Object.entries(THEMES).map(([value, label]) => <option key={value} value={value}>{label}</option>)}
          </select>
        </label>
        <h3>New sessions</h3>
        <Problem text={error ?? defaults?.problems.join("\n")} />
        {defaults && (
          <>
            <ModelChoice host={host} defaults={defaults} save={save} />
            <Choice name="effort" label="Effort" none="The model's own" defaults={defaults} save={save}>
              {[...new Set([...defaults.efforts, defaults.saved.effort])].map((effort) =>
                effort && <option key={effort}>{effort}</option>
              )}
            </Choice>
            {defaults.areEffortsGuessed && defaults.saved.effort && (
              <p class="hint">This model does not say which efforts it has, and may refuse this one.</p>
            )}
            <Choice name="preset" label="Preset" none="Tenon's default" defaults={defaults} save={save}>
              {presets.map(({ id, description }) => <option key={id} value={id}>{id}: {description}</option>)}
            </Choice>
          </>
        )}
        <p class="hint">Changes are saved as you make them. This is Tenon {version}.</p>
      </>
    );
  });
}

interface Saving {
  defaults: Result<"defaults">;
  save(changes: Defaults): void;
}

/** Arrow keys change a list at each press, so saves follow one another and none is dropped. */
let saving: Promise<unknown> = Promise.resolve();

export function useDefaults(host: Host): Partial<Saving> & Pick<Saving, "save"> & { error?: string } {
  const { value, error } = host.useCall("defaults", {}, useRevision(host));
  /** Shown until the host answers anew. */
  const [pending, setPending] = useState<{ over?: unknown; changes?: Defaults; error?: string }>({});
  const ahead = pending.over === value ? pending.changes : undefined;
  function save(changes: Defaults): void {
    setPending({ over: value, changes: { ...ahead, ...changes } });
    saving = saving.then(() => host.call("setDefaults", changes)).catch((error) =>
      setPending({ error: messageOf(error) })
    );
  }
  return { defaults: value && { ...value, saved: { ...value.saved, ...ahead } }, error: pending.error ?? error, save };
}

/** Every entry names its provider. */
export function ModelChoice({ host, ...saving }: Saving & { host: Host }): VNode {
  const { saved, usual, flagged } = saving.defaults;
  const ready = host.info.use()?.ready ?? [];
  const ids = new Set([...host.models.use().map(({ id }) => id), ...saved.model ? [saved.model] : []]);
  const none = flagged.includes("model") ? "Tenon's default" : `Tenon's default: ${usual}`;
  return (
    <Choice name="model" label="Model" none={none} {...saving}>
      {[...Map.groupBy(ids, (id) => parseModel(id).provider)].map(([provider, ids]) => (
        <optgroup key={provider} label={ready.includes(provider) ? provider : `${provider} (not set up)`}>
          {ids.map((id) => <option key={id} value={id}>{id}</option>)}
        </optgroup>
      ))}
    </Choice>
  );
}

interface ChoiceProps extends Saving {
  name: keyof Defaults;
  label: string;
  /** What it is called when none is saved. */
  none: string;
  children: unknown[];
}

function Choice({ name, label, none, defaults: { saved, flagged }, save, children }: ChoiceProps): VNode {
  return (
    <>
      <label class="setting">
        {label}
        <select
          class="field"
          value={saved[name] ?? ""}
          onChange={(event) => save({ [name]: event.currentTarget.value })}
        >
          <option value="">{none}</option>
          {children}
        </select>
      </label>
      {flagged.includes(name) && <p class="hint">Tenon was started with --{name}, which comes first for now.</p>}
    </>
  );
}
