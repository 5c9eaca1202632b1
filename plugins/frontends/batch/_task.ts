/** A task and its result, and what carries each through the queue. */
import { didYouMean, isRecord, type Json, type JsonSchema } from "tenon";
import * as z from "zod";
import { oneLine, sha256 } from "../../../lib/text/mod.ts";
import type { Spent } from "../../core/loop/mod.ts";
import type { StoredSession } from "../../core/sessions/mod.ts";
import type { resultUsage } from "../../core/tokens/mod.ts";

export const DEFAULT_SLOTS = 8;
export const MAX_SLOTS = 1000;

const Text = z.string().regex(/\S/, "must not be blank");
/** Git would take a leading dash for an option, and `NAME::` for a program to run. */
const ForGit = Text.regex(/^(?!-)(?![\w+.-]+::)\P{Cc}*$/u, 'must not start with "-" or "NAME::"');

const Fields = z.strictObject({
  id: z.union([Text.max(1000), z.int()], "must be a string of up to 1,000 characters, or a whole number"),
  prompt: Text.optional(),
  code: Text.optional(),
  cwd: Text.optional(),
  repo: ForGit.optional(),
  ref: ForGit.regex(/^[^+:*\s][^:*\s]*$/, "must be a branch, a tag or a commit").optional(),
  model: Text.optional(),
  schema: z.custom<JsonSchema>(isRecord, "must be a JSON Schema, as an object").optional(),
  maxSteps: z.int().positive().optional(),
  maxCost: z.number().positive().optional(),
  timeout: z.number().positive().max(2_147_483).optional(),
});

export type Task = z.infer<typeof Fields>;

export interface Result {
  type: "result";
  id: Task["id"];
  ok: boolean;
  /** Absent if the task never got so far. */
  sessionId?: string;
  text: string;
  value?: Json;
  patch?: string;
  /** The commit that the patch applies to. */
  base?: string;
  usage?: ReturnType<typeof resultUsage>;
  error?: string;
  /** Of the task, to tell whether its line has changed since. */
  digest: string;
}

export type Ending = Omit<Result, "type" | "id" | "digest">;

/** What a worker is asked. */
export interface Order {
  task: Task;
  /** The id of its batch. */
  batch: string;
  /** The same for as long as the task is, and new when it is to run afresh. */
  key: string;
  worktree?: boolean;
  /** What an earlier try left. */
  earlier?: Pick<Result, "patch" | "base"> & { log?: StoredSession };
}

/** What a worker answers. */
export interface Report {
  ending: Ending;
  /** In this try. */
  spent?: Spent;
  /** The session's, then its subagents', from a worker that is another process. */
  logs?: StoredSession[];
}

/** Throws what is wrong with it, for people. */
export function parseTask(value: unknown): Task {
  const { data: task, error } = Fields.safeParse(value);
  if (error) throw new Error(error.issues.map(describeIssue).join(" "));
  if (!task.prompt === !task.code) throw new Error('A task has either a "prompt" or "code".');
  return task;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code !== "unrecognized_keys") return `"${issue.path.join(".")}": ${issue.message}.`;
  const keys = Object.keys(Fields.shape);
  const [key] = issue.keys;
  return `A task has no key "${oneLine(key, 60)}".${didYouMean(key, keys) || ` It may have ${keys.join(", ")}.`}`;
}

/** A hash, so that no order can name a session that was made in another way. */
export async function sessionIdOf(key: string): Promise<string> {
  return (await sha256(`task ${key}`)).slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function failure(error: string): Ending {
  return { ok: false, text: "", error };
}

export function nameOf({ id }: Pick<Task, "id">): string {
  return `task ${oneLine(String(id), 60)}`;
}
