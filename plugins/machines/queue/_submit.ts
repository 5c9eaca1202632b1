/** Putting jobs into PostgreSQL, and waiting for their answers. */
import type { JobInsert } from "pg-boss";
import { type Context, TenonError } from "tenon";
import { sleep } from "../../../lib/abort/mod.ts";
import { type Database, pack, QUEUE, SCHEMA, type Settings, type Stored, unpack, WORKER } from "./_database.ts";
import type { Submission } from "./mod.ts";

const POLL_MS = 100;
const ANSWERS_AT_ONCE = 64;
const INSERT_LENGTH = 2 ** 18;
/** The longest that pg-boss lets a job run. */
const FORTNIGHT = 14 * 86_400;
const RETRIES = 5;

// pg-boss cannot list or delete jobs by group and state, so these go to its table.
const OF_GROUP = `FROM ${SCHEMA}.job WHERE name = '${QUEUE}' AND group_id = $1`;
const ANSWERED = `SELECT id, state, output ${OF_GROUP} AND state >= 'completed' LIMIT ${ANSWERS_AT_ONCE}`;
const DELETE_OTHERS = `DELETE ${OF_GROUP} AND id NOT IN (SELECT unnest($2::uuid[]))`;
export const DELETE_UNANSWERED = `DELETE ${OF_GROUP} AND state < 'completed'`;
const STATUS = `SELECT EXISTS (SELECT ${OF_GROUP}) AS "hasJobs",
  EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = '${WORKER}') AS "hasWorkers",
  (SELECT output->>'message' ${OF_GROUP} AND state = 'retry' AND output ? 'message' LIMIT 1) AS refusal`;

interface Answered {
  id: string;
  state: string;
  output: Stored & { message?: string; value?: { message?: string } };
}

export async function submit<Data, Answer>(
  ctx: Context<[]>,
  database: Database,
  settings: Settings,
  submission: Submission<Data, Answer>,
): Promise<void> {
  const { boss, persist } = database;
  const { group, receive, signal } = submission;
  const select = async (sql: string, ...values: unknown[]) =>
    (await persist(() => boss.getDb().executeSql(sql, [group, ...values]), signal)).rows;
  const awaited = await insert(database, settings, submission);
  await select(DELETE_OTHERS, [...awaited]);

  let hadWorkers = true;
  while (awaited.size) {
    const answered: Answered[] = await select(ANSWERED);
    for (const row of answered) if (awaited.delete(row.id)) await receive(row.id, answerIn<Answer>(row));
    if (answered.length) await persist(() => boss.deleteJob(QUEUE, answered.map(({ id }) => id)), signal);
    else {
      const [{ hasJobs, hasWorkers, refusal }] = await select(STATUS);
      if (!hasJobs) throw new TenonError("QUEUE_FAILED", "The tasks that were left are gone from the queue.");
      if (!hasWorkers && refusal) throw new TenonError("NO_WORKER", `The last worker gave up. ${refusal}`);
      if (!hasWorkers && hadWorkers) ctx.warn("waiting for a worker; start one with tenon worker and the same queue.");
      hadWorkers = hasWorkers;
    }
    signal.throwIfAborted();
    if (awaited.size && answered.length < ANSWERS_AT_ONCE) await sleep(POLL_MS, signal);
  }
}

/** Resolves to the ids. pg-boss passes over one that it has already. */
async function insert<Data>(
  { boss, persist }: Database,
  { heartbeatSeconds }: Settings,
  { group, jobs, signal }: Submission<Data, never>,
): Promise<Set<string>> {
  const options = {
    group: { id: group },
    heartbeatSeconds,
    retryLimit: RETRIES,
    retryDelay: 1,
    retryBackoff: true,
    expireInSeconds: FORTNIGHT,
    retentionSeconds: FORTNIGHT,
    deleteAfterSeconds: FORTNIGHT,
  };
  const ids = new Set<string>();
  let rows: JobInsert[] = [];
  let length = 0;
  for await (const { id, data } of jobs) {
    signal.throwIfAborted();
    const stored = pack(data);
    ids.add(id);
    rows.push({ ...options, id, data: stored });
    length += stored.json.length;
    if (length < INSERT_LENGTH) continue;
    await persist(() => boss.insert(QUEUE, rows), signal);
    rows = [];
    length = 0;
  }
  if (rows.length) await persist(() => boss.insert(QUEUE, rows), signal);
  return ids;
}

function answerIn<Answer>({ state, output }: Answered): Answer | Error {
  if (state === "completed") return unpack<Answer>(output);
  const last = output?.message ?? output?.value?.message ?? state;
  return new Error(`The queue gave up on this task, as no worker finished it. The last reason: ${last}`);
}
