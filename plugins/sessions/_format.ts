/** A log as JSON Lines: the header, then one event a line. */
import { deepFreeze, isRecord, TenonError } from "tenon";
import { FORMAT_VERSION, type SessionEvent, type SessionHeader, type StoredSession } from "./mod.ts";

const NEWLINE = 10;
const BLOCK_BYTES = 65_536;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function encodeLines(records: readonly (SessionHeader | SessionEvent)[]): Uint8Array {
  return encoder.encode(records.map((record) => `${JSON.stringify(record)}\n`).join(""));
}

/** Reads a whole log. `length` is how many bytes count: it leaves out a last line that was cut short. */
export function parseLog(bytes: Uint8Array, file: string): StoredSession & { length: number } {
  const corrupt = (problem: string) => new TenonError("SESSION_CORRUPT", `Cannot read ${file}: ${problem}`);
  let header: SessionHeader | undefined;
  const events: SessionEvent[] = [];
  const ended = bytes.lastIndexOf(NEWLINE) + 1;
  const length = parseLine(decoder.decode(bytes.subarray(ended))) ? bytes.length : ended;
  let line = 0;
  for (const text of linesIn(bytes.subarray(0, length))) {
    line++;
    const record = parseLine(text);
    if (header && isEvent(record, events.length)) events.push(record);
    else if (!header && record?.type === "session" && Number(record.version) > FORMAT_VERSION) {
      throw new TenonError(
        "SESSION_TOO_NEW",
        `Cannot read ${file}: its format is version ${record.version}, and this Tenon knows ${FORMAT_VERSION}. Upgrade Tenon.`,
      );
    } else if (!header && isHeader(record)) header = record;
    else if (text.trim()) {
      throw corrupt(
        header
          ? `line ${line} is not the event with seq ${events.length}. ` +
            "Restore the file, or keep a copy and delete that line and all after it."
          : `line ${line} is not a session's header.`,
      );
    }
  }
  if (!header) throw corrupt("it has no whole first line that is a session's header.");
  if (events.length < (header.seedLength ?? 0)) {
    throw corrupt(`it is a fork that was not copied in full. Fork ${header.parentSession} again.`);
  }
  return { header, events, length };
}

/** Decodes a block at a time: a line at a time is slow, and a whole log may be longer than a string can be. */
function* linesIn(bytes: Uint8Array): Iterable<string> {
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(NEWLINE, start + BLOCK_BYTES);
    if (end < 0) end = bytes.length;
    yield* decoder.decode(bytes.subarray(start, end)).split("\n");
  }
}

/** The frozen object that a line holds, if it holds one. */
export function parseLine(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return isRecord(value) ? deepFreeze(value) : undefined;
  } catch {
    return undefined;
  }
}

export function isHeader(record: unknown): record is SessionHeader {
  return isRecord(record) && record.type === "session" && Number.isInteger(record.version) &&
    typeof record.id === "string" && typeof record.cwd === "string" && typeof record.createdAt === "number";
}

function isEvent(record: unknown, seq: number): record is SessionEvent {
  return isRecord(record) && record.seq === seq && typeof record.type === "string" &&
    typeof record.time === "number" && record.data !== undefined && record.data !== null;
}
