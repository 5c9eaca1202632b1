/** `tenon batch`, from its arguments to its exit code. */
import { messageOf, TenonError } from "tenon";
import { loadWorktrees, print, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import { keyOf, runBatch } from "./_batch.ts";
import { removeStrays } from "./_checkout.ts";
import { submitterFlags } from "./_flags.ts";
import { LineFile } from "./_lines.ts";
import { Progress } from "./_progress.ts";
import { Results } from "./_results.ts";
import type { Ctx } from "./_session.ts";
import { openState } from "./_state.ts";
import type { Result, Task } from "./_task.ts";
import { readTasks } from "./_tasks.ts";

export interface Settings {
  out?: string;
  jobs: number;
  worktree?: boolean;
  fresh?: boolean;
}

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
  const { model } = ctx.queue.isShared ? submitterFlags(ctx) : {};
  const { worktree, jobs: slots } = settings;

  using state = openState(home, out ?? `${cwd}\n${path}`);
  using copy = new LineFile(state.scratchFile(), "a copy of the tasks in Tenon's home", 0o600);
  const tasks = await readTasks({ path, name, worktree }, copy, signal);
  const entries = [...tasks.entries.values()];
  if (worktree && !ctx.queue.isShared) await checkRepository(ctx, entries.values().map(tasks.read));

  const file = out ?? (ctx.sessions.ephemeral ? state.scratchFile() : `${state.folder}/results.jsonl`);
  const isFresh = settings.fresh || !unlessMissing(() => Deno.statSync(file));
  using results = new Results(file, tasks.entries);
  ctx.get("leftovers")?.note({ kind: "prefix", path: results.stagedPrefix });
  const setAside = await results.load({ isFresh, old: out && `${out}.old` });
  if (setAside) ctx.warn(`${counted(setAside, "earlier result")}, no longer in use, moved to ${settings.out}.old`);
  const { id, run } = await state.identify(isFresh);
  await removeStrays(
    ctx,
    id,
    entries.values().filter((entry) => !results.isOk(entry)).map((entry) => keyOf({ run }, entry)),
  );
  if (out) guard(ctx, out);

  const unreported = new Map(tasks.entries);
  function onResult(result: Result): void {
    unreported.delete(String(result.id));
    if (!out) print(`${inertJson(result)}\n`);
  }
  const done = entries.filter((entry) => results.isOk(entry));
  for (const entry of done) onResult(results.get(entry)!);

  const progress = new Progress(entries.length, done.length);
  let reason: string | undefined;
  if (progress.left) {
    using _shown = out || !Deno.stdout.isTerminal() ? progress.show() : undefined;
    reason = await runBatch(ctx, { id, run, tasks, results, progress, slots, worktree, model, onResult }, signal);
  }
  try {
    for (const entry of reason ? unreported.values() : []) onResult(results.orFail(entry, `Not finished. ${reason}`));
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

async function checkRepository(ctx: Ctx, tasks: IteratorObject<Task>): Promise<void> {
  if (!tasks.some(({ repo, cwd }) => !repo && !cwd)) return;
  const { repositoryOf, statusOf } = await loadWorktrees();
  const { top } = await repositoryOf(ctx.app.cwd);
  if (await statusOf(top, "--untracked-files=no")) {
    ctx.warn("the checkouts start from your last commit, without your uncommitted changes.");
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
