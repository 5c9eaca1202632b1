/** Logs on their way between machines: back with a result, and out again with a task that is to go on. */
import { codeOf, type Context, TenonError } from "tenon";
import type { SessionEvent, SessionStore, StoredSession } from "../../core/sessions/mod.ts";

/** The events that tell what was said and done. Any other may grant something, such as a wider sandbox. */
const HISTORY =
  /^((turn|step|user|assistant|tool|code|request|compaction|cost|output|todo|task)\/|llm\/retry|agent\/inbox\/|session\/(title|end-seed)$)/;

export function storedLog(ctx: Context<[]>, id: string): Promise<StoredSession | undefined> {
  return Promise.resolve(ctx.get("sessionStore")?.read(id)).catch((error) => {
    if (codeOf(error) !== "SESSION_NOT_FOUND") throw error;
    return undefined;
  });
}

/** On a worker: stores the history of an earlier try, less its folder and its permissions, unless more is here. */
export async function adoptLog(
  store: SessionStore,
  { events }: StoredSession,
  header: StoredSession["header"],
): Promise<void> {
  const disarmed = (event: SessionEvent) =>
    HISTORY.test(event.type) ? event : { ...event, type: event.type.replace(/^(imported\/)?/, "imported/") };
  await keep(store, { header, events: events.map(disarmed) as SessionEvent[] });
}

/** Where the batch was started: stores the logs of the session `id` and its subagents. It takes no other. */
export async function keepLogs(store: SessionStore, id: string, logs: readonly StoredSession[]): Promise<void> {
  const family = new Set([id]);
  for (const log of logs) {
    const { id: own, parentSession = "" } = log.header;
    if (own !== id && !family.has(parentSession)) {
      throw new TenonError("FOREIGN_LOG", "A worker sent the log of a session that is not the task's.");
    }
    family.add(own);
    if (own === id || !store.locate(own)) await keep(store, log);
  }
}

async function keep(store: SessionStore, { header, events }: StoredSession): Promise<void> {
  if (store.locate(header.id)) {
    const { writer, events: known } = await store.open(header.id);
    const last = known.at(-1);
    const isStart = !last || events[last.seq]?.time === last.time;
    try {
      if (isStart && events.length > known.length) writer.write(events.slice(known.length));
    } finally {
      writer.close();
    }
    // Two tries that went different ways: the later one counts.
    if (isStart || last.time > (events.at(-1)?.time ?? 0)) return;
    await store.remove(header.id);
  }
  const writer = store.create(header);
  try {
    if (events.length) writer.write(events);
  } finally {
    writer.close();
  }
}
