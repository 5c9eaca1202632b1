import type { Context } from "tenon";
import * as z from "zod";
import { escalation } from "../../policy/sandbox/mod.ts";
import type { Result } from "./_run.ts";
import { spawnerFor } from "./mod.ts";

export const name = "shell/tool";
export const inject = ["app", "fs", "sandboxPolicy", "shell", "subprocess", "tools"] as const;

const Milliseconds = z.int().positive().max(2 ** 31 - 1);
export const Config = z.strictObject({
  timeoutMs: Milliseconds.default(120_000).describe("For a call that names none"),
  maxTimeoutMs: Milliseconds.default(600_000).describe("The most that a call may ask for"),
});

const [TEXT, FLAG] = [{ type: "string" }, { type: "boolean" }];
const OUTPUT = {
  type: "object",
  properties: {
    exitCode: { type: ["number", "null"] },
    signal: { type: ["string", "null"] },
    timedOut: FLAG,
    stdout: TEXT,
    stderr: TEXT,
    jobId: TEXT,
  },
};

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  let loaded: Promise<typeof import("./_run.ts")> | undefined;
  const load = () => loaded ??= import("./_run.ts");

  ctx.tools.register({
    name: "bash",
    kind: "run",
    roles: { command: "command" },
    sandboxed: true,
    description: `Run a ${ctx.shell.language} command in a new shell, with no stdin. ` +
      `Default timeout ${config.timeoutMs / 1000} s. Start servers with run_in_background.`,
    parameters: z.object({
      command: z.string().refine((text) => text.trim() && !text.includes("\0"), "must be text, and not blank"),
      description: z.string().optional(),
      timeoutMs: z.number().refine((ms) => ms >= 0, "must not be negative").optional(),
      workdir: z.string().optional(),
      run_in_background: z.boolean().optional(),
      parallel: z.boolean().optional(),
      ...escalation,
    }),
    isConcurrencySafe: ({ parallel }) => parallel === true,
    aliases: {
      cmd: "command",
      cwd: "workdir",
      directory: "workdir",
      dir_path: "workdir",
      working_directory: "workdir",
      background: "run_in_background",
      is_background: "run_in_background",
      // Some harnesses count it in seconds.
      timeout: { key: "timeoutMs", above: 999 },
    },
    output: {
      schema: OUTPUT,
      render: ({ timeoutMs }, value: Result | { jobId: string }) =>
        "jobId" in value ? renderJob(value.jobId, timeoutMs) : render(value, timeoutMs, config.maxTimeoutMs),
    },
    async execute(call, exec): Promise<Result | { jobId: string }> {
      const { run, startJob } = await load();
      if (call.run_in_background) return startJob(ctx, call, exec);
      return run(ctx, call, Math.min(call.timeoutMs || config.timeoutMs, config.maxTimeoutMs), exec);
    },
  });

  // The sandbox goes up while the model is still writing its first command. A failure is the call's to report.
  const warmed = new WeakSet<object>();
  ctx.on("tools/upcoming", ({ agent, names }) => {
    if (!names.includes("bash") || warmed.has(agent)) return;
    warmed.add(agent);
    Promise.try(() => Promise.all([spawnerFor(ctx, ctx.sandboxPolicy.resolve({ agent })), load()])).catch(() => {});
  });
}

function renderJob(jobId: string, timeoutMs?: number): string {
  const unlimited = timeoutMs ? " timeoutMs does not apply to a job." : "";
  return `Started ${jobId}. Read it with job_output({job_id}); stop it with job_kill.${unlimited}`;
}

function render(result: Result, timeoutMs = 0, maxTimeoutMs: number): string {
  const { stdout, stderr, exitCode, signal, timedOut, sandbox } = result;
  const wayOut = timeoutMs < maxTimeoutMs ? "; raise timeoutMs, or" : ` at the limit of ${maxTimeoutMs} ms;`;
  return [
    stdout.replace(/\n$/, ""),
    stderr && `[stderr]\n${stderr.replace(/\n$/, "")}`,
    timedOut && `[timed out${wayOut} use run_in_background]`,
    signal ? `[killed by ${signal}]` : exitCode !== 0 && `[exit code: ${exitCode}]`,
    ...sandbox?.messages.map((message) => `[${message}]`) ?? [],
  ].filter(Boolean).join("\n") || "(no output)";
}
