/** What the review pane and the trajectory show. They only read, so looking at a session neither locks nor changes it. */
import type { Context } from "tenon";
import * as z from "zod";
import { method, need } from "./_api.ts";
import { exchangesOf, loggedRequest } from "./_trajectory.ts";

const About = z.object({ id: z.string() });
const Scope = About.extend({ turn: z.int().optional() });
const MAX_PATCH_LENGTH = 2_000_000;

export function paneMethods(ctx: Context<["app"]>) {
  const read = (id: string) => need(ctx, "sessions").read(id);
  const exchanges = async (id: string) => {
    const session = await read(id);
    return { session, all: exchangesOf(session, await ctx.get("requestBodies")?.list(session) ?? []) };
  };

  return {
    /** Null if no changes are kept. */
    review: method(Scope, async ({ id, turn }) => await ctx.get("checkpoints")?.review(await read(id), turn) ?? null),
    /** Empty if it is too long to show. */
    filePatch: method(Scope.extend({ path: z.string() }), async ({ id, ...options }) => {
      const diff = await need(ctx, "checkpoints").diff(await read(id), { ...options, maxLength: MAX_PATCH_LENGTH });
      return diff.patches.join("");
    }),

    requests: method(About, async ({ id }) => (await exchanges(id)).all.map(({ reply: _, ...exchange }) => exchange)),
    /** One of `requests`, by its place among them. */
    request: method(About.extend({ index: z.int() }), async ({ id, index }) => {
      const { session, all } = await exchanges(id);
      const { kept, isStep, seq, reply } = all[index] ?? {};
      const sent = kept && await need(ctx, "requestBodies").read(session, kept.id);
      return { index, sent, logged: !sent && isStep ? loggedRequest(session, seq) : undefined, reply };
    }),
  };
}
