import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import type {} from "../../core/doctor/mod.ts";
import type { Sandboxes } from "./_sandboxes.ts";

export const name = "sandbox/backend";
export const inject = ["app"] as const;
export const Config = z.strictObject({
  backends: z.array(z.enum(["bubblewrap", "landlock", "seatbelt"])).optional().describe(
    "The backends that may be used; by default all",
  ),
  landlockAbi: z.int().min(0).optional().describe("Use no Landlock feature that is newer than this version"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  let loaded: Promise<Sandboxes> | undefined;
  const sandboxes = () => loaded ??= import("./_sandboxes.ts").then(({ Sandboxes }) => new Sandboxes(ctx, config));

  ctx.effect(() => async () => await (await loaded)?.close());
  ctx.provide("sandbox", {
    enforcement: async () => (await sandboxes()).enforcement(),
    hasStarted: () => loaded !== undefined,
    enter: async (policy) => (await sandboxes()).enter(policy),
    watch: async (policy, options) => (await sandboxes()).watch(policy, options),
    locate: async (policy, path) => (await sandboxes()).locate(policy, path),
    confine: async (argv, bounds) => (await sandboxes()).confine(argv, bounds),
  });

  ctx.on("agent/dormant", async ({ agent }) => await (await loaded)?.familyOf(agent)?.release());
  ctx.on("folder/removed", async ({ path }) => await (await loaded)?.dropCaches(path));
  ctx.on("agent/status", async ({ agent }) => (await loaded)?.familyOf(agent)?.gate.nextTurn());
  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "forward",
      description: "Open a port of the sandbox on your own machine, to see a server that the agent started",
      hint: "[PORT|stop PORT]",
      execute: async ({ agent, input }) =>
        (await import("./_forward.ts")).forward(ctx, await sandboxes(), agent, input.trim()),
    });
  });
  ctx.on("doctor/check", async ({ report }) => {
    const subject = "sandbox";
    try {
      const { backend, gaps } = await (await sandboxes()).enforcement();
      if (gaps.length === 0) return report({ subject, status: "ok", message: `${backend}, full` });
      const fix = (await sandboxes()).advice();
      report({ subject, status: "warn", message: `${backend}, partial: ${gaps.join("; ")}`, fix });
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      report({ subject, status: "fail", message: messageOf(error) });
    }
  });
}
