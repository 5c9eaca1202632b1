/** The log, as an editor shows it. */
import type * as acp from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import { resolve } from "node:path";
import { isRecord } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { type Block, textOf } from "../../core/llm/mod.ts";
import type { SessionEvent } from "../../core/sessions/mod.ts";
import { argumentsOf } from "../../history/transcript/mod.ts";

const KINDS = new Map<string, acp.ToolKind>([
  ["read", "read"],
  ["read_image", "read"],
  ["write", "edit"],
  ["edit", "edit"],
  ["glob", "search"],
  ["grep", "search"],
  ["bash", "execute"],
  ["run_code", "execute"],
  ["web_fetch", "fetch"],
  ["web_search", "fetch"],
  ["subagent", "think"],
  ["exit_plan_mode", "switch_mode"],
]);

/** Live, what was said has been streamed already. */
export function updatesOf(event: SessionEvent, cwd: string, when: "live" | "replay"): acp.SessionUpdate[] {
  if (event.surfaceOp && event.surfaceOp !== "append") return [];
  switch (event.type) {
    case "user/message":
      return when === "replay" && event.data.source.kind === "user"
        ? [said("user_message_chunk", textOf(event.data.content))]
        : [];
    case "assistant/message":
      return when === "replay" ? event.data.message.content.flatMap(spoken) : [];
    case "tool/call": {
      const { callId, name } = event.data;
      const call = describeCall(callId, name, argumentsOf(event.data), cwd);
      return [{ sessionUpdate: "tool_call", status: "in_progress", ...call }];
    }
    case "tool/result": {
      const [result] = event.data.message.content;
      if (result.type !== "tool-result") return [];
      const { diff } = event.data.meta ?? {};
      const content = typeof diff === "string" && diff ? hunksOf(diff, cwd) : [shown(textOf(result.content))];
      return [{
        sessionUpdate: "tool_call_update",
        toolCallId: result.toolCallId,
        status: result.isError ? "failed" : "completed",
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

export function describeCall(toolCallId: string, name: string, rawInput: unknown, cwd: string): acp.ToolCall {
  const args = isRecord(rawInput) ? rawInput : {};
  const subject = [args.command, args.file_path, args.pattern, args.url, args.description].find((value) =>
    typeof value === "string"
  );
  const path = typeof args.file_path === "string" ? resolve(cwd, args.file_path) : undefined;
  const newText = args.new_string ?? args.content;
  return {
    toolCallId,
    title: oneLine(`${name} ${subject ?? ""}`, 200),
    kind: KINDS.get(name) ?? "other",
    rawInput,
    locations: path ? [{ path }] : undefined,
    content: path && typeof newText === "string"
      ? [{ type: "diff", path, oldText: args.old_string as string, newText }]
      : undefined,
  };
}

function spoken(block: Block): acp.SessionUpdate[] {
  if (block.type === "text") return [said("agent_message_chunk", block.text)];
  return block.type === "reasoning" ? [said("agent_thought_chunk", block.text)] : [];
}

/** The log holds a unified diff, where editors want the text before and after. */
function hunksOf(diff: string, cwd: string): acp.ToolCallContent[] {
  try {
    return parsePatch(diff).flatMap(({ newFileName = "", hunks }) =>
      hunks.map(({ lines }) => {
        const side = (mark: string) =>
          lines.filter(([first]) => first === " " || first === mark).map((line) => `${line.slice(1)}\n`).join("");
        return { type: "diff", path: resolve(cwd, newFileName), oldText: side("-") || null, newText: side("+") };
      })
    );
  } catch {
    return [shown(diff)]; // A long diff is cut short in the log.
  }
}
