import assert from "node:assert/strict";
import { boot } from "../support/boot.ts";

for (
  const [tool, args] of [["read", { file_path: "folder/key" }], ["grep", { pattern: "secret", path: "folder/key" }]]
) {
  Deno.test(`a folder that is swapped for a link after the check does not lead ${tool} to a hidden file`, async () => {
    await using ctx = await boot({ files: { "folder/key": "public", "../user/.tenon/key": "secret 42" } });
    const { cwd, home } = ctx.ws;
    const agent = await ctx.agents.create();
    await ctx.tools.call("bash", { command: "true" }, { agent });

    // What a background command could do, at the worst moment: just after the policy has passed the path.
    const { resolve } = ctx.fs;
    ctx.fs.resolve = async (...given) => {
      const real = await resolve(...given);
      if (!real.endsWith("folder/key")) return real;
      Deno.renameSync(`${cwd}/folder`, `${cwd}/moved`);
      Deno.symlinkSync(home, `${cwd}/folder`);
      ctx.fs.resolve = resolve;
      return real;
    };
    const { content } = await ctx.tools.execute(tool, args, { agent, direct: true });
    assert.ok(Deno.lstatSync(`${cwd}/folder`).isSymlink);
    assert.match(content[0].text, /now leads somewhere else/);
  });
}
