/** Approvals, questions and plan reviews, which take the composer's place until they are answered. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Context, inert } from "tenon";
import { headlineOf, type Lasting } from "../../../core/approval/mod.ts";
import { textIn } from "../../../core/tools/mod.ts";
import { diffLines } from "../../../history/transcript/mod.ts";
import type { Question } from "../../../work/questions/mod.ts";
import type { Ask, Live } from "../_wire.ts";
import css from "./asks.css" with { type: "text" };
import { Markdown } from "./markdown.tsx";
import { Code, Diff, Fold } from "./parts.tsx";

export const name = "asks";
export const inject = ["host", "slots"] as const;

type Outcome = "allowed-once" | Lasting | "rejected";

const WHY_NOT = "Why not? (optional)";

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.style(css);
  slots.register(
    "conversation.composer",
    { select: ({ live }) => live.asks.length > 0 },
    ({ live }: { live: Live }) => {
      const [ask] = live.asks;
      return ask.kind === "approval" ? <Approval key={ask.id} {...ask} /> : <Questions key={ask.id} {...ask} />;
    },
  );

  /** It takes the focus itself, never a button, so that a key meant for the composer answers nothing. */
  function Panel({ label, buttons, children }: { label: string; buttons: VNode; children: ComponentChildren }): VNode {
    const panel = useRef<HTMLElement>(null);
    const stop = () => host.send("stop", { id: host.id.value! });
    useLayoutEffect(() => void (document.activeElement === document.body && panel.current!.focus()), []);
    return (
      <section
        class="ask"
        aria-label={label}
        tabIndex={-1}
        ref={panel}
        onKeyDown={({ key }) => key === "Escape" && stop()}
      >
        <div class="ask-body">{children}</div>
        <div class="ask-buttons">
          {buttons}
          <button type="button" class="button quiet" onClick={stop}>Stop</button>
        </div>
      </section>
    );
  }

  function Approval(ask: Ask & { kind: "approval" }): VNode {
    const { id, toolName, arguments: args = {}, reason, diff, traits, isRunning, offers, rules } = ask;
    const why = useRef<HTMLInputElement>(null);
    const answer = (outcome: Outcome) => host.send("approve", { askId: id, outcome, reason: why.current!.value });
    // The second click of a double click would land on the next request.
    const decide = (outcome: Outcome) => ({ detail }: MouseEvent) => detail < 2 && answer(outcome);
    function onKeyDown(event: KeyboardEvent): void {
      // Esc in a field is not meant to stop the turn.
      if (event.key === "Escape") event.stopPropagation();
      if (event.key === "Enter" && !event.isComposing && why.current!.value.trim()) answer("rejected");
    }
    const shown = Object.entries(args).map(([key, value]) => ({
      key,
      text: typeof value === "string" ? value : JSON.stringify(value),
    }));
    const main = shown.find(({ key }) => key === (traits.roles?.command ?? traits.roles?.program));
    const others = (
      <dl>
        {shown.filter((each) => each !== main).map(({ key, text }) => (
          <div key={key}>
            <dt>{inert(key)}</dt>
            <dd>{inert(text)}</dd>
          </div>
        ))}
      </dl>
    );
    const buttons = (
      <>
        {rules.length > 0 && (
          <div class="rules">
            <span class="hint">Allowing it for the session or the project saves:</span>
            {rules.map((rule) => <code key={rule}>{inert(rule)}</code>)}
          </div>
        )}
        <button type="button" class="button primary" onClick={decide("allowed-once")}>
          {isRunning ? "Allow until the command ends" : "Allow once"}
        </button>
        {offers.map(({ outcome, label }) => (
          <button key={outcome} type="button" class="button" onClick={decide(outcome)}>Allow {inert(label)}</button>
        ))}
        <span class="denial">
          <input class="field" ref={why} aria-label={WHY_NOT} placeholder={WHY_NOT} onKeyDown={onKeyDown} />
          <button type="button" class="button" onClick={decide("rejected")}>Deny</button>
        </span>
      </>
    );
    return (
      <Panel label="Approval" buttons={buttons}>
        {ask.host ? <h2>{inert(headlineOf(ask))}</h2> : (
          <h2>
            Allow <code>{inert(toolName)}</code>
            {diff && " to change "}
            {diff && <code>{inert(textIn("path", traits, args) ?? "")}</code>}?
          </h2>
        )}
        {reason && <p class="hint reason">{inert(reason)}</p>}
        {main?.text.includes("\n") && <p class="hint">{main.text.split("\n").length} lines:</p>}
        {main && <Code text={main.text} />}
        {diff
          ? (
            <>
              <Diff lines={diffLines(diff)} />
              <Fold class="aside" summary="All arguments">{others}</Fold>
            </>
          )
          : others}
      </Panel>
    );
  }

  function Questions({ id, questions }: Ask & { kind: "questions" }): VNode {
    const [{ plan, options: [approve] = [] }] = questions;
    function onSubmit(event: SubmitEvent): void {
      event.preventDefault();
      const data = new FormData(event.currentTarget as HTMLFormElement, event.submitter);
      const answers = questions.map((question, index) => {
        const selected = data.getAll(`selected-${index}`) as string[];
        const custom = plan && selected.length ? "" : (data.get(`custom-${index}`) as string).trim();
        return { id: question.id, selected, custom: custom || undefined };
      });
      host.send("answer", { askId: id, answers });
    }
    // Enter in a field presses the first button, which therefore never approves.
    const buttons = plan
      ? (
        <>
          <button type="submit" class="button">Keep planning</button>
          <button type="submit" class="button primary first" name="selected-0" value={approve?.label}>
            Approve the plan
          </button>
        </>
      )
      : <button type="submit" class="button primary">Answer</button>;
    return (
      <form onSubmit={onSubmit}>
        <Panel label={plan ? "Plan review" : "Questions"} buttons={buttons}>
          {questions.map((question, index) => <Field key={index} index={index} {...question} />)}
        </Panel>
      </form>
    );
  }
}

function Field({ index, question, header, options = [], multiSelect, plan }: Question & { index: number }): VNode {
  const prompt = plan ? "What should change?" : options.length ? "Or write your own answer" : "Your answer";
  return (
    <fieldset>
      <legend>{header && <span class="badge">{inert(header)}</span>} {inert(question)}</legend>
      {plan
        ? (
          <div class="prose" tabIndex={0}>
            <Markdown text={plan} />
          </div>
        )
        : options.map(({ label, description = "" }) => (
          <label key={label} class="option">
            <input type={multiSelect ? "checkbox" : "radio"} name={`selected-${index}`} value={label} />
            <span>
              {inert(label)} <span class="hint">{inert(description)}</span>
            </span>
          </label>
        ))}
      <input class="field" name={`custom-${index}`} aria-label={prompt} placeholder={prompt} autocomplete="off" />
    </fieldset>
  );
}
