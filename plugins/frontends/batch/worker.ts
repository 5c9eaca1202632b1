/** `tenon worker`: does the tasks of any batch in the queue, within its own flags, rules and folder. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { oneLine } from "../../../lib/text/mod.ts";
import { fatalTest } from "./_fatal.ts";
import { perform, type Performer } from "./_perform.ts";
import { SERVICES } from "./_session.ts";
import { DEFAULT_SLOTS, MAX_SLOTS, nameOf, type Order, type Report } from "./_task.ts";

export const name = "batch/worker";
export const inject = SERVICES;
export const Config = z.object({
  jobs: z.int().min(1).max(MAX_SLOTS).default(DEFAULT_SLOTS).describe("How many tasks run at once"),
  worktree: z.boolean().default(false).describe("Give every task a checkout, whether or not its batch asks"),
});

export function apply(ctx: Context<typeof inject>, { jobs, worktree }: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    if (ctx.app.args.length || !ctx.queue.isShared) {
      throw new TenonError("USAGE", "A worker takes a queue and no arguments: --queue postgres://..., or TENON_QUEUE.");
    }
    const broken = new AbortController();
    const performer: Performer = {
      worktree,
      isFatal: fatalTest(ctx, [undefined]),
      // The other workers may have better keys, or more room.
      onFatal(message) {
        broken.abort(new TenonError("WORKER_FAILED", message));
        throw broken.signal.reason;
      },
      onReport(task, { ending: { error, sessionId = "none" } }) {
        ctx.warn(`${nameOf(task)}, session ${sessionId}, ${error ? `failed: ${oneLine(error, 300)}` : "succeeded."}`);
      },
    };
    const sayDraining = () => ctx.warn("finishing the tasks that are running; a second signal leaves them to others.");
    signal.addEventListener("abort", sayDraining);
    ctx.warn(`taking tasks, ${jobs} at once, in ${ctx.app.cwd}`);
    await ctx.queue.work<Order, Report>({
      slots: jobs,
      drain: AbortSignal.any([signal, broken.signal]),
      perform: (claim) => perform(ctx, claim, performer),
    }).finally(() => signal.removeEventListener("abort", sayDraining));
    broken.signal.throwIfAborted();
    return 0;
  });
}
