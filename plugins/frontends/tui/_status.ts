/** The lines above the composer: the work in hand, and the session's settings and costs. */
import type { Context } from "tenon";
import { oneLine, withoutColours } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, textOf } from "../../core/llm/mod.ts";
import { projection } from "../../core/sessions/mod.ts";
import { cacheHitRate, promptTokens, tokenUsage } from "../../core/tokens/mod.ts";
import { callOf, compactNumber, subjectOf } from "../../history/transcript/mod.ts";
import { isLive } from "../../work/jobs/mod.ts";
import { foldTodos, type Todo } from "../../work/todo/mod.ts";
import { around, fit, hang, widthOf } from "./_layout.ts";
import { accent, bold, dim, dotted, plain, red } from "./_style.ts";

export const SPINNER_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const LIST_ROWS = 5;

const todosOf = projection<readonly Todo[]>(() => [], foldTodos);

export function spinner(): string {
  return accent(SPINNER[Math.floor(Date.now() / SPINNER_MS) % SPINNER.length]);
}

export function workingLine({ session }: Agent, activity: string, width: number): string {
  const seconds = Math.floor((Date.now() - (session.latest("turn/start")?.time ?? Date.now())) / 1000);
  const time = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const isCompacting = (session.latest("compaction/start")?.seq ?? -1) > (session.latest("compaction/end")?.seq ?? -1);
  return fit(`${spinner()} ${isCompacting ? "Summarising" : activity} ${dim(dotted(time, "esc to stop"))}`, width);
}

/** A checklist that is not done, the goal, subagents, jobs, and messages that wait. */
export function workLines(ctx: Context<[]>, agent: Agent, width: number): string[] {
  const { session } = agent;
  const todos = todosOf(session);
  const next = todos.findIndex(({ status }) => status !== "completed");
  const open = todos.filter(({ status }) => status !== "completed").length;
  const goal = session.latest("goal/change")?.data.goal;
  const children = ctx.get("agents")?.list().filter(({ parent }) => parent === agent) ?? [];
  const jobs = ctx.get("jobs")?.list(agent).filter((job) => isLive(job) && job.kind !== "subagent") ?? [];

  const row = (label: string, text: string, note?: string) =>
    fit(
      `${dim(plain(label))} ${plain(oneLine(text, 200))} ${dim(plain(note ? `· ${note}` : ""))}`.trimEnd(),
      width - 2,
    );
  const few = (rows: string[]) =>
    rows.length > LIST_ROWS ? [...rows.slice(0, LIST_ROWS - 1), dim(`and ${rows.length - LIST_ROWS + 1} more`)] : rows;
  return hang("  ", [
    ...next < 0
      ? []
      : agent.status === "running"
      ? todoLines(around(todos, next, LIST_ROWS)[0], width - 2)
      : [row(`to do (${open} of ${todos.length})`, todos[next].content)],
    ...goal && goal.phase !== "complete"
      ? [row(`goal (${goal.phase}, round ${goal.roundsStarted} of ${goal.maxGoalRounds})`, goal.objective)]
      : [],
    ...few(children.map(({ session }) => {
      const call = session.latest("tool/call")?.data;
      const doing = call && `${call.name} ${subjectOf(callOf(call))}`;
      return row("subagent", session.latest("subagent/descriptor")?.data.label ?? "", doing);
    })),
    ...few(
      jobs.map(({ id, label }) => row("job", oneLine(label, width >> 1), lastLine(ctx.get("jobs")!.tail(agent, id)))),
    ),
    ...children.length || jobs.length ? [dim(fit("ctrl+t to watch or stop them", width - 2))] : [],
    ...few(
      waiting(agent).map((message) => {
        return row(agent.inbox["next-step"].includes(message) ? "steering" : "queued", textOf(message.content));
      }),
    ),
  ]);
}

function lastLine(output: string): string {
  return withoutColours(output.slice(output.lastIndexOf("\n") + 1));
}

/** What the person has sent and the model has not seen yet. */
export function waiting({ inbox }: Agent): Message[] {
  return [...inbox["next-step"], ...inbox["next-turn"]].filter(({ source }) => source.kind === "user");
}

export function todoLines(todos: readonly Todo[], width: number): string[] {
  return todos.map(({ content, status }) => {
    const text = fit(plain(content), width - 2);
    if (status === "completed") return dim(`✓ ${text}`);
    return status === "in_progress" ? `${accent("●")} ${bold(text)}` : `${dim("○")} ${text}`;
  });
}

/** A rule with the settings at its left, and at its right as many of the costs as there is room for. */
export function statusLine(ctx: Context<[]>, agent: Agent, width: number, cost?: string): string {
  const { provider, model, reasoningEffort } = agent.config;
  const mode = ctx.get("sandboxPolicy")?.mode(agent);
  const settings = [
    dim(
      plain(
        `${provider === "deepseek" && model.startsWith(provider) ? "" : `${provider}/`}${model} ${
          reasoningEffort ?? ""
        }`.trimEnd(),
      ),
    ),
    mode && (mode === "danger-full-access" ? red("full access") : dim(mode)),
    ctx.get("planMode")?.get(agent) && accent("plan mode"),
  ].filter(Boolean).join(dim(" · "));

  const usage = tokenUsage(agent.session);
  const { tokens = 0, pressure } = ctx.get("tokenMeter")?.measure(agent.session, agent.config) ?? {};
  const percent = (share: number) => share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
  const context = tokens &&
    `context ${compactNumber(tokens)}${pressure === undefined ? "" : ` (${percent(pressure)})`}`;
  const cache = promptTokens(usage) && `cache ${percent(cacheHitRate(usage))}`;
  const costs = [dotted(context, cache, cost), dotted(context, cost), dotted(cost)]
    .find((text) => widthOf(settings + text) + 8 <= width);
  const right = costs ? ` ${dim(costs)} ${dim("─")}` : "";
  const left = `${dim("─")} ${fit(settings, width - 3)} `;
  return left + dim("─".repeat(Math.max(0, width - widthOf(left + right)))) + right;
}
