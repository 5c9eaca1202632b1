/** Claude Code's and Codex's hooks. It listens only to the events that the files have hooks for. */
import type { Context } from "tenon";
import * as z from "zod";
import { locate } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { protect } from "../settings/mod.ts";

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
  const { cwd } = ctx.app;
  const files = [config.configPath].flat().map((file) => locate(cwd, file));
  if (files.length === 0) return;
  const [{ readHooks }, { pathsIn }, { whyIdle }, { createRunner }, { POINTS }] = await Promise.all([
    import("./_file.ts"),
    import("./_command.ts"),
    import("./_condition.ts"),
    import("./_runner.ts"),
    import("./_points.ts"),
  ]);
  const hooks =
    (await Promise.all(files.map((file) => readHooks(file, config.dialect, (message) => ctx.warn(message))))).flat();

  protect(ctx, files, (folder) => hooks.flatMap((hook) => pathsIn(hook, folder)));

  const runner = await createRunner(ctx, hooks, config.env);
  for (const event of new Set(hooks.map((hook) => hook.event))) POINTS[event](ctx, runner);

  // Other rows add their tools after this one has loaded.
  const idle = (agent?: Agent) =>
    new Set(hooks.flatMap((hook) => whyIdle(hook, ctx.get("tools")?.names(agent) ?? []) ?? []));
  const stopChecking = ctx.on("agent/session-start", ({ agent }) => {
    stopChecking();
    for (const warning of idle(agent)) ctx.warn(warning);
  });
  ctx.on("doctor/check", ({ report }) => {
    report({ subject: "hooks", status: "ok", message: `${hooks.length} from ${files.join(", ")}` });
    for (const message of idle()) report({ subject: "hooks", status: "warn", message });
  });
}
