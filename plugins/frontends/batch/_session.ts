/** A task's session: opened, or taken up where it stopped, and run to its end. */
import { codeOf, type Context, TenonError } from "tenon";
import { misfitOf, performProgram, readyForPrograms } from "../../../codemode/mod.ts";
import { type Agent, type AgentOptions, withSettings } from "../../core/agents/mod.ts";
import type { Result as Answer } from "../../core/conversation/mod.ts";
import { modelSettings } from "../../core/llm/mod.ts";
import { cwdOf, FORMAT_VERSION } from "../../core/sessions/mod.ts";
import { adoptLog } from "./_logs.ts";
import { nameOf, type Order, type Task } from "./_task.ts";
import type {} from "./mod.ts";

export const SERVICES = ["app", "agents", "budgets", "conversation", "queue", "sessions", "tools"] as const;
export type Ctx = Context<typeof SERVICES>;

export async function openSession(ctx: Ctx, { task, earlier }: Order, id: string, cwd: string): Promise<Agent> {
  const origin = task.code ? "code" : "batch";
  const store = ctx.sessions.ephemeral ? undefined : ctx.get("sessionStore");
  if (store && earlier?.log) {
    const header = { type: "session", version: FORMAT_VERSION, id, createdAt: Date.now(), cwd, origin } as const;
    await adoptLog(store, earlier.log, { ...header, delegationDepth: 0 });
  }
  const config = withSettings(ctx.agents.defaultConfig(), task.model ? modelSettings(task.model) : {});
  const setup: AgentOptions["setup"] = (agent) => {
    const { session } = agent;
    if (cwdOf(session) !== cwd) {
      const [was, is] = [cwdOf(session), cwd].map((folder) => folder.includes("/worktrees/task-"));
      const how = was === is ? `in ${cwdOf(session)}` : `${was ? "with" : "without"} --worktree`;
      throw new TenonError(
        "TASK_MOVED",
        `This task was begun ${how}. Go on in the same way, or start anew with --fresh.`,
      );
    }
    if (!task.code) return;
    readyForPrograms(ctx, agent, { once: true });
    if (!session.latest("session/title")) session.append("session/title", { title: nameOf(task) });
  };
  try {
    if (store) return await ctx.conversation.open({ resume: id, cwd, config, setup });
  } catch (error) {
    if (codeOf(error) !== "SESSION_NOT_FOUND") throw error;
  }
  return await ctx.conversation.open({ id: store && id, cwd, origin, config, setup });
}

/** A session that has succeeded is not run again, though its result may have been lost. */
export async function runSession(ctx: Ctx, agent: Agent, task: Task, signal: AbortSignal): Promise<Answer> {
  const done = agent.session.latest("task/done");
  if (done) return { ok: true, ...done.data };
  const answer = task.prompt
    ? await ctx.conversation.run(agent, task.prompt, { signal, schema: task.schema, commands: false, once: true })
    : await runProgram(ctx, agent, task, signal);
  if (answer.ok) agent.session.append("task/done", { text: answer.text, value: answer.value });
  return answer;
}

async function runProgram(ctx: Ctx, agent: Agent, { code, schema }: Task, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const stop = () => ctx.conversation.stop(agent);
  signal.addEventListener("abort", stop);
  const { text, value, ...ending } = await performProgram(ctx, agent, code!, [])
    .finally(() => signal.removeEventListener("abort", stop));
  const problem = ending.problem ?? (schema && await misfitOf(value, schema, '"schema"'));
  if (problem) return { ok: false, text, problem, end: agent.session.latest("turn/end")?.data.reason };
  return { ok: true, text, value: schema && value };
}
