/** Each request of a session, rebuilt from its log: exactly what the model was sent, what it said, and what it cost. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { counted, oneLine } from "../../../../lib/text/mod.ts";
import type { Block, Message, Usage } from "../../../core/llm/mod.ts";
import { digestRequest, projection, requestsIn, type SessionView } from "../../../core/sessions/mod.ts";
import { cacheHitRate, promptTokens } from "../../../core/tokens/mod.ts";
import { compactNumber } from "../../../history/transcript/mod.ts";
import type { Host } from "./host.tsx";
import { Code, CopyButton, Fold, Images } from "./parts.tsx";
import css from "./trajectory.css" with { type: "text" };

export const name = "trajectory";
export const inject = ["host", "slots"] as const;

interface Step {
  seq: number;
  label: string;
  sentAt: number;
  ms?: number;
  usage?: Usage;
  reply?: readonly Block[];
  failure?: string;
}

/** How many requests the chart shows at once, and how many of a request's messages are listed at first. */
const [BARS, MESSAGES] = [60, 40];
const NOTHING: Usage = { inputTokens: 0, outputTokens: 0 };

const stepsOf = projection(() => ({ label: "", steps: [] as Step[] }), (state, { type, seq, time, data }) => {
  const last = state.steps.at(-1);
  const end = (outcome: Partial<Step>) =>
    last && !last.reply && Object.assign(last, { ms: time - last.sentAt }, outcome);
  if (type === "step/start") state.label = `Turn ${data.turn}, step ${data.step}`;
  else if (type === "request/sent") state.steps.push({ seq, label: state.label, sentAt: time });
  else if (type === "assistant/message") end({ usage: data.usage, reply: data.message.content });
  else if (type === "assistant/attempt") end({ reply: data.content, failure: data.failure.message });
  return state;
});

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.style(css);
  slots.register("conversation.view", { key: "trajectory", label: "Trajectory", order: 1 }, () => {
    const session = host.session.use();
    const steps = session ? stepsOf(session).steps : [];
    const [chosen, choose] = useState<number>();
    const at = chosen ?? steps.length - 1;
    return (
      <div class="trajectory" role="region" aria-label="Trajectory" tabIndex={0}>
        <div class="column">
          {steps[at]
            ? (
              <>
                <Chart steps={steps} at={at} choose={choose} />
                <Sent key={at} host={host} session={session!} step={steps[at]} />
              </>
            )
            : <p class="hint">Nothing has been sent to the model yet.</p>}
        </div>
      </div>
    );
  });
}

function Chart({ steps, at, choose }: { steps: Step[]; at: number; choose(at: number): void }): VNode {
  const first = Math.max(0, Math.min(at - at % BARS, steps.length - BARS));
  const shown = steps.slice(first, first + BARS);
  const most = Math.max(1, ...shown.map(({ usage = NOTHING }) => promptTokens(usage) + usage.outputTokens));
  const part = (kind: string, tokens: number) => <i class={kind} style={{ height: `${100 * tokens / most}%` }} />;
  return (
    <figure class="chart">
      <figcaption>
        <b>Tokens in each request</b>
        <span>
          <i class="cached" />From the cache
        </span>
        <span>
          <i class="fresh" />New input
        </span>
        <span>
          <i class="written" />Output
        </span>
      </figcaption>
      <div class="bars" data-most={compactNumber(most)} aria-hidden="true">
        {shown.map(({ seq, label, usage = NOTHING }, index) => (
          <div
            key={seq}
            title={label}
            data-chosen={first + index === at}
            onClick={() => choose(first + index)}
          >
            {part("written", usage.outputTokens)}
            {part("fresh", promptTokens(usage) - (usage.cacheReadTokens ?? 0))}
            {part("cached", usage.cacheReadTokens ?? 0)}
          </div>
        ))}
      </div>
      <label>
        Request {at + 1} of {steps.length}
        <input
          type="range"
          aria-label="Request"
          min={1}
          max={steps.length}
          value={at + 1}
          onInput={(event) => choose(event.currentTarget.valueAsNumber - 1)}
        />
      </label>
    </figure>
  );
}

function Sent({ host, session, step }: { host: Host; session: SessionView; step: Step }): VNode {
  const { header, messages, isExact } = useMemo(() => {
    const request = requestsIn(session.events).find(({ sent }) => sent.seq === step.seq)!;
    return { ...request, isExact: digestRequest(request.header, request.messages) === request.sent.data.digest };
  }, [session, step.seq]);
  const [count, setCount] = useState(MESSAGES);
  const { config, system, tools = [] } = header;
  const { usage, ms, reply, failure } = step;
  const figures = {
    "Input": usage && promptTokens(usage).toLocaleString("en"),
    "Cache hits": usage && `${Math.round(100 * cacheHitRate(usage))}%`,
    "Output": usage?.outputTokens.toLocaleString("en"),
    "Time": ms === undefined ? undefined : `${(ms / 1000).toFixed(1)} s`,
  };
  const Row = useMemo(
    () => ({ role, text, content = [] }: { role: string; text: string; content?: readonly Block[] }) => (
      <Fold
        class="card"
        summary={
          <>
            <b>{inert(role)}</b>
            <span class="subject">{inert(oneLine(text, 200))}</span>
          </>
        }
      >
        <Code text={text} />
        <Images
          host={host}
          content={content.flatMap<Block>((block) => block.type === "tool-result" ? block.content : block)}
        />
      </Fold>
    ),
    [],
  );
  return (
    <section class="sent">
      <h2>
        {step.label}
        <span class={`badge ${isExact ? "" : "error"}`}>
          {isExact ? "Matches" : "Does not match"} the digest logged when it was sent
        </span>
        <CopyButton text={useMemo(() => JSON.stringify({ ...config, system, tools, messages }, null, 2), [messages])} />
      </h2>
      <dl class="figures">
        {Object.entries(figures).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value ?? "–"}</dd>
          </div>
        ))}
      </dl>
      <h3>Sent</h3>
      <Row role="settings" text={Object.entries(config).map(([key, value]) => `${key}: ${value}`).join("\n")} />
      {system && <Row role="system" text={system} />}
      {tools.length > 0 && (
        <Fold
          class="card"
          summary={
            <>
              <b>{counted(tools.length, "tool")}</b>
              <span class="subject">{tools.map(({ name }) => name).join(", ")}</span>
            </>
          }
        >
          <Code text={JSON.stringify(tools, null, 2)} language="json" />
        </Fold>
      )}
      {messages.length > count && (
        <button type="button" class="button earlier" onClick={() => setCount(count * 4)}>Show earlier</button>
      )}
      {messages.slice(-count).map((message) => (
        <Row key={message.id} role={roleOf(message)} text={spell(message.content)} content={message.content} />
      ))}
      {reply && <h3>Received</h3>}
      {reply && reply.length > 0 && <Row role="assistant" text={spell(reply)} />}
      {failure && <p class="notice error">{inert(failure)}</p>}
    </section>
  );
}

function roleOf({ role, source }: Message): string {
  return source.kind === "plugin" ? "context" : source.kind === "tool" ? "result" : role;
}

function spell(content: readonly Block[]): string {
  return content.map((block) => {
    if (block.type === "tool-call") return `${block.name}(${block.arguments})`;
    if (block.type === "tool-result") return spell(block.content);
    if (block.type === "image") return `[image, ${block.attachment.width} × ${block.attachment.height}]`;
    return block.type === "reasoning" ? `[reasoning] ${block.text}` : block.text;
  }).join("\n\n");
}
