/** Tool calls. The head of a card is the same for all; its body is the slot `tool.call.toolview`, by tool name. */
import type { VNode } from "preact";
import { type Context, inert, isRecord, type JsonObject } from "tenon";
import { textOf } from "../../../core/llm/mod.ts";
import { answersOf, type Call, diffLines, editOf, subjectOf } from "../../../history/transcript/mod.ts";
import css from "./cards.css" with { type: "text" };
import { Markdown } from "./markdown.tsx";
import { Code, Diff, Fold, Icon, type IconName, Images, plural } from "./parts.tsx";

export const name = "cards";
export const inject = ["host", "slots"] as const;

/** What a tool's view is given. `output` is the text of the result, as the model read it. */
export interface ToolViewProps {
  call: Call;
  output: string;
}

const ICONS: [RegExp, IconName][] = [
  [/^(bash|pwsh|terminal)/, "terminal"],
  [/^(run_code|workflow)$/, "code"],
  [/^(write|edit)$/, "edit"],
  [/^read/, "file"],
  [/^(glob|grep)$/, "search"],
  [/^web_/, "globe"],
  [/agent/, "fork"],
];
/** A program's edits are shown unfolded while they are this few and this short. */
const [OPEN_EDITS, OPEN_LINES] = [3, 40];
const VERDICTS = { "allowed-once": "Allowed", rejected: "Denied", pending: "Waiting for you" } as Record<
  string,
  string
>;

export function apply({ host, slots }: Context<typeof inject>): void {
  const view = (keys: (string | undefined)[], View: (props: ToolViewProps) => VNode | null) =>
    keys.forEach((key) => slots.register("tool.call.toolview", { key }, View));

  slots.style(css);
  slots.register("conversation.chat.node", { key: "call", children: { "tool.call.toolview": "keyed" } }, Card);
  view([undefined], Generic);
  view(["bash", "pwsh"], ({ call, output }) => (
    <>
      <Code text={`$ ${call.arguments.command}`} />
      <Output text={output} />
    </>
  ));
  view(["read", "read_image", "glob", "grep"], ({ output }) => <Output text={output} />);
  view(
    ["write", "edit"],
    (props) => diffOf(props.call) ? <Diff lines={diffLines(diffOf(props.call))} /> : <Generic {...props} />,
  );
  view(["web_search", "web_fetch", "subagent"], ({ output }) => <Prose text={output} />);
  view(["exit_plan_mode"], ({ call, output }) => (
    <>
      <Prose text={String(call.arguments.plan)} />
      <Output text={output} />
    </>
  ));
  view(["ask_user_question"], Answers);
  view(["run_code", "workflow"], Program);

  function Card({ entry: call }: { entry: Call }): VNode {
    const { name, result, approval = "", inner, children = [] } = call;
    const isGuest = slots.useFills("tool.call.toolview").some(({ key, owner }) => key === name && owner !== "cards");
    const lines = diffLines(diffOf(call));
    const count = (kind: string) => lines.filter((line) => line.kind === kind).length;
    const output = textOf(result?.content ?? []);
    const exitCode = /^(bash|pwsh)$/.test(name) && /^\[exit code: (\d+)\]$/m.exec(output)?.[1];
    const isAnswered = name === "ask_user_question" && result?.isError === false;
    const summary = (
      <>
        <Icon name={ICONS.find(([pattern]) => pattern.test(name))?.[1] ?? "tool"} />
        <b>{inert(name)}</b>
        <span class="subject">{inert(subjectOf(call.arguments))}</span>
        {lines.length > 0 && (
          <span class="stat">
            <ins>+{count("added")}</ins> <del>−{count("removed")}</del>
          </span>
        )}
        {inner && <span class="badge">{plural(Object.values(inner.counts).reduce((a, b) => a + b), "call")}</span>}
        {VERDICTS[approval] && (
          <span class={`badge ${approval === "pending" ? "accent" : ""}`}>{VERDICTS[approval]}</span>
        )}
        {exitCode && <span class="badge error">Exit {exitCode}</span>}
        {result?.isError && approval !== "rejected" && <span class="badge error">Failed</span>}
        {!result && approval !== "pending" && <span class="spinner" role="img" aria-label="Running" />}
      </>
    );
    return (
      <Fold
        class="card"
        summary={summary}
        open={lines.length > 0 || isGuest || children.length > 0 || name === "run_code" || isAnswered}
      >
        <slots.Slot name="tool.call.toolview" pick={name} props={{ call, output }} />
        {children.length > 0 && <ul class="calls">{children.map((child) => <Child key={child.id} {...child} />)}</ul>}
        <Images host={host} content={result?.content ?? []} />
      </Fold>
    );
  }
}

export function Child({ id, label, status }: NonNullable<Call["children"]>[number]): VNode {
  return (
    <li>
      <a class="subject" href={`#${id}`}>{inert(label)}</a>
      <span class={`badge ${status === "running" ? "accent" : ""}`}>{status}</span>
    </li>
  );
}

function Generic({ call, output }: ToolViewProps): VNode {
  return (
    <>
      <Code text={JSON.stringify(call.arguments, null, 2)} colour />
      <Output text={output} />
    </>
  );
}

function Program({ call: { arguments: { code, script }, inner, edits = [] }, output }: ToolViewProps): VNode {
  const counts = Object.entries(inner?.counts ?? {}).map(([name, count]) => `${name} × ${count.toLocaleString("en")}`);
  return (
    <>
      <Code text={String(code ?? script)} colour />
      {inner && (
        <Fold class="inner" summary={[...counts, ...inner.failed ? [`${inner.failed} failed`] : []].join("  ·  ")}>
          <ul class="calls" tabIndex={0} aria-label="The latest calls">
            {inner.recent.map(({ name, arguments: args, error }) => (
              <li>
                <b>{inert(name)}</b>
                <span class="subject">{inert(isRecord(args) ? subjectOf(args as JsonObject) : "")}</span>
                {error && <span class="error">{inert(error)}</span>}
              </li>
            ))}
          </ul>
        </Fold>
      )}
      {edits.map(editOf).map(({ path, lines }, index) => (
        <Fold
          key={index}
          class="inner"
          summary={inert(path)}
          open={edits.length <= OPEN_EDITS && lines.length <= OPEN_LINES}
        >
          <Diff lines={lines} />
        </Fold>
      ))}
      <Output text={output} />
    </>
  );
}

function Answers({ call, output }: ToolViewProps): VNode {
  const answers = answersOf(call.arguments, output);
  if (!answers.length) return <Generic call={call} output={output} />;
  return (
    <div class="prose" tabIndex={0}>
      {answers.map(({ question, answer }, index) => (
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

function diffOf({ result }: Call): string {
  return typeof result?.meta?.diff === "string" ? result.meta.diff : "";
}
