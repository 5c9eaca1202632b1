/** `tenon doctor`: asks every plugin for its findings, and prints them. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { inert, print } from "../../../kernel/boot/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import type { Finding } from "./mod.ts";

export const name = "doctor/run";
export const inject = ["app", "agents", "llm"] as const;
export const Config = z.object({
  json: z.boolean().default(false).describe("Print the findings as a JSON array"),
  timeoutMs: z.int().positive().max(600_000).default(30_000).describe("How long the checks may take"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    if (ctx.app.args.length) {
      throw new TenonError("USAGE", "tenon doctor takes no arguments. For a task that starts so, quote all of it.");
    }
    const findings = await examine(ctx, AbortSignal.any([signal, AbortSignal.timeout(config.timeoutMs)]));
    print(config.json ? `${JSON.stringify(findings)}\n` : inert(table(findings)));
    return findings.some(({ status }) => status === "fail") ? 1 : 0;
  });
}

/** In the order of the listeners, however their checks overlap. */
async function examine(ctx: Context<typeof inject>, signal: AbortSignal): Promise<Finding[]> {
  const config = ctx.agents.defaultConfig();
  // What a session here would load is checked too.
  const unloadable = await ctx.get("project")?.mount().catch(messageOf);
  const byPlugin = await Promise.all(
    ctx.listeners("doctor/check").map(async ({ owner, callback }) => {
      const found: Finding[] = [];
      const checkup = { config, signal, report: (finding: Finding) => void found.push(finding) };
      await unlessAborted(Promise.try(callback, checkup), signal).catch((error) => {
        const message = signal.aborted ? "Its check did not finish in time." : messageOf(error);
        found.push({ subject: owner, status: "fail", message });
      });
      return [...found];
    }),
  );
  const { version, home } = ctx.app;
  const own: Finding[] = [{ subject: "tenon", status: "ok", message: `${version}, with its home in ${home}` }];
  if (unloadable) own.push({ subject: "project", status: "fail", message: unloadable });
  if (!ctx.llm.providers().includes(config.provider)) {
    const fix = `Give --model PROVIDER/ID with one of ${ctx.llm.providers().join(", ")}.`;
    own.push({ subject: "model", status: "fail", message: `There is no provider "${config.provider}".`, fix });
  }
  return [...own, ...byPlugin.flat()];
}

function table(findings: readonly Finding[]): string {
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  return findings.map(({ status, subject, message, fix }) => {
    const text = (fix ? `${message}\nFix: ${fix}` : message).replaceAll("\n", `\n${" ".repeat(width + 8)}`);
    return `${status.padEnd(4)}  ${subject.padEnd(width)}  ${text}\n`;
  }).join("");
}
