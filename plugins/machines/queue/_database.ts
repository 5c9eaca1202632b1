/** The connection to PostgreSQL, and the form in which jobs are stored there. */
import type { PgBoss } from "pg-boss";
import { type Context, messageOf, TenonError } from "tenon";
import { entryUrl } from "../../../kernel/boot/mod.ts";
import { sleep } from "../../../lib/abort/mod.ts";

export const SCHEMA = "tenon";
export const QUEUE = "tasks";
/** What a worker's connections are called in `pg_stat_activity`. */
export const WORKER = "tenon worker";

const VERSION = 1;
const RECONNECT_MS = 500;
/** Every refused query would say the same. */
const WARN_EVERY_MS = 30_000;
/** Faults in the data or the query, by their SQLSTATE, which no wait would mend. */
const LASTING = /^(22|23|42|54)...$/;

export interface Settings {
  url: string;
  heartbeatSeconds: number;
}

export interface Database extends AsyncDisposable {
  boss: PgBoss;
  /** Repeats `query` until the database is back, or `signal` aborts. */
  persist<T>(query: () => Promise<T>, signal?: AbortSignal): Promise<T>;
}

export async function connect(ctx: Context<[]>, { url, heartbeatSeconds }: Settings, name: string): Promise<Database> {
  const { PgBoss }: typeof import("./_pg_boss.ts") = await import(entryUrl("plugins/machines/queue/_pg_boss.ts").href);
  const { host, pathname } = new URL(url);
  const checkSeconds = Math.ceil(heartbeatSeconds / 10);
  const boss = new PgBoss({
    connectionString: url,
    application_name: name,
    schema: SCHEMA,
    max: 4,
    schedule: false,
    useListenNotify: name === WORKER,
    superviseIntervalSeconds: checkSeconds,
    monitorIntervalSeconds: checkSeconds,
  });
  let warnedAt = -Infinity;
  function warn(error: { message: string }): void {
    if (performance.now() - warnedAt < WARN_EVERY_MS) return;
    warnedAt = performance.now();
    ctx.warn(`the queue at ${host} failed, and is being tried again: ${error.message.replace(/ \(Queue: .*/, "")}`);
  }
  boss.on("error", warn);

  const close = () => boss.stop({ graceful: false }).catch(() => {});
  try {
    await boss.start();
    await boss.createQueue(QUEUE, { notify: true });
  } catch (error) {
    await close();
    const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    throw new TenonError(
      "QUEUE_FAILED",
      `Cannot use the queue at ${host}${pathname}: ${reason}. Check --queue or TENON_QUEUE, and that PostgreSQL runs.`,
    );
  }

  async function persist<T>(query: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    while (true) {
      try {
        return await query();
      } catch (error) {
        if (LASTING.test(Object(error).code)) {
          throw new TenonError("QUEUE_FAILED", `The queue refused: ${messageOf(error)}`);
        }
        warn(error as Error);
        await sleep(RECONNECT_MS, signal);
      }
    }
  }
  return { boss, persist, [Symbol.asyncDispose]: close };
}

export interface Stored {
  version: number;
  /** As text, since `jsonb` refuses a NUL or half a surrogate pair, and a command may print either. */
  json: string;
}

export function pack(value: unknown): Stored {
  return { version: VERSION, json: JSON.stringify(value) };
}

export function unpack<T>(stored: Stored | null): T {
  if (stored?.version === VERSION) return JSON.parse(stored.json);
  throw new TenonError(
    "QUEUE_VERSION",
    `The queue holds a job of version ${stored?.version}, and this Tenon knows ${VERSION}. Run the same Tenon everywhere.`,
  );
}
