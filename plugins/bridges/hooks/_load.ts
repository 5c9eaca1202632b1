/** Puts the hooks of files in force. One runner serves them all, so that a hook which two files share runs once. */
import { type Context, type Disposer, Registry } from "tenon";
import { counted } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { protect } from "../settings/mod.ts";
import { pathsIn } from "./_command.ts";
import { whyIdle } from "./_condition.ts";
import { type Hook, readHooks } from "./_file.ts";
import { POINTS } from "./_points.ts";
import { createRunner } from "./_runner.ts";
import type { HookEvent, HookOptions } from "./mod.ts";

export type Loader = (caller: Context<[]>, file: string, options?: HookOptions) => Promise<Disposer>;

export function createLoader(ctx: Context<["app"]>, env: Record<string, string>): Loader {
  const files = new Registry<readonly Hook[]>("hooks file");
  const hooksFor = (agent?: Agent) => files.list((agent?.ctx ?? ctx).scope).flat();
  const runner = createRunner(ctx, hooksFor, env);
  const heard = new Set<HookEvent>();

  // Each session loads its project's files anew.
  const warned = new Set<string>();
  function warnOnce(message: string): void {
    if (!warned.has(message)) ctx.warn(message);
    warned.add(message);
  }

  // Other rows add their tools after this one has loaded.
  const idle = (hooks: readonly Hook[], agent?: Agent) =>
    hooks.flatMap((hook) => whyIdle(hook, ctx.get("tools")?.names(agent) ?? []) ?? []);
  ctx.on("agent/session-start", ({ agent }) => {
    if (!agent.parent) idle(hooksFor(agent), agent).forEach(warnOnce);
  });

  /** A session that is open when its own hooks arrive has missed their start. */
  async function startLate(caller: Context<[]>, hooks: readonly Hook[]): Promise<void> {
    const agent = ctx.get("agents")?.list().find((agent) => agent.ctx.scope === caller.scope);
    if (!agent) return;
    const occasion = { agent, subject: "startup", fields: { source: "startup" } };
    for (const context of (await runner.run("SessionStart", occasion, hooks)).contexts) agent.inject(context);
  }

  return async (caller, file, options = {}) => {
    const problems: string[] = [];
    const hooks = await readHooks(file, options, (problem) => problems.push(problem));
    // A hook that cannot start lets the call pass.
    if (hooks.length) ctx.app.grants?.check("run");
    problems.forEach(warnOnce);
    for (const { event } of hooks) {
      if (!heard.has(event)) POINTS[event](ctx, runner);
      heard.add(event);
    }
    const fiber = await caller.plugin({
      apply(own: Context<[]>) {
        files.add(own, Symbol(), hooks);
        protect(own, [file], (cwd) => hooks.flatMap((hook) => pathsIn(hook, hook.folder ?? cwd)));
        own.on("doctor/check", ({ report }) => {
          report({ subject: "hooks", status: "ok", message: `${counted(hooks.length, "hook")} from ${file}` });
          for (const message of new Set([...problems, ...idle(hooks)])) {
            report({ subject: "hooks", status: "warn", message });
          }
        });
      },
    });
    await startLate(caller, hooks);
    return fiber.dispose;
  };
}
