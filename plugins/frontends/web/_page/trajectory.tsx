/** Each request of a session: exactly what the server was sent, what it said, and what that cost. */
import type { VNode } from "preact";
import { type Context, inert } from "tenon";
import type { Usage } from "../../../core/llm/mod.ts";
import { projection, type SessionView } from "../../../core/sessions/mod.ts";
import { cacheHitRate, promptTokens } from "../../../core/tokens/mod.ts";
import { compactNumber } from "../../../history/transcript/mod.ts";
import { Cell } from "./cell.tsx";
import type { Host, Result } from "./host.tsx";
import { Problem, remember, usePacedCall } from "./pane_parts.tsx";
import { Received, RequestBody } from "./request_body.tsx";
import css from "./trajectory.css" with { type: "text" };

export const name = "trajectory";
export const inject = ["host", "slots"] as const;

type Step = Result<"requests">[number];

/** How many requests the chart shows at once. */
const BARS = 60;
const NOTHING: Usage = { inputTokens: 0, outputTokens: 0 };

/** The seq of the last event that tells of a request. */
const askedAt = projection(
  () => 0,
  (last, { type, seq }) =>
    /^(request\/sent|assistant\/|cost\/added|compaction\/|step\/end|turn\/end)/.test(type) ? seq : last,
);

export function apply(ctx: Context<typeof inject>): void {
  const { host, slots } = ctx;
  /** With none, it follows the latest. */
  const chosen = new Cell<number | undefined>(undefined);
  remember(ctx, "trajectory", chosen);
  ctx.effect(() => host.id.watch(() => chosen.set(undefined)));
  slots.style(css);
  slots.register("conversation.view", { key: "trajectory", label: "Trajectory", order: 1 }, () => {
    const session = host.session.use();
    return (
      <div class="trajectory" role="region" aria-label="Trajectory" tabIndex={0}>
        <div class="column">{session && <Requests key={session.id} session={session} />}</div>
      </div>
    );
  });

  function Requests({ session }: { session: SessionView }): VNode {
    // A step's body is kept just after the step is logged, and is there for sure once its reply has begun.
    const { text, reasoning, tool } = host.draft.use();
    const revision = `${askedAt(session)} ${Boolean(text || reasoning || tool)} ${host.revisions.host.use()}`;
    const { value: steps, error } = usePacedCall(host, "requests", { id: session.id }, revision);
    const wanted = chosen.use();
    if (!steps) return <Problem text={error} />;
    if (steps.length === 0) return <p class="hint">Nothing has been sent to the model yet.</p>;
    const at = Math.min(wanted ?? Infinity, steps.length - 1);
    return (
      <>
        <Chart steps={steps} at={at} choose={(index) => chosen.set(index === steps.length - 1 ? undefined : index)} />
        <Sent host={host} id={session.id} index={at} step={steps[at]} />
      </>
    );
  }
}

function Chart({ steps, at, choose }: { steps: readonly Step[]; at: number; choose(at: number): void }): VNode {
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
        {shown.some(({ usage }) => usage?.estimated) && (
          <span>
            <i class="estimated" />Estimated
          </span>
        )}
      </figcaption>
      <div class="bars" data-most={compactNumber(most)} aria-hidden="true">
        {shown.map(({ seq, label, usage = NOTHING }, index) => (
          <div
            key={seq}
            title={label}
            data-estimated={usage.estimated}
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
          aria-valuetext={steps[at].label}
          min={1}
          max={steps.length}
          value={at + 1}
          onInput={(event) => choose(event.currentTarget.valueAsNumber - 1)}
        />
      </label>
    </figure>
  );
}

function Sent({ host, id, index, step }: { host: Host; id: string; index: number; step: Step }): VNode {
  const { label, model, usage, ms, failure, kept } = step;
  const { value, error } = host.useCall("request", { id, index }, `${kept?.id} ${ms}`);
  const { sent, logged, reply } = value?.index === index ? value : {} as Partial<Result<"request">>;
  const count = (tokens: number) => `${usage?.estimated ? "~" : ""}${tokens.toLocaleString("en")}`;
  const figures = {
    "Input": usage && count(promptTokens(usage)),
    "Cache hits": usage && !usage.estimated ? `${Math.round(100 * cacheHitRate(usage))}%` : undefined,
    "Output": usage && count(usage.outputTokens),
    "Time": ms === undefined ? undefined : `${(ms / 1000).toFixed(1)} s`,
  };
  return (
    <section class="sent">
      <h2>
        {label}
        <span class="badge">{inert(model)}</span>
      </h2>
      <dl class="figures">
        {Object.entries(figures).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value ?? "–"}</dd>
          </div>
        ))}
      </dl>
      {usage?.estimated && <p class="hint">The server counted no tokens, so these are estimates.</p>}
      <Problem text={error ?? failure} />
      {sent && <RequestBody key={index} host={host} heading={`Sent to ${kept?.url}`} text={sent} />}
      {logged && (
        <>
          <p class="hint">
            No body was kept for this request, so this is what the log has. A provider may have left parts of it out.
          </p>
          {!logged.isIntact && <Problem text="The log has changed since: this is not what was asked." />}
          <RequestBody key={index} host={host} heading="From the log" text={logged.text} />
        </>
      )}
      {value?.index === index && !sent && !logged && <p class="hint">Only the cost of this request was kept.</p>}
      {reply && reply.length > 0 && <Received key={`reply ${index}`} reply={reply} />}
    </section>
  );
}
