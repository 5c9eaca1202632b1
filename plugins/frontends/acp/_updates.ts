/** The log, as an editor shows it. */
import type * as acp from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import { resolve } from "node:path";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { WITHDRAWN } from "../../core/conversation/mod.ts";
import { type Block, textOf } from "../../core/llm/mod.ts";
import type { SessionEvent } from "../../core/sessions/mod.ts";
import { textIn, type ToolKind } from "../../core/tools/mod.ts";
import { type Call, callOf, subjectOf, traitsIn, viewOf } from "../../history/transcript/mod.ts";

const KINDS: Record<ToolKind, acp.ToolKind> = {
  read: "read",
  search: "search",
  fetch: "fetch",
  change: "edit",
  run: "execute",
  delegate: "think",
  manage: "other",
};

/** Live, what was said has been streamed already. */
export function updatesOf(event: SessionEvent, { cwd, session }: Agent, when: "live" | "replay"): acp.SessionUpdate[] {
  if (event.surfaceOp && event.surfaceOp !== "append") return [];
  switch (event.type) {
    case "user/message":
      return when === "replay" && event.data.source.kind === "user"
        ? [said("user_message_chunk", textOf(event.data.content))]
        : [];
    case "assistant/message":
      return when === "replay" ? event.data.message.content.flatMap(spoken) : [];
    case "assistant/attempt": {
      const text = textOf(event.data.content);
      const closing = (text.match(/^```/gm)?.length ?? 0) % 2 ? "\n```" : "";
      return when === "live" && text.trim() ? [said("agent_message_chunk", `${closing}\n\n[${WITHDRAWN}]\n\n`)] : [];
    }
    case "command/done":
      return when === "live" && event.data.text ? [said("agent_message_chunk", event.data.text)] : [];
    case "tool/call":
      return [{ sessionUpdate: "tool_call", status: "in_progress", ...describeCall(callOf(event.data), cwd) }];
    case "tool/result": {
      const [result] = event.data.message.content;
      if (result.type !== "tool-result") return [];
      const asked = session.events[event.sourceEventSeqs?.[0] ?? -1];
      const outcome = { content: result.content, isError: Boolean(result.isError), meta: event.data.meta };
      const traits = asked?.type === "tool/call" ? traitsIn(asked.data) : {};
      const { diff, failure } = viewOf({ traits, result: outcome });
      const content = diff ? hunksOf(diff, cwd) : [shown(textOf(result.content))];
      return [{
        sessionUpdate: "tool_call_update",
        toolCallId: result.toolCallId,
        status: result.isError || failure ? "failed" : "completed",
        content,
      }];
    }
    case "todo/write":
      return [{ sessionUpdate: "plan", entries: event.data.todos.map((todo) => ({ ...todo, priority: "medium" })) }];
    case "session/title":
      return [{ sessionUpdate: "session_info_update", title: event.data.title }];
    default:
      return [];
  }
}

export function said(
  sessionUpdate: `${"user_message" | "agent_message" | "agent_thought"}_chunk`,
  text: string,
): acp.SessionUpdate {
  return { sessionUpdate, content: { type: "text", text } };
}

export function shown(text: string): acp.ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}

export function describeCall(call: Call, cwd: string): acp.ToolCall {
  const { callId, name, traits, arguments: args } = call;
  const path = textIn("path", traits, args);
  return {
    toolCallId: callId,
    title: oneLine(`${name} ${subjectOf(call)}`, 200),
    kind: traits.roles?.program ? "execute" : KINDS[traits.kind!] ?? "other",
    rawInput: args,
    locations: path ? [{ path: resolve(cwd, path) }] : undefined,
  };
}

function spoken(block: Block): acp.SessionUpdate[] {
  if (block.type === "text") return [said("agent_message_chunk", block.text)];
  return block.type === "reasoning" ? [said("agent_thought_chunk", block.text)] : [];
}

/** The log holds a unified diff, where editors want the text before and after. */
export function hunksOf(diff: string, cwd: string): acp.ToolCallContent[] {
  try {
    return parsePatch(diff).flatMap(({ newFileName = "", hunks }) =>
      hunks.map(({ lines }) => {
        const side = (mark: string) =>
          lines.map((line, at) => {
            const ending = lines[at + 1]?.startsWith("\\ No newline") ? "" : "\n";
            return line[0] === " " || line[0] === mark ? line.slice(1) + ending : "";
          }).join("");
        return { type: "diff", path: resolve(cwd, newFileName), oldText: side("-") || null, newText: side("+") };
      })
    );
  } catch {
    return [shown(diff)]; // A long diff is cut short in the log.
  }
}
