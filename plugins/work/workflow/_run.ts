/** One run of a workflow. Its agents are calls of the `subagent` tool, so policy on that tool binds them too. */
import {
  codeOf,
  type Context,
  describeIssues,
  type Json,
  type JsonObject,
  type JsonSchema,
  messageOf,
  TenonError,
} from "tenon";
import * as z from "zod";
import { type CallTool, runProgram } from "../../../codemode/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { modelSettings, pluginMessage } from "../../core/llm/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import { helpers } from "./_helpers.ts";
import type { WorkflowRequest, WorkflowResult } from "./mod.ts";

export interface Caps {
  maxAgents: number;
  maxItems: number;
  concurrency: number;
}

const Task = z.strictObject({
  prompt: z.string().trim().min(1),
  schema: z.record(z.string(), z.json()).optional(),
  label: z.string().optional(),
  phase: z.string().optional(),
  provider: z.string().optional(),
  model: z.string().optional(),
});
/** With these no agent can start, so null for each would hide that the run never worked. */
const FATAL = ["UNKNOWN_TOOL", "INVALID_ARGS", "TOOL_DENIED", "SUBAGENT_DEPTH", "SUBAGENT_PROVIDER"];
/** The same, for why an agent's turn failed. */
const FATAL_TURNS = [
  "AUTH",
  "QUOTA",
  "MISSING_CREDENTIAL",
  "NO_ADAPTER",
  "HTTP_404",
  "INVALID_CONFIG",
  "PERMISSION_DENIED",
  "UNSUPPORTED_REASONING_EFFORT",
  "SESSION_WRITE_FAILED",
];
const SUBMIT = "submit_result";

export async function run(
  ctx: Context<readonly ["tools", "codeRuntime"]>,
  { script, meta, args }: WorkflowRequest,
  exec: Execution,
  { maxAgents, maxItems, concurrency }: Caps,
): Promise<WorkflowResult> {
  const session = exec.agent?.session;
  const runId = crypto.randomUUID();
  const stop = new AbortController();
  const slots = semaphore(concurrency);
  const setups = new Map<string | undefined, (child: Agent) => void>();
  const failures: string[] = [];
  let asked = 0;
  let agentsStarted = 0;
  let hasAnswered = false;

  function abort(problem: string): never {
    stop.abort(new TenonError("WORKFLOW_ABORTED", `The workflow was stopped: ${problem}`));
    throw stop.signal.reason;
  }

  async function startAgent(argument: Json, call: CallTool, ended: AbortSignal): Promise<Json> {
    const parsed = Task.safeParse(argument);
    if (!parsed.success) abort(`agent(prompt, options) got bad arguments (${describeIssues(parsed.error.issues)}).`);
    if (++asked > maxAgents) abort(`it asked for more than ${maxAgents} agents.`);
    using _slot = await slots();
    ended.throwIfAborted();

    const { prompt, schema, phase, provider, model, label = oneLine(prompt, 60) } = parsed.data;
    const index = ++agentsStarted;
    let subagent: Agent | undefined;
    let submitted: { value: Json } | undefined;
    session?.append("tool-workflow/agent-start", { runId, index, label, phase });
    const { callId, value } = call("subagent", { prompt, description: label, provider });
    setups.set(callId, (child) => {
      subagent = child;
      if (model) child.configure(modelSettings(model));
      if (schema) demandResult(child, schema, (value) => submitted = { value });
    });
    try {
      const { output } = await value as { output: string };
      if (schema && !submitted) throw new Error(`It did not call ${SUBMIT}.`);
      session?.append("tool-workflow/agent-end", { runId, index, subagentId: subagent?.id });
      hasAnswered = true;
      return submitted ? submitted.value : output;
    } catch (error) {
      session?.append("tool-workflow/agent-end", { runId, index, subagentId: subagent?.id, error: messageOf(error) });
      const cause = failureOf(subagent);
      const isUnreachable = cause === "TRANSPORT" && !hasAnswered;
      if (FATAL.includes(codeOf(error)) || FATAL_TURNS.includes(cause) || isUnreachable) abort(messageOf(error));
      failures.push(`Agent ${index} (${label}) failed: ${oneLine(messageOf(error), 300)}`);
      return null;
    } finally {
      setups.delete(callId);
    }
  }

  session?.append("tool-workflow/run-start", { runId, callId: exec.callId, meta });
  const unlisten = (exec.agent?.ctx ?? ctx).on(
    "subagent/start",
    ({ callId, child }) => void setups.get(callId)?.(child),
  );
  let ok = false;
  try {
    const argsCode = args === undefined ? "{}" : `JSON.parse(${JSON.stringify(JSON.stringify(args))})`;
    const { value = null, logs, warnings = [] } = await runProgram(ctx, exec, {
      code: script,
      prelude: `(${helpers})(tools, ${argsCode}, ${maxItems})`,
      helpers: { $agent: startAgent, $misuse: (problem) => abort(String(problem)) },
      signal: stop.signal,
    });
    ok = true;
    return {
      runId,
      agentsStarted,
      agentsFailed: failures.length,
      result: value,
      logs: [...logs, ...warnings, ...failures],
    };
  } finally {
    await unlisten();
    session?.append("tool-workflow/run-end", { runId, agentsStarted, ok });
  }
}

/** The code of the error that ended an agent's last turn, or the empty string. */
function failureOf(agent?: Agent): string {
  const reason = agent?.session.latest("turn/end")?.data.reason;
  return reason?.kind === "error" ? reason.error.code : "";
}

/** The child hands its result to a tool, whose validation tells it what to mend. */
function demandResult(child: Agent, schema: JsonSchema, onResult: (value: Json) => void): void {
  const isObject = schema.type === "object";
  const { $defs, definitions } = schema;
  child.ctx.get("tools")!.register({
    name: SUBMIT,
    description: "Hand in your final result. This ends your work.",
    parameters: isObject
      ? schema
      : { type: "object", properties: { result: schema }, required: ["result"], $defs, definitions },
    readOnly: true,
    execute(args: JsonObject, exec) {
      onResult(isObject ? args : args.result!);
      exec.concludeTurn();
      return "Received.";
    },
  });
  child.inject(pluginMessage("workflow", `When you are done, give your result to the ${SUBMIT} tool, not as text.`));
}

function semaphore(free: number): () => Promise<Disposable> {
  const waiting: (() => void)[] = [];
  const slot = { [Symbol.dispose]: () => void (waiting.length ? waiting.shift()!() : free++) };
  return async () => {
    if (free) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    return slot;
  };
}
