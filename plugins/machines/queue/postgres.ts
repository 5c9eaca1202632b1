/** A queue that many machines share. Claims, heartbeats and retries are all pg-boss's. */
import { type Context, messageOf } from "tenon";
import * as z from "zod";
import { atMost } from "../../../lib/abort/mod.ts";
import { connect, type Database, pack, QUEUE, type Stored, unpack, WORKER } from "./_database.ts";
import { DELETE_UNANSWERED, submit } from "./_submit.ts";
import type { Work } from "./mod.ts";

export const name = "queue/postgres";
export const Config = z.object({
  url: z.url({ protocol: /^postgres(ql)?$/ }).describe("postgres://USER:PASSWORD@HOST/DATABASE"),
  heartbeatSeconds: z.int().min(10).default(30).describe("A task whose worker is silent for so long goes to another"),
});

const HEARTBEAT_EVERY_SECONDS = 3;
const IDLE_POLL_SECONDS = 0.5;
const WITHDRAW_MS = 5000;

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  const { password, searchParams } = new URL(config.url);
  const passwords = [password, new URLSearchParams(`p=${password}`).get("p"), searchParams.get("password")];
  ctx.inject(["secrets"], ({ secrets }) => {
    for (const value of passwords) if (value) secrets.add("TENON_QUEUE", value);
  });

  let connecting: Promise<Database> | undefined;
  const open = (name: string) => connecting ??= connect(ctx, config, name);
  ctx.effect(() => () => connecting?.then((database) => database[Symbol.asyncDispose](), () => {}));

  ctx.provide("queue", {
    isShared: true,
    async submit(submission) {
      await submit(ctx, await open("tenon batch"), config, submission).catch((error) => {
        if (error !== submission.signal.reason) throw error;
      });
    },
    work: async (wanted) => work(ctx, await open(WORKER), wanted),
    async withdraw(group) {
      const { boss } = await open("tenon batch");
      const deleting = boss.getDb().executeSql(DELETE_UNANSWERED, [group]).catch(() => undefined);
      if (!await atMost(WITHDRAW_MS, deleting)) ctx.warn("the queue cannot be reached, so its tasks stay in it.");
    },
  });
}

async function work<Data, Answer>(
  ctx: Context<[]>,
  { boss, persist }: Database,
  { slots, perform, drain }: Work<Data, Answer>,
): Promise<void> {
  const options = {
    // A new job wakes the slots at once. One that comes back from a dead worker does not.
    pollingIntervalSeconds: IDLE_POLL_SECONDS,
    notifyPollingIntervalSeconds: IDLE_POLL_SECONDS,
    heartbeatRefreshSeconds: HEARTBEAT_EVERY_SECONDS,
  };
  // One by one, since only so does each slot have an id by which to wake it.
  for (let count = 0; count < slots && !drain.aborted; count++) {
    const slot: string = await boss.work<Stored>(QUEUE, options, async ([job]) => {
      const { id, data, signal } = job;
      async function answer(value: Answer): Promise<boolean> {
        // Left to itself, pg-boss would try for about a second, and a restart of the database would cost the task.
        const response = await persist(() => boss.complete(QUEUE, job, pack(value)), signal);
        return Object(response).affected > 0;
      }
      try {
        await perform({ id, data: unpack<Data>(data), signal, answer });
      } catch (error) {
        if (!drain.aborted) ctx.warn(`a task goes back to the queue: ${messageOf(error)}`);
        throw { message: messageOf(error) };
      }
      boss.notifyWorker(slot);
    });
  }
  if (!drain.aborted) await new Promise((resolve) => drain.addEventListener("abort", resolve));
  await boss.offWork(QUEUE, { wait: true });
}
