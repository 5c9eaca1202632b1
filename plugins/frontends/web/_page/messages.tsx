/** The entries that are neither answers nor calls: a person's messages and commands, context, and notices. */
import type { VNode } from "preact";
import { type Context, inert } from "tenon";
import { SHELL } from "../../../core/conversation/mod.ts";
import { textOf } from "../../../core/llm/mod.ts";
import { projection } from "../../../core/sessions/mod.ts";
import { contextLabel, type Entry, filesIn, splitPatch } from "../../../history/transcript/mod.ts";
import type { Node } from "./chat.tsx";
import { PERMISSIONS } from "./choices.tsx";
import type { Host } from "./host.tsx";
import { Markdown } from "./markdown.tsx";
import { Printed } from "./output.tsx";
import { Code, FileDiffs, Fold, Icon, Images } from "./parts.tsx";
import { Unheard, User } from "./user.tsx";

export const name = "messages";
export const inject = ["host", "slots", "layout", "composer"] as const;

const KEY_PROBLEMS = ["MISSING_CREDENTIAL", "AUTH"];

/** The seq at which the latest turn began or ended. */
const edgeOf = projection(() => -1, (edge, { type, seq }) => type === "turn/start" || type === "turn/end" ? seq : edge);

export function apply({ host, slots, layout, composer }: Context<typeof inject>): void {
  const node = <Kind extends Entry["kind"]>(key: Kind, View: (props: Node<Kind>) => VNode | null) =>
    slots.register("conversation.chat.node", { key }, View);

  node("user", ({ entry }) => <User host={host} entry={entry} />);
  node(
    "command",
    ({ entry }) => entry.name === SHELL ? <Shell entry={entry} /> : <Command host={host} entry={entry} />,
  );
  node("notice", ({ entry }) => entry.end ? <Ended entry={entry} /> : <Notice {...entry} />);
  node("context", ({ entry: { message } }) => {
    const label = contextLabel(message);
    return label === undefined ? null : (
      <Fold class="aside" summary={inert(label)}>
        <Code text={textOf(message.content)} />
        <Images host={host} content={message.content} />
      </Fold>
    );
  });
  node("summary", ({ entry }) => (
    <Fold class="aside" summary="Compacted: the model now sees a summary of the above">
      <Markdown text={entry.text} />
    </Fold>
  ));

  function Shell({ entry: { input, result } }: Node<"command">): VNode {
    const summary = (
      <>
        <Icon name="terminal" />
        <b>You ran</b>
        <span class="subject">{inert(input)}</span>
        {result?.ok === false && <span class="badge error">Failed</span>}
        {!result && <span class="spinner" role="img" aria-label="Running" />}
      </>
    );
    const SoFar = () => <Printed text={host.live.use().outputs?.[SHELL] ?? ""} follows />;
    return <Fold class="card" summary={summary} open>{result ? <Printed text={result.text} /> : <SoFar />}</Fold>;
  }

  /** A turn that did not complete. While it is the latest, it offers the ways on. */
  function Ended({ entry: { seq, text, isError, end } }: Node<"notice">): VNode {
    const session = host.session.use();
    const code = end?.kind === "error" ? end.error.code : "";
    const canGoOn = session && edgeOf(session) === seq && session.header.origin !== "subagent";
    // The host's own words are for a command line.
    const said = code === "MISSING_CREDENTIAL"
      ? "This model's provider has no API key. Add one, or choose another model."
      : text;
    return (
      <>
        {canGoOn && <Unheard host={host} />}
        <div class={`notice ended ${isError ? "error" : ""}`}>
          <span>{inert(said)}</span>
          {canGoOn && KEY_PROBLEMS.includes(code) && (
            <button
              type="button"
              class="button"
              onClick={() => layout.settings.set("providers")}
            >
              Open the keys
            </button>
          )}
          {canGoOn && (
            <button type="button" class="button" onClick={() => composer.run("/retry")}>
              {isError ? "Retry" : "Go on"}
            </button>
          )}
        </div>
      </>
    );
  }
}

function Notice({ text, isError }: { text: string; isError: boolean }): VNode {
  return <p class={`notice ${isError ? "error" : ""}`}>{inert(text)}</p>;
}

function Command({ host, entry: { name, input, result } }: Node<"command"> & { host: Host }): VNode {
  // The picker runs this one, and has its own words.
  if (name === "permission" && result?.ok && Object.hasOwn(PERMISSIONS, input)) {
    return <Notice text={`Permission: ${PERMISSIONS[input as keyof typeof PERMISSIONS]}`} isError={false} />;
  }
  const [text, patch] = splitPatch(result?.text ?? "");
  // Several lines may be a table, whose columns are made of spaces.
  const output = <span class={text.trim().includes("\n") ? "lines" : ""}>{inert(text)}</span>;
  return (
    <>
      <p class={`notice ${result?.ok === false ? "error" : ""}`}>
        <code>{inert(`/${name} ${input}`.trim())}</code> {result ? output : <span class="spinner" />}
        {!result && <button type="button" class="button quiet" onClick={() => host.stop()}>Cancel</button>}
      </p>
      {patch && (
        <div class="card">
          <FileDiffs files={filesIn(patch)} />
        </div>
      )}
    </>
  );
}
