/** Adds a provider or changes one. Nothing is saved until its server has answered, unless the person insists. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Host, Result } from "./host.tsx";
import { Action, Problem, useWork } from "./pane_parts.tsx";

export type Provider = Result<"providers">["providers"][number];

const APIS = {
  "": "The usual one",
  "chat": "OpenAI Chat Completions",
  "responses": "OpenAI Responses",
  "messages": "Anthropic Messages",
};

interface Props {
  host: Host;
  /** The one to change. */
  provider?: Provider;
  /** Or else the built-in ones that may be set up. */
  choices?: readonly Provider[];
  /** With no `checked`, it was cancelled. */
  onDone(name: string, checked?: Result<"saveProvider">): void;
}

export function ProviderForm({ host, provider: edited, choices = [], onDone }: Props): VNode {
  const [choice, choose] = useState(choices[0]?.name ?? "");
  const [refusal, setRefusal] = useState<string>();
  const work = useWork();
  const provider = edited ?? choices.find(({ name }) => name === choice);

  async function save(form: HTMLFormElement, unchecked: boolean): Promise<void> {
    const { name, models, ...fields } = Object.fromEntries(new FormData(form)) as Record<string, string | undefined>;
    const about = { provider: provider?.name ?? name!.trim(), isNew: !provider, unchecked };
    const ids = models?.split(/[\s,]+/).filter(Boolean);
    const checked = await host.call("saveProvider", { ...about, ...fields, models: ids });
    setRefusal(checked.problem);
    if (!checked.problem) onDone(about.provider, checked);
  }

  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    work.run(() => save(form, event.submitter?.matches(".anyway") ?? false));
  }

  function onKeyDown(event: KeyboardEvent): void {
    // It would close all of Settings, and take what was typed with it.
    if (event.key !== "Escape" || !edited) return;
    event.preventDefault();
    onDone("");
  }

  return (
    <form aria-label={edited ? `Edit ${edited.name}` : "Add a provider"} {...{ onSubmit, onKeyDown }}>
      {!edited && (
        <>
          <h3>Add a provider</h3>
          <label class="setting">
            Provider
            <select
              class="field"
              value={choice}
              onChange={({ currentTarget }) => {
                choose(currentTarget.value);
                setRefusal(undefined);
              }}
            >
              {choices.map(({ name }) => <option key={name} value={name}>{name}</option>)}
              <option value="">Another server</option>
            </select>
          </label>
        </>
      )}
      <Fields key={provider?.name} provider={provider} />
      {!work.isBusy && <Problem text={work.error ?? refusal} />}
      <p class="buttons">
        <Action class="primary" work={work}>{work.isBusy ? "Checking…" : "Check and save"}</Action>
        <Action class="quiet" onClick={() => onDone("")}>Cancel</Action>
        {refusal && <Action class="anyway" work={work}>Save anyway</Action>}
      </p>
    </form>
  );
}

function Fields({ provider }: { provider?: Provider }): VNode {
  const { own, key, isBuiltIn, baseUrl, setBy } = provider ?? {};
  const hasUsualUrl = baseUrl && !own?.baseUrl;
  const field = (label: string, name: string, attributes: object) => (
    <label class="setting">
      {label}
      <input class="field" name={name} autocomplete="off" autocapitalize="off" spellcheck={false} {...attributes} />
    </label>
  );
  return (
    <>
      {!provider && field("Name", "name", { placeholder: "local", required: true })}
      {!setBy && field("Base URL", "baseUrl", {
        defaultValue: own?.baseUrl,
        placeholder: hasUsualUrl ? baseUrl : "http://localhost:8080/v1",
        required: !hasUsualUrl && !isBuiltIn,
      })}
      {key?.source === "env" ? <p class="hint">Its key is {key.name}, from the environment.</p> : field("Key", "key", {
        type: "password",
        placeholder: key?.source ? "Leave it empty to keep the saved one" : isBuiltIn ? "" : "If the server wants one",
      })}
      {!setBy && (!isBuiltIn || own) && (
        <>
          <label class="setting">
            API
            <select class="field" name="api" defaultValue={own?.api ?? ""}>
              {Object.entries(APIS).map(([api, label]) => <option key={api} value={api}>{label}</option>)}
            </select>
          </label>
          {field("More models", "models", {
            defaultValue: own?.models.join(", "),
            placeholder: "Any that it does not list, with commas",
          })}
        </>
      )}
    </>
  );
}
