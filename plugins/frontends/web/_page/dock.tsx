/** What is under way, above the composer: the goal, todos, workflows, subagents, jobs and the queue. */
import type { ComponentChildren, VNode } from "preact";
import { type Context, inert } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import { type Message, textOf } from "../../../core/llm/mod.ts";
import { projection, type SessionView } from "../../../core/sessions/mod.ts";
import { foldGoal, type Goal, ROUND_LIMIT } from "../../../work/goal/mod.ts";
import { foldPlanMode } from "../../../work/plan/mod.ts";
import { foldTodos, type Todo } from "../../../work/todo/mod.ts";
import { Child } from "./cards.tsx";
import css from "./dock.css" with { type: "text" };
import { Jobs } from "./jobs.tsx";
import { Fold, Icon, IconButton, Line } from "./parts.tsx";
import { draftOf, restore, unsentIn } from "./unsent.tsx";

export const name = "dock";
export const inject = ["host", "slots", "composer"] as const;

const goalOf = projection<Goal | undefined>(() => undefined, foldGoal);
const todosOf = projection<readonly Todo[]>(() => [], foldTodos);
const isPlanning = projection(() => false, foldPlanMode);

const workflowsOf = projection(
  () => new Map<string, { name: string; phase?: string; started: number; ended: number }>(),
  (runs, { type, data }) => {
    const run = "runId" in data ? runs.get(data.runId) : undefined;
    if (type === "tool-workflow/run-start") runs.set(data.runId, { name: data.meta.name, started: 0, ended: 0 });
    else if (type === "tool-workflow/agent-start" && run) {
      Object.assign(run, { started: run.started + 1, phase: data.phase });
    } else if (type === "tool-workflow/agent-end" && run) run.ended++;
    else if (type === "tool-workflow/run-end") runs.delete(data.runId);
    else if (type === "turn/end") runs.clear();
    return runs;
  },
);

export function apply({ host, slots, composer }: Context<typeof inject>): void {
  let order = 0;
  const dock = (view: (session: SessionView) => ComponentChildren) =>
    slots.register("conversation.input.dock", { order: order++ }, () => {
      const session = host.session.use();
      host.live.use();
      return session && view(session);
    });
  const Run = ({ line, children }: { line: string; children: string }): VNode => (
    <button
      type="button"
      class="button quiet"
      onClick={() => host.send("command", { id: host.id.value!, line })}
    >
      {children}
    </button>
  );

  slots.style(css);
  dock((session) =>
    isPlanning(session) && (
      <div class="line">
        <Line label="Plan">Nothing changes until you approve a plan</Line>
        <Run line="/plan off">Leave</Run>
      </div>
    )
  );
  dock((session) => {
    const goal = goalOf(session);
    const { isGoalArmed, running } = host.live.value;
    const phase = goal?.phase !== "active" ? goal?.phase : !isGoalArmed ? "stopped" : running ? "active" : "waiting";
    const why = goal?.blockedReason === ROUND_LIMIT ? "it has used all its rounds" : goal?.blockedReason;
    return goal && (
      <div class="line">
        <Line label="Goal">{inert(why ? `${goal.objective} (${why})` : goal.objective)}</Line>
        <span class="badge" title={why}>
          {phase}, round {goal.roundsStarted} of {goal.maxGoalRounds}
        </span>
        {goal.phase !== "complete" &&
          (isGoalArmed ? <Run line="/goal pause">Pause</Run> : <Run line="/goal resume">Resume</Run>)}
        <Run line="/goal clear">Clear</Run>
      </div>
    );
  });
  dock((session) => {
    const todos = todosOf(session);
    const done = todos.filter(({ status }) => status === "completed").length;
    const next = todos.find(({ status }) => status === "in_progress")?.content ??
      (done === todos.length ? "All done" : "");
    return todos.length > 0 && (
      <Fold
        summary={
          <>
            <Line label="Todos">{inert(next)}</Line>
            <span class="badge">{done} of {todos.length}</span>
          </>
        }
      >
        <ul tabIndex={0}>
          {todos.map(({ content, status }) => (
            <li class={status}>
              <span class="tick" role="img" aria-label={status.replace("_", " ")}>
                {status === "completed" && <Icon name="check" />}
              </span>
              {inert(content)}
            </li>
          ))}
        </ul>
      </Fold>
    );
  });
  dock((session) =>
    [...workflowsOf(session)].map(([id, { name, phase, started, ended }]) => (
      <div key={id} class="line">
        <Line label="Workflow">{inert(phase ? `${name}: ${phase}` : name)}</Line>
        <span class="badge">{ended} of {counted(started, "agent")} done</span>
      </div>
    ))
  );
  dock(() => {
    const { subagents = [] } = host.live.value;
    return subagents.length > 0 && (
      <Fold summary={<Line label="Agents">{counted(subagents.length, "subagent")} running</Line>}>
        <ul>{subagents.map((child) => <Child key={child.id} host={host} {...child} status="running" />)}</ul>
      </Fold>
    );
  });
  dock(({ id }) => <Jobs host={host} id={id} />);
  dock(() =>
    (["next-step", "next-turn"] as const).map((queue) =>
      host.live.value.inbox?.[queue].filter(({ source }) => source.kind === "user")
        .map((message) => <Queued key={message.id} message={message} isSteering={queue === "next-step"} />)
    )
  );

  function Queued({ message, isSteering }: { message: Message; isSteering: boolean }): VNode {
    const text = textOf(message.content);
    const { running } = host.live.value;
    const unqueue = (steer: boolean) => host.send("unqueue", { id: host.id.value!, messageId: message.id, steer });
    async function edit(): Promise<void> {
      const draft = draftOf(host.id.value);
      if (!await unqueue(false)) return;
      restore(draft, unsentIn(message));
      composer.focus();
    }
    return (
      <div class="line queued">
        <Line label={isSteering ? "Steering" : "Queued"}>{inert(text) || "An image"}</Line>
        {!(isSteering && running) && <IconButton icon="send" label="Send it now" onClick={() => unqueue(true)} />}
        <IconButton icon="edit" label="Edit the queued message" onClick={edit} />
        <IconButton icon="close" label="Remove the queued message" onClick={() => unqueue(false)} />
      </div>
    );
  }
}
