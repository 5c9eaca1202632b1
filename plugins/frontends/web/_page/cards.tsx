/** Tool calls. The head of a card is the same for all; its body is the slot `tool.call.toolview`, by tool name. */
import type { VNode } from "preact";
import { type Context, inert } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import { textOf } from "../../../core/llm/mod.ts";
import { textIn, type ToolKind } from "../../../core/tools/mod.ts";
import {
  answersOf,
  type Call,
  diffLines,
  editOf,
  endingOf,
  outputOf,
  statusInWords,
  subjectOf,
  viewOf,
} from "../../../history/transcript/mod.ts";
import css from "./cards.css" with { type: "text" };
import type { Host } from "./host.tsx";
import { Markdown } from "./markdown.tsx";
import { Printed } from "./output.tsx";
import { Code, Diff, FileDiffs, Fold, Icon, IconButton, type IconName, Images, Tally } from "./parts.tsx";

export const name = "cards";
export const inject = ["host", "slots"] as const;

/** What a tool's view is given. `output` is the text of the result, as the model read it but for colours. */
export interface ToolViewProps {
  call: Call;
  output: string;
}

const ICONS: Partial<Record<ToolKind, IconName>> = {
  read: "file",
  search: "search",
  fetch: "globe",
  change: "edit",
  run: "terminal",
  delegate: "fork",
};

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.style(css);
  slots.register("conversation.chat.node", { key: "call", children: { "tool.call.toolview": "keyed" } }, Card);
  slots.register("tool.call.toolview", {}, Body);

  /** Mounted only while the call runs, so that no other card follows `live`. */
  function Progress({ callId }: { callId: string }): VNode | null {
    const output = host.live.use().outputs?.[callId];
    if (!output) return null;
    return (
      <div class="card">
        <Printed text={output} follows />
      </div>
    );
  }

  function Card({ entry: call }: { entry: Call }): VNode {
    const { name, traits, result, approval, inner, children = [] } = call;
    const isGuest = slots.useFills("tool.call.toolview").some(({ key, owner }) => key === name && owner !== "cards");
    const { diff = "", failure } = viewOf(call);
    const lines = diffLines(diff);
    const output = outputOf(call);
    const isProgram = Boolean(traits.roles?.program);
    const ending = endingOf(call);
    const isAsking = !result && (approval === "pending" || Boolean(traits.roles?.questions ?? traits.roles?.markdown));
    const summary = (
      <>
        <Icon name={isProgram ? "code" : ICONS[traits.kind!] ?? "tool"} />
        <b>{inert(name)}</b>
        <span class="subject">{inert(subjectOf(call))}</span>
        <Tally lines={lines} />
        {inner && <span class="badge">{counted(Object.values(inner.counts).reduce((a, b) => a + b), "call")}</span>}
        {Boolean(inner?.failed) && <span class="badge error">{inner!.failed} failed</span>}
        {call.arguments.run_in_background === true && result?.isError === false && (
          <span class="badge">In the background</span>
        )}
        {approval === "allowed-once" && <span class="badge">Allowed</span>}
        {failure && <span class="badge error">{inert(failure)}</span>}
        {ending && <span class={`badge ${ending.isError ? "error" : ""}`}>{ending.label}</span>}
        {isAsking && <span class="badge accent">Waiting for you</span>}
        {!result && !isAsking && <span class="spinner" role="img" aria-label="Running" />}
      </>
    );
    return (
      <>
        <Fold
          class="card"
          summary={summary}
          open={lines.length > 0 || isGuest || children.length > 0 || isProgram || answersOf(call).length > 0}
        >
          <slots.Slot name="tool.call.toolview" pick={name} props={{ call, output }} />
          {children.length > 0 && (
            <ul class="calls">{children.map((child) => <Child key={child.id} host={host} {...child} />)}</ul>
          )}
          <Images host={host} content={result?.content ?? []} />
        </Fold>
        {!result && <Progress callId={call.callId} />}
      </>
    );
  }
}

export function Child({ host, id, label, status }: NonNullable<Call["children"]>[number] & { host: Host }): VNode {
  return (
    <li>
      <a class="subject" href={`#${id}`}>{inert(label)}</a>
      <span class={`badge ${status === "running" ? "accent" : ""}`}>{statusInWords(status)}</span>
      {status === "running" && (
        <IconButton
          icon="stop"
          label={`Stop ${label}`}
          onClick={() => host.send("stopSubagent", { id })}
        />
      )}
    </li>
  );
}

/** The view of a tool that brings none, chosen by what the tool says of itself. */
function Body({ call, output }: ToolViewProps): VNode {
  const { traits, arguments: args } = call;
  const { diff } = viewOf(call);
  const [command, markdown] = [textIn("command", traits, args), textIn("markdown", traits, args)];
  if (diff) return <Diff lines={diffLines(diff)} path={textIn("path", traits, args)} />;
  if (traits.roles?.program) return <Program call={call} output={output} />;
  if (answersOf(call).length) return <Answers call={call} />;
  if (traits.kind === "read" || traits.kind === "search") return <Output text={output} />;
  if (traits.kind === "fetch") return <Prose text={output} />;
  if (traits.kind === "delegate") return <Prose text={reportOf(call)} />;
  if (markdown) return <Plan call={call} text={markdown} />;
  return (
    <>
      <Code text={command ? `$ ${command}` : JSON.stringify(args, null, 2)} language={command ? "bash" : "json"} />
      {traits.kind === "run" ? <Printed text={textOf(call.result?.content ?? [])} /> : <Output text={output} />}
    </>
  );
}

/** What a subagent answered. Its id is for the model, and the list of subagents says how it ended. */
function reportOf(call: Call): string {
  const { result, children = [] } = call;
  if (children.length && (!result?.meta?.subagentId || endingOf(call)?.isError === false)) return "";
  const text = outputOf(call);
  return children.reduce(
    (text, { id, label }) => text.replace(`[subagent ${id}]`, "").replaceAll(id, `"${label}"`),
    text,
  );
}

function Plan({ call, text }: { call: Call; text: string }): VNode {
  const note = call.result?.meta?.note;
  return (
    <>
      <Prose text={text} />
      {typeof note === "string" && (
        <p class="prose">
          You said: <b>{inert(note)}</b>
        </p>
      )}
      {typeof note !== "string" && <Output text={outputOf(call)} />}
    </>
  );
}

function Program(
  { call: { traits, arguments: args, inner, edits = [], editCount = 0 }, output }: ToolViewProps,
): VNode {
  const counts = Object.entries(inner?.counts ?? {}).map(([name, count]) => `${name} × ${count.toLocaleString("en")}`);
  return (
    <>
      <Code text={textIn("program", traits, args) ?? ""} language="typescript" />
      {inner && (
        <Fold class="inner" summary={[...counts, ...inner.failed ? [`${inner.failed} failed`] : []].join("  ·  ")}>
          <ul class="calls" tabIndex={0} aria-label="The latest calls">
            {inner.recent.map((call) => (
              <li>
                <b>{inert(call.name)}</b>
                <span class="subject">{inert(subjectOf(call))}</span>
                {call.error && <span class="error">{inert(call.error)}</span>}
              </li>
            ))}
          </ul>
        </Fold>
      )}
      {editCount > edits.length && <p class="prose hint">The last {edits.length} of {counted(editCount, "edit")}:</p>}
      {edits.length > 0 && <FileDiffs files={edits.map(editOf)} />}
      <Output text={output} />
    </>
  );
}

function Answers({ call }: { call: Call }): VNode {
  return (
    <div class="prose" tabIndex={0}>
      {answersOf(call).map(({ question, answer }, index) => (
        <p key={index}>
          {inert(question)} <b>{inert(answer)}</b>
        </p>
      ))}
    </div>
  );
}

function Output({ text }: { text: string }): VNode | null {
  return text
    ? (
      <div class="output">
        <Code text={text} />
      </div>
    )
    : null;
}

function Prose({ text }: { text: string }): VNode {
  return (
    <div class="prose" tabIndex={0} hidden={!text}>
      <Markdown text={text} />
    </div>
  );
}
