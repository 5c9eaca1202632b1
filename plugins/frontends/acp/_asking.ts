/** Approvals, plan reviews and questions, put to the person in the editor. */
import type * as acp from "@agentclientprotocol/sdk";
import { TenonError } from "tenon";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type ApprovalAnswer, type ApprovalPrompt, headlineOf } from "../../core/approval/mod.ts";
import { previewOf } from "../../core/conversation/mod.ts";
import type { Answer, Question, QuestionRequest } from "../../work/questions/mod.ts";
import { describeCall, hunksOf, shown } from "./_updates.ts";

export async function requestPermission(
  client: acp.AgentContext,
  request: ApprovalPrompt,
  canFillForms: boolean,
): Promise<ApprovalAnswer> {
  const { agent, isRunning, offers, signal } = request;
  const toolCall = await toolCallOf(request);
  const options: acp.PermissionOption[] = [
    { optionId: "allow", name: isRunning ? "Allow until this command ends" : "Allow once", kind: "allow_once" },
    { optionId: "reject", name: "Reject", kind: "reject_once" },
    ...canFillForms ? [{ optionId: "explain", name: "Reject, and say why", kind: "reject_once" } as const] : [],
    ...offers.map((
      { outcome, label },
    ) => ({ optionId: outcome, name: `Allow ${label}`, kind: "allow_always" } as const)),
  ];
  const choice = await choose(client, { sessionId: agent.id, toolCall, options }, signal);
  const allowed = choice === "allow" ? "allowed-once" : offers.find(({ outcome }) => outcome === choice)?.outcome;
  if (isRunning) {
    const { toolCallId } = toolCall;
    const update = { sessionUpdate: "tool_call_update", toolCallId, status: allowed ? "completed" : "failed" } as const;
    await client.notify("session/update", { sessionId: agent.id, update });
  }
  if (choice !== "explain") return { outcome: allowed ?? (choice === undefined ? "cancelled" : "rejected") };
  const question = { id: "reason", question: "Why not? The model will read this." };
  const { custom } = await askByForm(client, question, { agent, callId: toolCall.toolCallId, signal, questions: [] });
  return { outcome: "rejected", reason: custom };
}

/** A running command's question is a call of its own, or the editor would show the command as rejected with it. */
async function toolCallOf(request: ApprovalPrompt): Promise<acp.ToolCall> {
  const { agent, id, callId = id, toolName, reason, rules } = request;
  const { traits, diff } = await previewOf(request);
  const call = describeCall({ callId, name: toolName, traits, arguments: request.arguments ?? {} }, agent.cwd);
  const saved = ["Allowing it for the session or the project saves:\n", ...rules.map((rule) => `    ${rule}`)].join(
    "\n",
  );
  const content = [
    ...reason ? [shown(reason)] : [],
    ...rules.length ? [shown(saved)] : [],
    ...diff ? hunksOf(diff, agent.cwd) : [],
  ];
  return { ...call, ...request.isRunning && { toolCallId: id, title: headlineOf(request), kind: "fetch" }, content };
}

/** Editors that fill no forms can still pick one of several options, as they do for a permission. */
export async function askQuestions(
  client: acp.AgentContext,
  request: QuestionRequest,
  canFillForms: boolean,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const question of request.questions) {
    const ask = canFillForms && !question.plan ? askByForm : askByChoice;
    const text = question.url ? `${question.question}\n${question.url}` : question.question;
    answers.push({ id: question.id, ...await ask(client, { ...question, question: text }, request) });
  }
  return answers;
}

type Ask = (client: acp.AgentContext, question: Question, request: QuestionRequest) => Promise<Omit<Answer, "id">>;

const askByChoice: Ask = async (
  client,
  { id, question, plan, options: offered = [] },
  { agent, callId = id, signal },
) => {
  if (offered.length === 0) {
    throw new TenonError("NO_PROVIDER", "This editor can only pick an option; ask in your reply instead.");
  }
  const toolCall = { toolCallId: callId, title: question, content: plan ? [shown(plan)] : undefined };
  const options = offered.map(({ label }, index): acp.PermissionOption => ({
    optionId: label,
    name: label,
    kind: plan && index > 0 ? "reject_once" : "allow_once",
  }));
  const choice = await choose(client, { sessionId: agent.id, toolCall, options }, signal);
  return { selected: choice === undefined ? [] : [choice] };
};

const askByForm: Ask = async (client, { question, options = [], multiSelect }, { agent, callId, signal }) => {
  const labels = { type: "string", enum: options.map(({ label }) => label) } as const;
  const properties = {
    ...options.length
      ? { selected: { title: "Choose", ...multiSelect ? { type: "array", items: labels } : labels } }
      : {},
    custom: { type: "string", title: options.length ? "Or write your own" : "Answer" },
  };
  const form: acp.CreateElicitationRequest = {
    mode: "form",
    sessionId: agent.id,
    toolCallId: callId,
    message: question,
    requestedSchema: { type: "object", properties },
  };
  const reply = await unlessCancelled(
    client.request("elicitation/create", form, { cancellationSignal: signal }),
    signal,
  );
  const { selected = [], custom } = (reply?.action === "accept" && reply.content || {}) as {
    selected?: string | string[];
    custom?: string;
  };
  return { selected: [selected].flat(), custom: custom || undefined };
};

async function choose(
  client: acp.AgentContext,
  request: acp.RequestPermissionRequest,
  signal: AbortSignal,
): Promise<string | undefined> {
  const reply = await unlessCancelled(client.request("session/request_permission", request), signal);
  return reply?.outcome.outcome === "selected" ? reply.outcome.optionId : undefined;
}

/** A cancelled turn must end even if the editor never replies. */
function unlessCancelled<T>(reply: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return unlessAborted(reply, signal).catch((error) => signal.aborted ? undefined : Promise.reject(error));
}
