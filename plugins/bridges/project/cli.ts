/** `tenon trust`. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { print } from "../../../kernel/boot/mod.ts";
import { ask, isAttended, isYes } from "./_terminal.ts";
import { describeReview, QUESTION } from "./_words.ts";

export const name = "project/cli";
export const inject = ["app", "project"] as const;
export const Config = z.strictObject({
  revoke: z.boolean().default(false).describe("Take the trust back"),
  yes: z.boolean().default(false).describe("Ask no question on a terminal"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const { app: { args, cwd }, project } = ctx;
  ctx.app.run(async () => {
    if (args.length) throw new TenonError("USAGE", "tenon trust takes no arguments. For another folder, add -C DIR.");
    if (config.revoke) {
      print(await project.revoke(cwd) ? "This project is no longer trusted.\n" : "This project was not trusted.\n");
      return 0;
    }
    const review = await project.review(cwd);
    print(`${describeReview(review)}\n`);
    const isBroken = review.files.some(({ problem }) => problem);
    if (review.files.every(({ status, problem }) => status === "trusted" || problem)) return isBroken ? 2 : 0;
    print("\n");
    if (isAttended() && !config.yes && !isYes(ask(`${QUESTION} [y/N]`))) {
      print("Nothing was trusted.\n");
      return 1;
    }
    await project.trust(cwd, review.digest);
    print(`Trusted${isBroken ? ", except what cannot be loaded" : ""}. To take that back: tenon trust --revoke\n`);
    return isBroken ? 2 : 0;
  });
}
