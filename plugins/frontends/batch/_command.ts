/** `tenon batch`, from its arguments to its exit code. */
import { messageOf, TenonError } from "tenon";
import { loadWorktrees, print, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import { runBatch } from "./_batch.ts";
import { LineFile } from "./_lines.ts";
import { Progress } from "./_progress.ts";
import { Results } from "./_results.ts";
import type { Ctx } from "./_session.ts";
import { openState } from "./_state.ts";
import { failure, type Result, type Task } from "./_task.ts";
import { readTasks } from "./_tasks.ts";

export interface Settings {
  out?: string;
  jobs: number;
  worktree?: boolean;
  fresh?: boolean;
}

/** The flags that count where a fleet's batch is started. All others are its workers' to set. */
const SUBMITTERS = /^--(out|fresh|json|queue|worktree|model|ephemeral|max-\w+|timeout)$/;
/** Whoever gave one of these would believe that the tasks were held to it. */
const GUARDS = ["--sandbox", "--hooks"];

export async function batchCommand(ctx: Ctx, settings: Settings, signal: AbortSignal): Promise<number> {
  const { args: [name, ...others], cwd, home } = ctx.app;
  if (!name || others.length || name.includes("://")) {
    throw new TenonError(
      "USAGE",
      "Name one file of tasks, or - for stdin: tenon batch tasks.jsonl --out results.jsonl",
    );
  }
  const path = name === "-" ? name : resolvePath(cwd, name);
  const out = settings.out && checkedOut(ctx, settings.out);
  if (ctx.queue.isShared) checkFlags(ctx);

  using state = openState(home, out ?? `${cwd}\n${path}`);
  using copy = new LineFile(`${state.folder}/tasks`, "a copy of the tasks in Tenon's home", 0o600);
  Deno.removeSync(`${state.folder}/tasks`);
  const tasks = await readTasks({ path, name, admit: admitter(ctx, settings) }, copy, signal);
  const entries = [...tasks.entries.values()];
  if (settings.worktree && !ctx.queue.isShared) await checkRepository(ctx, entries.values().map(tasks.read));

  const file = out ?? `${state.folder}/results.jsonl`;
  const isFresh = settings.fresh || !unlessMissing(() => Deno.statSync(file));
  using results = new Results(file, tasks.entries);
  await results.load(isFresh);
  const { id, run } = await state.identify(isFresh);
  if (out) guard(ctx, out);
  if (out && results.setAside) {
    ctx.warn(`${counted(results.setAside, "earlier result")} no longer in use moved to ${settings.out}.old`);
  }

  const onResult = (result: Result) => void (out || print(`${inertJson(result)}\n`));
  const done = entries.filter((entry) => results.isOk(entry));
  if (!out) { for (const entry of done) onResult(results.get(entry)!); }
  const progress = new Progress(entries.length, done.length);
  const ended = new Set<Task["id"]>();
  const batch = { id, run, tasks, results, progress, slots: settings.jobs, worktree: settings.worktree };
  let reason: string | undefined;
  if (progress.left) {
    using _shown = out || !Deno.stdout.isTerminal() ? progress.show() : undefined;
    reason = await runBatch(
      ctx,
      { ...batch, onResult: (result) => onResult(result) ?? void ended.add(result.id) },
      signal,
    );
  }

  try {
    for (const entry of reason ? entries : []) {
      if (results.isOk(entry) || ended.has(entry.id)) continue;
      const { id, digest } = entry;
      const result = results.get(entry) ?? { type: "result", id, ...failure(`Not finished. ${reason}`), digest };
      results.add(entry, result);
      onResult(result);
    }
    await results.tidy();
  } catch (error) {
    reason ??= messageOf(error);
  }
  if (reason) ctx.warn(`the batch stopped early. ${reason}`);
  ctx.warn(`${progress.summary()} ${adviceFor(ctx, progress, signal)}`.trimEnd());
  return reason || progress.failed || progress.left ? 1 : 0;
}

function checkedOut({ app }: Ctx, name: string): string {
  const path = realPath(resolvePath(app.cwd, name));
  const info = unlessMissing(() => Deno.statSync(path));
  if (name === "-" || (info && !info.isFile)) {
    throw new TenonError("USAGE", `--out ${name} is no plain file. For stdout, leave out --out.`);
  }
  if (unlessMissing(() => Deno.statSync(resolvePath(path, "..")))) return path;
  throw new TenonError("USAGE", `Cannot write --out ${name}: there is no such folder.`);
}

function flagsGiven({ app }: Ctx): string[] {
  return [...new Set(app.rows().flatMap(({ origins }) => origins.filter((origin) => origin.startsWith("--"))))];
}

function checkFlags(ctx: Ctx): void {
  const idle = flagsGiven(ctx).filter((flag) => !SUBMITTERS.test(flag));
  const guard = idle.find((flag) => GUARDS.includes(flag));
  if (guard) throw new TenonError("USAGE", `With a queue, ${guard} would bind no task. Give it to tenon worker.`);
  if (idle.length) ctx.warn(`with a queue, each worker has its own ${idle.join(", ")}; here it does nothing.`);
}

function admitter(ctx: Ctx, { worktree }: Settings): (task: Task) => Task {
  const { provider, model } = ctx.agents.defaultConfig();
  const asked = ctx.queue.isShared && flagsGiven(ctx).includes("--model") ? `${provider}/${model}` : undefined;
  return (task) => {
    if (task.ref && !task.repo && !worktree) throw new Error('"ref" needs "repo" or --worktree.');
    return task.model || !asked ? task : { ...task, model: asked };
  };
}

async function checkRepository(ctx: Ctx, tasks: IteratorObject<Task>): Promise<void> {
  if (!tasks.some(({ repo, cwd }) => !repo && !cwd)) return;
  const { repositoryOf, statusOf } = await loadWorktrees();
  const { top } = await repositoryOf(ctx.app.cwd);
  if (await statusOf(top, "--untracked-files=no")) {
    ctx.warn("the worktrees start from your last commit, without your uncommitted changes.");
  }
}

/** The results are no task's to change, nor any turn's doing for undo to take back. */
function guard(ctx: Ctx, out: string): void {
  ctx.get("sandboxPolicy")?.protect(out);
  ctx.on("folder/ignored", (_, next) => Promise.resolve(next()).then((paths) => [...paths, out]));
}

/** JSON leaves some characters that a terminal acts on as they are. */
function inertJson(result: Result): string {
  const escaped = (found: string) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(result).replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, escaped);
}

function adviceFor({ queue }: Ctx, { failed, left, doneBefore, total }: Progress, signal: AbortSignal): string {
  if (signal.aborted && queue.isShared && left) return "The workers go on; the same command collects the rest.";
  if (failed || left) return "The same command goes on with the rest.";
  return doneBefore === total ? "To run them all again, add --fresh." : "";
}
