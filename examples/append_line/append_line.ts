/** A tool that says what it is. Rules, plan mode, hooks and every front end then treat it as they treat `edit`. */
import { codeOf, type Context } from "tenon";
import * as z from "zod";

export const name = "append-line";
export const inject = ["tools", "fs"] as const;

const Call = z.object({ file: z.string(), line: z.string() });

export function apply(ctx: Context<typeof inject>): void {
  async function contentAfter({ file, line }: z.infer<typeof Call>, cwd?: string): Promise<string> {
    const old = await ctx.fs.readText(await ctx.fs.resolve(file, cwd))
      .catch((error) => codeOf(error) === "FS_NOT_FOUND" ? "" : Promise.reject(error));
    return `${old}${old && !old.endsWith("\n") ? "\n" : ""}${line}\n`;
  }

  ctx.tools.register({
    name: "append_line",
    description: "Add a line to the end of a file.",
    parameters: Call,
    kind: "change",
    roles: { path: "file" },
    preview: (call, { agent }) => contentAfter(call, agent.cwd),
    async execute(call, { agent }) {
      await ctx.fs.writeText(await ctx.fs.resolve(call.file, agent?.cwd), await contentAfter(call, agent?.cwd));
      return `Added it to ${call.file}.`;
    },
  });
}
