/** A log as JSON Lines: the header, then one event a line. */
import { deepFreeze, isRecord, TenonError } from "tenon";
import { FORMAT_VERSION, type SessionEvent, type SessionHeader, type StoredSession } from "../../core/sessions/mod.ts";
import { type Bytes, FileBytes, type Line, linesIn, textAt } from "./_lines.ts";

/** `length` is how many bytes count: it leaves out a last line that was cut short. */
export type ParsedLog = StoredSession & { length: number; endsInBreak: boolean };

const PIECE_LENGTH = 2 ** 20;
/** The arguments of a program's call stay on the disk if its line is longer. No model ever sees them. */
const HELD_BYTES = 4096;
const encoder = new TextEncoder();

/** In pieces, since all of them together may be longer than a string can be. */
export function* encodeLines(records: readonly (SessionHeader | SessionEvent)[]): Generator<Uint8Array> {
  let piece = "";
  for (const record of records) {
    piece += `${JSON.stringify(record)}\n`;
    if (piece.length < PIECE_LENGTH) continue;
    yield encoder.encode(piece);
    piece = "";
  }
  if (piece) yield encoder.encode(piece);
}

export function readLog(file: string): ParsedLog {
  using bytes = new FileBytes(file);
  return parseLog(bytes, file);
}

export function parseLog(bytes: Bytes, file: string): ParsedLog {
  const corrupt = (problem: string) => new TenonError("SESSION_CORRUPT", `Cannot read ${file}: ${problem}`);
  let header: SessionHeader | undefined;
  const events: SessionEvent[] = [];
  let [number, length, endsInBreak] = [0, 0, true];
  for (const line of linesIn(bytes)) {
    const record = parseLine(textAt(bytes, line));
    const isLast = line.end === bytes.length;
    if (isLast && !record) break;
    number++;
    length = isLast ? line.end : line.end + 1;
    endsInBreak = !isLast;
    if (header && isEvent(record, events.length)) events.push(lightened(record, bytes, line));
    else if (!header && record?.type === "session" && Number(record.version) > FORMAT_VERSION) {
      throw new TenonError(
        "SESSION_TOO_NEW",
        `Cannot read ${file}: its format is version ${record.version}, and this Tenon knows ${FORMAT_VERSION}. Upgrade Tenon.`,
      );
    } else if (!header && isHeader(record)) header = record;
    else if (line.head.trim()) {
      throw corrupt(
        header
          ? `line ${number} is not the event with seq ${events.length}. ` +
            "Restore the file, or keep a copy and delete that line and all after it."
          : `line ${number} is not a session's header.`,
      );
    }
  }
  if (!header) throw corrupt("it has no whole first line that is a session's header.");
  if (events.length < (header.seedLength ?? 0)) {
    throw corrupt(`it is a fork that was not copied in full. Fork ${header.parentSession} again.`);
  }
  return { header, events, length, endsInBreak };
}

/** The same event, with large arguments read from the file each time that they are wanted. */
function lightened(event: SessionEvent, bytes: Bytes, { start, end }: Line): SessionEvent {
  if (end - start <= HELD_BYTES || !(bytes instanceof FileBytes)) return event;
  if (!event.type.startsWith("tool/code-dispatch") || !Object.hasOwn(event.data, "arguments")) return event;
  bytes.keep();
  const data = Object.defineProperty({ ...event.data }, "arguments", { get: argumentsReader(bytes, start, end) });
  return Object.freeze({ ...event, data: Object.freeze(data) }) as SessionEvent;
}

/** Apart from its caller, so that the function does not keep the event in memory. */
function argumentsReader(bytes: Bytes, start: number, end: number): () => unknown {
  return () => deepFreeze(JSON.parse(new TextDecoder().decode(bytes.subarray(start, end))).data.arguments);
}

/** The events of some types, one at a time. Lines that are damaged are passed over. */
export function* scanLog(file: string, types: readonly string[]): Generator<SessionEvent> {
  using bytes = new FileBytes(file);
  for (const line of linesIn(bytes)) {
    const start = line.head.slice(0, 80);
    const record = types.some((type) => start.includes(`"${type}"`)) && parseLine(textAt(bytes, line));
    if (record && isEvent(record, record.seq as number)) yield record;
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
