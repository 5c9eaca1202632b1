/** A model that plays a recorded session back, under any front end and with no key. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "sessions/replay";
export const inject = ["app"] as const;
export const Config = z.object({
  session: z.string().optional().describe("The id or the log file to play; without one, this row does nothing"),
});

export async function apply(ctx: Context<typeof inject>, { session }: z.infer<typeof Config>): Promise<void> {
  if (session) new (await import("./_player.ts")).Player(ctx, session);
}
