/** The providers that are set up, and the ways to check, change and remove them. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import { parseModel } from "../../../core/llm/mod.ts";
import { ModelChoice, useDefaults } from "./general.tsx";
import type { Host, Result } from "./host.tsx";
import { Action, Problem, useFocusAfter, useRevision, useWork } from "./pane_parts.tsx";
import { Fold } from "./parts.tsx";
import { type Provider, ProviderForm } from "./provider_form.tsx";

export const name = "providers";
export const inject = ["host", "slots"] as const;

type Checked = Result<"checkProvider">;

const NAMED_MODELS = 12;

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.register("settings.section", { key: "providers", label: "Providers", order: -4 }, () => {
    const { value, error } = host.useCall("providers", {}, useRevision(host));
    const [checks, setChecks] = useState<Record<string, Checked | undefined>>({});
    const [isAdding, setAdding] = useState<boolean>();
    const [changes, setChanges] = useState(0);
    const adding = useFocusAfter<HTMLDivElement>(`${isAdding} ${changes}`, "select, button");
    if (!value) return <Problem text={error} />;

    const { setUp = [], others = [] } = Object.groupBy(
      value.providers,
      ({ isReady, own, isBuiltIn }) => isReady || own || !isBuiltIn ? "setUp" : "others",
    );
    const onChecked = (name: string, checked?: Checked) => setChecks((old) => ({ ...old, [name]: checked }));
    function onAdded(name: string, checked?: Checked): void {
      if (checked) onChecked(name, checked);
      setAdding(false);
    }
    function onRemoved(name: string): void {
      onChecked(name, undefined);
      setChanges(changes + 1);
    }
    return (
      <>
        {setUp.map((provider) => (
          <Card key={provider.name} {...{ host, provider, onChecked, onRemoved }} checked={checks[provider.name]} />
        ))}
        <div class="adding" ref={adding}>
          {isAdding ?? setUp.length === 0
            ? <ProviderForm host={host} choices={others} onDone={onAdded} />
            : <Action onClick={() => setAdding(true)}>Add a provider</Action>}
        </div>
        {setUp.length > 0 && <DefaultModel host={host} />}
        <Fold class="aside" summary="Keys of other services">
          {value.otherKeys.map((key) => <OtherKey key={key.name} host={host} {...key} />)}
        </Fold>
        <p class="hint">Keys are kept in a file that only you can read, and never sent back to the page.</p>
      </>
    );
  });
}

/** Here too, since a provider that was just added is not used until one of its models is chosen. */
function DefaultModel({ host }: { host: Host }): VNode {
  const { defaults, error, save } = useDefaults(host);
  const info = host.info.use();
  const { provider } = parseModel(info?.defaults.model ?? "");
  const isUnready = info && !info.ready.includes(provider);
  return (
    <>
      <h3>New sessions</h3>
      {isUnready && <p class="banner">They would use {provider}, which is not set up. Choose one of your models.</p>}
      <Problem text={error} />
      {defaults && <ModelChoice host={host} defaults={defaults} save={save} />}
    </>
  );
}

interface CardProps {
  host: Host;
  provider: Provider;
  checked?: Checked;
  onChecked(name: string, checked?: Checked): void;
  onRemoved(name: string): void;
}

function Card({ host, provider, checked, onChecked, onRemoved }: CardProps): VNode {
  const { name, baseUrl, key, own, setBy, isReady } = provider;
  const [mode, setMode] = useState<"editing" | "removing">();
  const card = useFocusAfter<HTMLElement>(mode, mode === "editing" ? "input" : mode ? ".keep" : ".edit");
  const work = useWork();
  const removable = [own && "its settings", key?.source === "store" && "its saved key"].filter(Boolean);

  async function check(): Promise<void> {
    onChecked(name, undefined);
    onChecked(name, await host.call("checkProvider", { provider: name }));
  }
  async function remove(): Promise<void> {
    await host.call("removeProvider", { provider: name });
    setMode(undefined);
    onRemoved(name);
  }
  function onEdited(_name: string, checked?: Checked): void {
    if (checked) onChecked(name, checked);
    setMode(undefined);
  }

  return (
    <section class="entry" aria-label={name} ref={card}>
      <p class="heading">
        <b>{name}</b>
        <span class="subject">{baseUrl}</span>
        <KeyBadge source={key?.source} none={isReady ? "No key" : "Needs a key"} />
      </p>
      {setBy && <p class="hint">It is set by {setBy}.</p>}
      {mode === "editing" ? <ProviderForm host={host} provider={provider} onDone={onEdited} /> : (
        <>
          <p class="hint" role="status">{work.isBusy && !mode ? "Asking its server…" : inert(inWords(checked))}</p>
          <Problem text={work.error ?? checked?.problem} />
          {mode === "removing"
            ? (
              <p key="removing" class="buttons">
                <span>This deletes {removable.join(" and ")}.</span>
                <Action class="danger" work={work} onClick={remove}>Remove {name}</Action>
                <Action class="keep" onClick={() => setMode(undefined)}>Keep it</Action>
              </p>
            )
            : (
              <p class="buttons">
                <Action work={work} onClick={check}>Check</Action>
                <Action class="edit" onClick={() => setMode("editing")}>Edit</Action>
                {removable.length > 0 && <Action class="quiet" onClick={() => setMode("removing")}>Remove</Action>}
              </p>
            )}
        </>
      )}
    </section>
  );
}

function inWords({ models }: Checked = {}): string {
  if (!models) return "";
  if (models.length === 0) return "Its server answers, but lists no models.";
  const more = models.length > NAMED_MODELS ? ", …" : ".";
  return `Its server answers, with ${counted(models.length, "model")}: ${
    models.slice(0, NAMED_MODELS).join(", ")
  }${more}`;
}

function KeyBadge({ source, none }: { source?: string; none: string }): VNode {
  const words = source === "env" ? "Key from the environment" : source ? "Key saved" : none;
  return <span class={`badge ${source ? "good" : ""}`}>{words}</span>;
}

function OtherKey(
  { host, name, label, source, writable }: Result<"providers">["otherKeys"][number] & { host: Host },
): VNode {
  const work = useWork();
  const form = useFocusAfter<HTMLFormElement>(source, "input");
  const store = (value: string) => host.call("setKey", { name, value }).then(() => form.current?.reset());
  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    work.run(() => store(String(new FormData(form.current!).get("value"))));
  }
  return (
    <form class="entry" aria-label={label} ref={form} onSubmit={onSubmit}>
      <p class="heading">
        <span class="subject">{label}</span>
        <KeyBadge source={source} none="No key" />
      </p>
      <Problem text={work.error} />
      {writable && (
        <p class="heading">
          <input
            class="field"
            type="password"
            name="value"
            aria-label={`Key of ${label}`}
            autocomplete="off"
            required
          />
          <Action work={work}>Save</Action>
          {source && <Action class="quiet" work={work} onClick={() => store("")}>Remove</Action>}
        </p>
      )}
    </form>
  );
}
