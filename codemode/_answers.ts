/** What a model's answer cost need not be paid again: it is logged, and an equal call of a later run can take it. */
import { type Context, type Json, TenonError } from "tenon";
import { canonicalJson } from "../lib/text/mod.ts";
import type { SessionEvent, SessionEvents } from "../plugins/core/sessions/mod.ts";
import type { Execution } from "../plugins/core/tools/mod.ts";

type Body = () => Promise<{ value: unknown }>;
type Effect = SessionEvents["code/answered"]["effect"];

/** Logs each answer as it comes, and not with the call's result, which waits for those of earlier calls. */
export function logAnswers(ctx: Context<[]>): void {
  ctx.on("tools/execute", (exec, next) => isReusable(ctx, exec) ? logged(exec, next) : next());
}

/** The answers that a log holds. Each is given out once, so that a question asked five times has five answers. */
export class Answers {
  #values = new Map<string, Json[]>();

  constructor(events: readonly SessionEvent[]) {
    // What a run saw after its last change is looked at afresh: it may be why the run failed, and have been mended.
    let isBuiltOn = false;
    for (const { type, data } of events.toReversed()) {
      if (type === "code/start") isBuiltOn = false;
      if (type !== "code/answered" || (data.effect === "none" && !isBuiltOn)) continue;
      isBuiltOn ||= data.effect === "change";
      this.#values.getOrInsert(data.key, []).push(data.value);
    }
  }

  /** In place of the body of a call. Policy has seen the call by then, and sees the result afterwards. */
  take(ctx: Context<[]>, exec: Execution): { value: Json } | undefined {
    return isReusable(ctx, exec) ? this.#take(exec) : undefined;
  }

  /**
   * For a task, in which no call of the program is made twice. Reads are logged too, so that the next run comes to the
   * same calls though the files have changed.
   */
  async once(ctx: Context<[]>, exec: Execution, run: Body): ReturnType<Body> {
    const tool = ctx.get("tools")!.get(exec.name, exec.agent);
    if (!exec.parent || exec.parent.parent || isReusable(ctx, exec) || endsWithProcess(exec)) return await run();
    const effectOf = (value: unknown) => tool?.readOnly || Object(value).exitCode ? "none" : "change";
    const earlier = this.#take(exec);
    if (!earlier) return logged(exec, run, effectOf);
    const [placeholder] = ctx.get("secrets")?.placeholdersIn(JSON.stringify(earlier.value)) ?? [];
    if (!placeholder) return earlier;
    const problem = `This call's earlier result held ${placeholder}, whose value the log does not keep`;
    throw new TenonError("NOT_REPEATABLE", `${problem}. Change the task's line to run it afresh.`);
  }

  #take(exec: Execution): { value: Json } | undefined {
    const value = this.#values.size ? this.#values.get(keyOf(exec))?.pop() : undefined;
    return value === undefined ? undefined : { value };
  }
}

/** Jobs and terminals, whose ids would mean nothing to a later run. */
function endsWithProcess({ name, arguments: args }: Execution): boolean {
  return args.run_in_background === true || /^(job|terminal)_/.test(name);
}

function isReusable(ctx: Context<[]>, { name, agent, parent, arguments: args }: Execution): boolean {
  if (name !== "subagent") return name === "llm";
  // A workflow wants more of its agents than their text, and in a dry run a subagent only pretends to do its work.
  const isScripts = agent?.session.header.origin === "code" && !parent?.parent;
  return isScripts && !args.run_in_background && !ctx.get("fs")?.isStaged;
}

async function logged(exec: Execution, run: Body, effectOf?: (value: unknown) => Effect): ReturnType<Body> {
  const key = keyOf(exec);
  const result = await run();
  const value = (result.value ?? null) as Json;
  exec.agent?.session.append("code/answered", { subCallId: exec.callId, key, value, effect: effectOf?.(value) });
  return result;
}

/** Not `sha256`, whose hashes end in any order: calls must start, and draw on a budget, in the order they were made. */
function keyOf({ name, arguments: args }: Execution): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", canonicalJson([name, args])).slice(0, 32);
}
