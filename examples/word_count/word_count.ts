/** A tool. One schema is its validation, its documentation for the model, and the type of its arguments. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "word-count";
export const inject = ["tools", "fs"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "word_count",
    description: "Count the words in a text file.",
    parameters: z.object({ path: z.string().describe("The file to count") }),
    readOnly: true,
    async execute({ path }, { agent, signal }) {
      const text = await ctx.fs.readText(await ctx.fs.resolve(path, agent?.cwd), signal);
      return { words: text.match(/\S+/g)?.length ?? 0 };
    },
  });
}
