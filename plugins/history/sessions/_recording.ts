/** A stored session as a script: what the person did, what the model was asked, and what it answered. */
import { type Context, messageOf, TenonError } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import type { Message, Request } from "../../core/llm/mod.ts";
import {
  type LoggedRequest,
  requestsIn,
  SESSION_ID,
  type SessionEvent,
  type StoredSession,
} from "../../core/sessions/mod.ts";
import { parseLog } from "./_format.ts";

export interface Exchange extends LoggedRequest {
  reply: SessionEvent<"assistant/message">;
}

/** By id, or by the path of a log. */
export async function loadRecording(ctx: Context<["app"]>, name: string): Promise<StoredSession> {
  if (SESSION_ID.test(name) && !name.endsWith(".jsonl")) {
    const { header, events } = await ctx.get("sessions")!.read(name);
    return { header, events: [...events] };
  }
  const file = resolvePath(ctx.app.cwd, name);
  const bytes = await Deno.readFile(file).catch((cause) => {
    throw new TenonError("USAGE", `Cannot read the recording ${file}: ${messageOf(cause).split(":")[0]}.`, { cause });
  });
  return parseLog(bytes, file);
}

/** The requests from seq `from` on that got a reply. Tries that failed are passed over. */
export function* exchangesIn(events: readonly SessionEvent[], from: number): Generator<Exchange, undefined> {
  for (const request of requestsIn(events)) {
    let seq = request.sent.seq + 1;
    while (events[seq] && !/^(assistant\/message|request\/sent)$/.test(events[seq].type)) seq++;
    const reply = events[seq];
    if (seq > from && reply?.type === "assistant/message") yield { ...request, reply };
  }
}

/**
 * How a request departs from the recorded one, by part. The first `same` messages are known to agree. `folders` are the
 * working folders then and now.
 */
export function departures(
  recorded: LoggedRequest,
  request: Request,
  same: number,
  folders: [string, string],
): [string, string][] {
  const { system, tools = [] } = recorded.header;
  const names = (list: Request["tools"] = []) => list.map(({ name }) => name).join(" ");
  const shown = (message?: Message) => message ? `${message.role} ${JSON.stringify(message.content)}` : "";
  const parts: [part: string, label: string, before: string, now: string][] = [
    ["system", "the system text", system ?? "", request.system ?? ""],
    ["tools", "the list of tools", names(tools), names(request.tools)],
    ["tools", "a tool's schema", JSON.stringify(tools), JSON.stringify(request.tools ?? [])],
  ];
  for (let at = same; at < Math.max(recorded.messages.length, request.messages.length); at++) {
    parts.push(["messages", `message ${at + 1}`, shown(recorded.messages[at]), shown(request.messages[at])]);
  }
  return parts.flatMap(([part, label, before, now]) => {
    const excerpts = before !== now && contrast(steady(before, folders[0]), steady(now, folders[1]));
    return excerpts ? [[part, `${label} differs.\n${excerpts}`]] : [];
  });
}

/** Leaves out what differs on every run: the folder, ids, dates, times of day, the system, the branch and the keys. */
function steady(text: string, folder: string): string {
  return text.replaceAll(folder, "FOLDER").replace(/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, "ID")
    .replace(/\b(\w{3,6}day,? )?\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*Z?)?( \(\w{3,6}day\))?/g, "DATE")
    .replace(/ System: \w+ \w+\.| Git: .*?\.(?=\\n|\n|")/g, "")
    .replace(/ Commands do not get .*? in sandbox\.env\./g, "");
}

function contrast(before: string, now: string): string | undefined {
  if (before === now) return undefined;
  let at = 0;
  while (before[at] === now[at]) at++;
  const excerpt = (text: string) => text.slice(Math.max(0, at - 60), at + 100).replaceAll("\n", "\\n") || "(nothing)";
  return `  recorded: ${excerpt(before)}\n  now:      ${excerpt(now)}`;
}
