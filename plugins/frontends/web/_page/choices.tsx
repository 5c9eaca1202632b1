/** The model, effort, permission, preset and folder: picked freely before a session begins, by command after. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { projection } from "../../../core/sessions/mod.ts";
import { cacheHitRate, promptTokens, tokenUsage } from "../../../core/tokens/mod.ts";
import { compactNumber } from "../../../history/transcript/mod.ts";
import type { Choices } from "../_session_methods.ts";
import type { Host } from "./host.tsx";
import { baseName, Icon } from "./parts.tsx";
import { picked } from "./unsent.tsx";

export const PERMISSIONS = {
  "read-only": "Read only",
  "workspace-write": "Workspace write",
  "danger-full-access": "Full access",
};

/** A session's preset, for as long as it can be changed. */
const openPreset = projection<string | undefined>(({ header }) => header.agentPreset ?? "standard", (preset, event) => {
  if (event.type === "turn/start") return undefined;
  return preset && event.type === "agent-preset/selected" ? event.data.preset : preset;
});

/** A hook: what is in force, or will be for a new session, once the host has said. */
function useChoices(host: Host): Choices | undefined {
  const [info, session, { config, permission }] = [host.info.use(), host.session.use(), host.live.use()];
  const [id, wanted] = [host.id.use(), picked.use()];
  if (!id) {
    return info && { permission: info.permission, ...info.defaults, preset: info.defaults.preset ?? "", ...wanted };
  }
  if (!session || !config) return undefined;
  const model = `${config.provider}/${config.model}`;
  return { model, effort: config.reasoningEffort, permission, preset: openPreset(session) };
}

function choose(host: Host, choices: Choices, line = ""): void {
  if (host.id.value) host.send("command", { id: host.id.value, line });
  else picked.set({ ...picked.value, ...choices });
}

/** What can be chosen only before the first message. */
function Start({ host }: { host: Host }): VNode | null {
  const { cwd, preset } = useChoices(host) ?? {};
  const presets = Object.fromEntries(host.info.value?.presets.map(({ id }) => [id, `Preset ${id}`]) ?? []);
  return preset === undefined ? null : (
    <span class="pickers">
      {cwd && <Folder host={host} path={cwd} onPick={(cwd) => choose(host, { cwd })} />}
      <Picker
        label="Preset"
        value={preset}
        options={host.id.value ? presets : { "": "Default preset", ...presets }}
        onPick={(preset) => choose(host, { preset }, `/preset ${preset}`)}
      />
    </span>
  );
}

export function Pickers({ host }: { host: Host }): VNode {
  const [now, models] = [useChoices(host), host.models.use()];
  if (!now) return <div class="pickers" />;
  const about = models.find(({ id }) => id === now.model);
  const efforts = [...about?.efforts ?? [], ...now.effort ? [now.effort] : []];
  return (
    <div class="pickers">
      <Picker
        label="Model"
        value={now.model}
        options={Object.fromEntries([...models.map(({ id }) => id), now.model!].map((id) => [id, id]))}
        onPick={(model) => choose(host, { model, effort: "" }, `/model ${model}`)}
      />
      <Picker
        label="Effort"
        value={now.effort || about?.reasoningEffort}
        options={Object.fromEntries(efforts.map((effort) => [effort, `Effort ${effort}`]))}
        onPick={(effort) => choose(host, { model: now.model, effort }, `/model ${effort}`)}
      />
      <Picker
        label="Permission"
        value={now.permission}
        options={PERMISSIONS}
        onPick={(permission) => choose(host, { permission } as Choices, `/permission ${permission}`)}
      />
    </div>
  );
}

interface PickerProps {
  label: string;
  value?: string;
  options: Record<string, string>;
  onPick(value: string): void;
}

function Picker({ label, value, options, onPick }: PickerProps): VNode | null {
  if (value === undefined || !Object.hasOwn(options, value)) return null;
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      data-value={value}
      onChange={({ currentTarget }) => {
        const choice = currentTarget.value;
        // It shows what is in force, so it changes only once the choice has taken effect.
        currentTarget.value = value;
        onPick(choice);
      }}
    >
      {Object.entries(options).map(([key, text]) => <option key={key} value={key}>{text}</option>)}
    </select>
  );
}

/** Offers the folders of past sessions, and those beside or inside what has been typed. */
function Folder({ host, path, onPick }: { host: Host; path: string; onPick(path: string): void }): VNode {
  const [typed, setTyped] = useState<string>();
  const parent = typed?.replace(/[^\\/]*$/, "");
  const inside = host.useCall("folders", parent ? { path: parent } : undefined).value?.map((name) => parent + name);
  const past = host.useCall("list", typed === undefined ? undefined : {}).value?.map(({ cwd }) => cwd);
  return (
    <label class="folder" title={`Workspace: ${path}`}>
      <Icon name="folder" />
      <input
        aria-label="Workspace"
        list="folders"
        spellcheck={false}
        value={typed ?? baseName(path)}
        onFocus={({ currentTarget }) => (setTyped(currentTarget.value = path), currentTarget.select())}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.preventDefault(), event.currentTarget.blur())}
        onBlur={() => (typed?.trim() && typed !== path && onPick(typed.trim().replace(/(?<=[^:])[\\/]+$/, "")),
          setTyped(undefined))}
      />
      <datalist id="folders">
        {[...new Set([...past ?? [], ...inside ?? []])].map((each) => <option key={each} value={each} />)}
      </datalist>
    </label>
  );
}

/** The seq of the last event that cost something. */
const paidAt = projection(
  () => 0,
  (last, { type, seq }) => type === "assistant/message" || type === "cost/added" ? seq : last,
);

export function Meter({ host }: { host: Host }): VNode {
  const [session, { context }] = [host.session.use(), host.live.use()];
  const usage = session && tokenUsage(session);
  const cost = host.useCall("cost", session && { id: session.id }, session && paidAt(session)).value;
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  return (
    <p class="meter">
      <Start host={host} />
      {usage && promptTokens(usage) > 0 && (
        <>
          {context?.pressure !== undefined && (
            <span title={`${context.tokens} of ${context.contextWindow} tokens`}>
              {percent(context.pressure)} of context
            </span>
          )}
          <span>{compactNumber(promptTokens(usage))} in, {compactNumber(usage.outputTokens)} out</span>
          <span>{percent(cacheHitRate(usage))} cached</span>
          {cost && <span title="/cost has the details">{cost}</span>}
        </>
      )}
    </p>
  );
}
