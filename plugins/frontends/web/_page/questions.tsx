/** The forms for questions and for a plan. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { inert } from "tenon";
import type { Question } from "../../../work/questions/mod.ts";
import type { Ask } from "../_wire.ts";
import { Panel, useReply } from "./ask_panel.tsx";
import type { Host } from "./host.tsx";
import { Markdown } from "./markdown.tsx";

interface Props {
  host: Host;
  ask: Ask & { kind: "questions" };
}

interface Reply {
  selected: string[];
  custom: string;
}

export function Questions({ host, ask: { id, questions } }: Props): VNode {
  const blank = questions.map((): Reply => ({ selected: [], custom: "" }));
  const [kept, fleeting] = [useReply(host, id, blank), useState(blank)];
  // A secret must not reach the browser's storage.
  const [replies, setReplies] = questions.some(({ secret }) => secret) ? fleeting : kept;
  const answer = () => send(host, id, questions.map(({ id }, index) => ({ id, ...replies[index] })));

  /** Enter leads to the next question. From the last it sends, unless one would be skipped. */
  function goOn(from: HTMLElement): void {
    const next = from.closest("fieldset")!.nextElementSibling?.querySelector<HTMLElement>("input, textarea");
    if (next) next.focus();
    else if (replies.every(({ selected, custom }) => selected.length || custom.trim())) answer();
    else from.closest(".ask")!.querySelector<HTMLElement>(".primary")!.focus();
  }

  const buttons = <button type="button" class="button primary" onClick={answer}>Answer</button>;
  return (
    <Panel host={host} label="Questions" buttons={buttons}>
      {questions.map((question, index) => (
        <Field
          key={question.id}
          question={question}
          reply={replies[index]}
          onChange={(reply) => setReplies(replies.with(index, reply))}
          onEnter={goOn}
        />
      ))}
    </Panel>
  );
}

export function PlanReview({ host, ask: { id, questions: [question] } }: Props): VNode {
  const [custom, setCustom] = useReply(host, id, "");
  const answer = (selected: string[]) => send(host, id, [{ id: question.id, selected, custom }]);
  const buttons = (
    <>
      <Text
        label="What should change? Or a note to go with your approval"
        value={custom}
        onChange={setCustom}
        onEnter={() => custom.trim() && answer([])}
      />
      <button type="button" class="button" onClick={() => answer([])}>Keep planning</button>
      <button type="button" class="button primary" onClick={() => answer([question.options![0].label])}>
        Approve the plan
      </button>
    </>
  );
  return (
    <Panel host={host} label="Plan review" buttons={buttons}>
      <h2>{inert(question.question)}</h2>
      <div class="prose" tabIndex={0}>
        <Markdown text={question.plan!} />
      </div>
    </Panel>
  );
}

function send(host: Host, askId: string, answers: (Reply & { id: string })[]): void {
  host.goOn();
  host.send("answer", { askId, answers });
}

interface FieldProps {
  question: Question;
  reply: Reply;
  onChange(reply: Reply): void;
  onEnter(from: HTMLElement): void;
}

function Field(
  { question: { id, question, header, options = [], multiSelect, url, secret }, reply, onChange, onEnter }: FieldProps,
) {
  /** A second click takes a choice back, a single one too. */
  function toggle(label: string): void {
    const others = multiSelect ? reply.selected.filter((each) => each !== label) : [];
    onChange({ ...reply, selected: reply.selected.includes(label) ? others : [...others, label] });
  }
  const [title, ...details] = inert(question).split("\n");
  return (
    <fieldset>
      <legend>{header && <span class="badge">{inert(header)}</span>} {title}</legend>
      {details.length > 0 && <p class="details">{details.join("\n").trim()}</p>}
      {url && /^https?:/.test(url) && (
        <p class="details">
          <a href={url} target="_blank" rel="noreferrer">{inert(url)}</a>
        </p>
      )}
      {options.map(({ label, description = "" }) => (
        <label key={label} class="option">
          <input
            type={multiSelect ? "checkbox" : "radio"}
            name={`selected-${id}`}
            checked={reply.selected.includes(label)}
            onClick={(event) => event.detail < 2 ? toggle(label) : event.preventDefault()}
            onKeyDown={(event) => event.key === "Enter" && (event.preventDefault(), onEnter(event.currentTarget))}
          />
          <span>
            {inert(label)} <span class="hint">{inert(description)}</span>
          </span>
        </label>
      ))}
      <Text
        label={options.length ? "Add to that, or write your own answer" : "Your answer"}
        value={reply.custom}
        secret={secret}
        onChange={(custom) => onChange({ ...reply, custom })}
        onEnter={onEnter}
      />
    </fieldset>
  );
}

interface TextProps {
  label: string;
  value: string;
  secret?: boolean;
  onChange(value: string): void;
  onEnter(from: HTMLElement): void;
}

function Text({ label, value, secret, onChange, onEnter }: TextProps): VNode {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    onEnter(event.currentTarget as HTMLElement);
  }
  const onInput = (event: Event) => onChange((event.currentTarget as HTMLInputElement).value);
  const field = { class: "field", "aria-label": label, placeholder: label, value, onInput, onKeyDown };
  return secret ? <input type="password" autocomplete="off" {...field} /> : <textarea rows={1} {...field} />;
}
