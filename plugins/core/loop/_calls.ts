/** The tools' half of a step. Every call gets exactly one result, or providers would reject every later request. */
import type { StepInfo } from "../agents/mod.ts";
import { type ToolCallBlock, userMessage } from "../llm/mod.ts";
import { type ParsedArguments, type Tool, type ToolCall, type ToolResult, type Tools, traitsOf } from "../tools/mod.ts";

const CUT_OFF: ToolResult = {
  isError: true,
  content: [{
    type: "text",
    text: "Error: your reply hit the output limit, so this call did not run. Send a shorter one.",
  }],
  error: { name: "Error", code: "MAX_TOKENS", message: "The reply was cut off." },
  additionalContexts: [],
  concludesTurn: false,
};

/** Runs and logs a reply's calls. Resolves to whether one of them concluded the turn. */
export async function runCalls(
  tools: Tools,
  info: StepInfo,
  blocks: readonly ToolCallBlock[],
  cutOff: boolean,
): Promise<boolean> {
  const { agent, turn, step, signal } = info;
  const seqs = new Map<string, number>();
  const failures: unknown[] = [];
  let concluded = false;

  const onStart = ({ callId, name, arguments: text }: ToolCall, tool?: Tool, parsed?: ParsedArguments): void => {
    // A call may count on an earlier one that the log refused. Closing the turn answers them both.
    if (failures.length) throw failures[0];
    const data = { turn, step, callId, name, arguments: text as string, renamed: parsed?.renamed, ...traitsOf(tool) };
    seqs.set(callId, agent.session.append("tool/call", data).seq);
  };
  const onResult = ({ callId }: ToolCall, { content, isError, error, meta, ...result }: ToolResult): void => {
    const block = { type: "tool-result", toolCallId: callId, content, isError: isError || undefined } as const;
    agent.session.append("tool/result", {
      turn,
      step,
      message: userMessage([block], { kind: "tool", callId }),
      error: error && { name: error.name, code: error.code },
      meta,
    }, { sourceEventSeqs: [seqs.get(callId)!] });
    for (const context of result.additionalContexts) agent.inject(context);
    concluded ||= result.concludesTurn;
  };

  const calls = blocks.map(({ id, name, arguments: text }) => ({ callId: id, name, arguments: text }));
  if (cutOff) {
    for (const call of calls) {
      onStart(call);
      onResult(call, CUT_OFF);
    }
    return false;
  }
  const queue = tools.queue({ agent, signal, direct: true, onStart, onResult });
  // Even when the log fails, no tool may still be running once the turn has closed.
  await Promise.all(calls.map((call) => queue.submit(call).catch((error) => failures.push(error))));
  if (failures.length) throw failures[0];
  return concluded;
}
