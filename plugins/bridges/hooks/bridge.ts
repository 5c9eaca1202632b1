/** Claude Code's and Codex's hooks. It listens only to the events that the files have hooks for. */
import type { Context } from "tenon";
import * as z from "zod";
import { locate } from "../../../lib/settings/mod.ts";
import type { Loader } from "./_load.ts";
import type { Hooks } from "./mod.ts";

export const name = "hooks/bridge";
export const inject = ["app"] as const;
export const Config = z.object({
  configPath: z.union([z.string(), z.array(z.string())]).default([]).describe("Hooks files, as --hooks names them"),
  dialect: z.enum(["claude-code", "codex"]).optional().describe(
    "By default codex for a .toml file or one under .codex",
  ),
  env: z.record(z.string(), z.string()).default({}).describe("Variables for hooks, which inherit no secrets"),
});

export async function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): Promise<void> {
  let starting: Promise<Loader> | undefined;
  const load: Loader = async (...args) => {
    starting ??= import("./_load.ts").then(({ createLoader }) => createLoader(ctx, config.env));
    return (await starting)(...args);
  };
  const files = [config.configPath].flat().map((file) => locate(ctx.app.cwd, file));
  ctx.provide(
    "hooks",
    (caller): Hooks => ({ load: (file, options) => load(caller, file, options), files: () => files }),
  );

  for (const file of files) await load(ctx, file, { dialect: config.dialect });
}
