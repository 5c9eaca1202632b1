/** Gets a summary out of the model, even for a conversation that no longer fits its window. */
import { TenonError } from "tenon";
import { clip, frame, head } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import {
  LlmError,
  type Message,
  pluginMessage,
  type Request,
  textOf,
  transcribe,
  type Usage,
} from "../../core/llm/mod.ts";
import type { TokenMeter } from "../../core/tokens/mod.ts";
import { cutTo } from "./_cut.ts";
import { SUMMARY } from "./mod.ts";

/** Past this many pieces a transcript loses its middle, which bounds the requests that one summary can take. */
const MAX_PIECES = 24;
const MIN_PIECE_BYTES = 1000;

export interface Job {
  agent: Agent;
  meter: TokenMeter;
  signal: AbortSignal;
  messages: readonly Message[];
  /** The length to ask for, and the most that a reply may use, its reasoning included. */
  wantedTokens: number;
  maxTokens: number;
  focus?: string;
  /** The start of a summary that was cut off will do. */
  lastResort?: boolean;
  onUsage(usage: Usage): void;
}

/** Asks at the end of the conversation as it stands, so that the provider's cache serves nearly all of the request. */
export async function summariseInPlace(job: Job): Promise<string> {
  const { system, tools } = job.agent.session.latest("request/header")?.data.header ?? {};
  const messages = [...job.messages, pluginMessage(SUMMARY, instruction(job))];
  try {
    return await ask(job, { system, tools, messages });
  } catch (error) {
    if (!isOverflow(error)) throw error;
    return summariseTranscript(job);
  }
}

/** Shows the conversation as plain text with no tools, piece by piece, each with the summary of those before it. */
export async function summariseTranscript(job: Job): Promise<string> {
  const { contextWindow = 128_000 } = job.meter.measure(job.agent.session, job.agent.config);
  // At three bytes a token, which holds for CJK too, a piece takes less than half of the window.
  let pieceBytes = Math.floor(contextWindow * 1.4);
  let rest = job.messages.map((message) => cutTo(transcribe(message), pieceBytes / 2)).join("\n\n");
  let summary = "";
  for (let pieces = 0; rest;) {
    rest = cutTo(rest, Math.max(0.25, MAX_PIECES - pieces) * pieceBytes);
    const piece = head(rest, pieceBytes);
    const text = [summary && frame("summary_so_far", summary), frame("conversation", piece), instruction(job)];
    try {
      summary = await ask(job, { messages: [pluginMessage(SUMMARY, text.join("\n\n").trim())] });
      rest = rest.slice(piece.length);
      pieces++;
    } catch (error) {
      pieceBytes = Math.floor(Math.min(pieceBytes, piece.length) / 2);
      if (!isOverflow(error) || pieceBytes < MIN_PIECE_BYTES) throw error;
    }
  }
  return summary;
}

function instruction({ wantedTokens, focus }: Job): string {
  return "Summarize the conversation above; your summary will replace it. Give the user's intent and constraints, " +
    "what was done and found, the files that matter, errors and their fixes, pending work, and the next step. " +
    `Keep names, paths and numbers exact. Call no tools. At most ${Math.ceil(wantedTokens / 2)} words.` +
    (focus ? `\nThe user adds: ${focus}` : "");
}

async function ask(job: Job, prompt: Pick<Request, "system" | "tools" | "messages">): Promise<string> {
  const { agent, meter, signal } = job;
  const llm = agent.ctx.get("llm")!;
  const { contextWindow = Infinity, breakdown } = meter.measure(agent.session, agent.config);
  const size = prompt.messages.reduce(
    (sum, message) => sum + meter.estimateMessage(message),
    prompt.tools || prompt.system ? breakdown.system + breakdown.tools : 0,
  );
  const room = Math.floor(contextWindow - size * 1.1);
  if (room < job.wantedTokens) {
    throw new TenonError("CONTEXT_WINDOW_EXCEEDED", "The window has no room for a summary.");
  }
  const model = llm.resolveModel(agent.config.provider, agent.config.model);
  const { content, usage, finish } = await llm.generate({
    reasoningEffort: model.reasoningEffort,
    ...agent.config,
    ...prompt,
    maxTokens: Math.min(job.maxTokens, room, model.maxTokens ?? Infinity),
    signal,
    sessionId: agent.id,
    purpose: "compaction",
  });
  if (usage) job.onUsage(usage);
  if ("failure" in finish) throw new LlmError(finish.failure);
  const cutOff = finish.kind === "max-tokens";
  if (cutOff && !job.lastResort) throw new TenonError("BAD_SUMMARY", "The summary was cut off.");
  // What comes with a call is a remark on that call.
  const summary = content.some(({ type }) => type === "tool-call") ? "" : textOf(content).trim();
  if (!summary) throw new TenonError("BAD_SUMMARY", "The model wrote no summary.");
  return cutOff ? clip(summary, Math.ceil(job.wantedTokens * 4)) : summary;
}

function isOverflow(error: unknown): boolean {
  return error instanceof TenonError && error.code === "CONTEXT_WINDOW_EXCEEDED";
}
