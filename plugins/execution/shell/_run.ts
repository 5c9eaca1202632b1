/** One call of the `bash` tool, in the foreground or as a job. */
import { type Context, TenonError } from "tenon";
import { setDeadline } from "../../../lib/abort/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import type { Exit, Process } from "../../machines/subprocess/mod.ts";
import type { Policy, Refusal } from "../../policy/sandbox/mod.ts";
import { clipped, MAX_VALUE_BYTES, reported, whole } from "./_output.ts";
import { placeFor, watchFor } from "./mod.ts";

type Ctx = Context<["app", "fs", "sandboxPolicy", "shell", "subprocess", "tools"]>;

export interface Call {
  command: string;
  description?: string;
  workdir?: string;
}

export interface Result extends Exit {
  timedOut: boolean;
  stdout: string;
  stderr: string;
  /** Present when the sandbox has kept something from it. */
  sandbox?: { mode: string; denied: Refusal["denied"]; messages: string[] };
}

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
};
/** Together they stay under the size at which any result is spilled. */
const [STDOUT_BYTES, STDERR_BYTES] = [36_000, 12_000];
const MAX_REFUSALS = 8;

export async function run(ctx: Ctx, call: Call, timeoutMs: number, exec: Execution): Promise<Result> {
  const policy = ctx.sandboxPolicy.resolve(exec);
  const { cwd, start } = await prepare(ctx, call, policy);
  const refusals = new Map<string, Refusal>();
  using watch = await watchFor(ctx, policy, { exec, onRefusal: (refusal) => refusals.set(refusal.message, refusal) });
  const process = await start(exec.signal);
  const openSpill = () => exec.agent && ctx.get("spillStore")?.open(exec.agent.id);
  const read = (stream: Process["stdout"], limit: number) =>
    exec.direct
      ? clipped(reported(stream, exec), limit, openSpill, ctx.get("secrets")?.masker())
      : whole(reported(stream, exec));

  const deadline = new AbortController();
  // The time that a person takes to answer is not the command's.
  const clearDeadline = setDeadline(() => deadline.abort(), timeoutMs, watch?.waitedMs);
  const [exit, stdout, stderr] = await Promise.all([
    exitOf(process, [exec.signal, deadline.signal]).finally(clearDeadline),
    read(process.stdout, STDOUT_BYTES),
    read(process.stderr, STDERR_BYTES),
  ]);
  if (exec.signal.aborted) {
    const output = exec.direct && (stdout || stderr) ? ` Its output so far:\n${stdout}${stderr}` : "";
    throw new TenonError("ABORTED", `The command was cancelled; it may have had effects.${output}`);
  }
  if (stdout === undefined || stderr === undefined) {
    const limit = `${MAX_VALUE_BYTES / 2 ** 20} MiB`;
    throw new TenonError(
      "OUTPUT_TOO_LARGE",
      `The command ran (${endOf(exit)}) but printed over ${limit}; filter its output, or send it to a file.`,
    );
  }
  const result = { ...exit, timedOut: deadline.signal.aborted, stdout, stderr };
  if (result.timedOut || exit.exitCode !== 0) exec.annotate({ failure: result.timedOut ? "timed out" : endOf(exit) });
  if (!watch) return result;

  watch.examine({ command: call.command, cwd, stdout, stderr, failed: exit.exitCode !== 0 });
  const { gaps } = await ctx.get("sandbox")!.enforcement();
  const { mode } = policy;
  const [first] = refusals.values();
  exec.annotate({ sandbox: { mode, denied: Boolean(first), enforcement: gaps.length ? "partial" : "full" } });
  const messages = [...refusals.keys()].slice(0, MAX_REFUSALS);
  return first ? { ...result, sandbox: { mode, denied: first.denied, messages } } : result;
}

export async function startJob(ctx: Ctx, call: Call, exec: Execution): Promise<{ jobId: string }> {
  const jobs = ctx.get("jobs");
  if (!jobs || !exec.agent || !ctx.tools.get("job_output", exec.agent)) {
    throw new TenonError("NO_JOBS", "There are no background jobs here; end the command with >FILE 2>&1 &.");
  }
  const policy = ctx.sandboxPolicy.resolve(exec);
  const { cwd, start } = await prepare(ctx, call, policy);
  const started = Promise.withResolvers<Process>();
  const { id } = jobs.start({
    owner: exec.agent,
    kind: "bash",
    label: call.description ?? call.command,
    async run({ signal, write }) {
      const told = new Set<string>();
      const onRefusal = ({ message }: Refusal) => {
        if (!told.has(message) && told.size < MAX_REFUSALS) write(`\n[${message}]\n`);
        told.add(message);
      };
      using watch = await watchFor(ctx, policy, { onRefusal });
      started.resolve(start(signal));
      const process = await started.promise;
      const ends = { stdout: "", stderr: "" };
      const relay = async (name: keyof typeof ends) => {
        for await (const text of process[name].pipeThrough(new TextDecoderStream() as TransformStream)) {
          ends[name] = (ends[name] + text).slice(-STDERR_BYTES);
          write(text);
        }
      };
      const [exit] = await Promise.all([exitOf(process, [signal]), relay("stdout"), relay("stderr")]);
      watch?.examine({ command: call.command, cwd, ...ends, failed: exit.exitCode !== 0 });
      return { failed: exit.exitCode !== 0, detail: endOf(exit) };
    },
  });
  await started.promise;
  return { jobId: id };
}

async function prepare(
  ctx: Ctx,
  { command, workdir }: Call,
  policy: Policy,
): Promise<{ cwd: string; start(signal: AbortSignal): Promise<Process> }> {
  const { spawner, cwd, env } = await placeFor(ctx, policy, workdir);
  const launch = ctx.shell.command(command);
  const start = async (signal: AbortSignal) => {
    signal.throwIfAborted();
    return await spawner.spawn({ argv: launch.argv, cwd, env: { ...UNATTENDED, ...launch.env, ...env } });
  };
  return { cwd, start };
}

/** Resolves once it has exited or, after an abort, once its whole group has. */
async function exitOf(process: Process, signals: readonly AbortSignal[]): Promise<Exit> {
  let stopped: Promise<void> | undefined;
  const stop = () => void (stopped ??= process.terminate());
  for (const signal of signals) signal.aborted ? stop() : signal.addEventListener("abort", stop);
  try {
    return await process.done;
  } finally {
    for (const signal of signals) signal.removeEventListener("abort", stop);
    await stopped;
  }
}

function endOf({ exitCode, signal }: Exit): string {
  return signal ? `killed by ${signal}` : `exit code ${exitCode}`;
}
