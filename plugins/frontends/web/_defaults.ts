/** What new sessions of the web app start with, as saved in `web.json`. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import { parseModel } from "../../core/llm/mod.ts";
import { need } from "./_api.ts";

export const Defaults = z.object({ model: z.string(), effort: z.string(), preset: z.string() }).partial();
export type Defaults = z.infer<typeof Defaults>;

type Ctx = Context<["app"]>;

const KEYS = ["model", "effort", "preset"] as const;
/** What each app has last warned of, since the file is read for every page. */
const warned = new WeakMap<Ctx, string[]>();

/** What was saved and can be used, less whatever a flag of this launch has set. */
export async function readDefaults(ctx: Ctx): Promise<Defaults> {
  const { saved: { model, effort, preset }, problems, flagged } = await describeDefaults(ctx);
  for (const problem of problems) if (!warned.get(ctx)?.includes(problem)) ctx.warn(problem);
  warned.set(ctx, problems);
  const defaults: Defaults = {};
  if (preset && !flagged.includes("preset")) defaults.preset = preset;
  if (flagged.includes("model")) return defaults;
  if (model) defaults.model = model;
  // An effort is for one model, so a saved model also puts aside the effort of a patch.
  if ((model || effort) && !flagged.includes("effort")) defaults.effort = effort;
  return defaults;
}

/** `flagged` are the keys that a flag of this launch comes before. */
export async function describeDefaults(ctx: Ctx): Promise<{ saved: Defaults; problems: string[]; flagged: string[] }> {
  const problems: string[] = [];
  const stored = await read(ctx).catch((error): Record<string, unknown> => {
    problems.push(
      `The saved defaults are not used. ${messageOf(error)} Mend the file, or choose them again in Settings.`,
    );
    return {};
  });
  const saved: Defaults = {};
  for (const key of KEYS.filter((key) => stored[key])) {
    if (typeof stored[key] === "string") saved[key] = stored[key].trim();
    else problems.push(`The default ${key} is not used, as it is not text in ${fileOf(ctx)}.`);
  }
  if (saved.model) saved.model = fullName(parseModel(saved.model));
  for (const key of KEYS) {
    const problem = await problemWith(ctx, key, saved);
    if (problem) problems.push(`${problem} Choose another default ${key} in Settings.`);
    // Without its model, a prompt would go to a provider that nobody chose.
    if (problem && key !== "model") delete saved[key];
  }
  const origins = ctx.app.rows().flatMap((row) => row.origins);
  return { saved, problems, flagged: KEYS.filter((key) => origins.includes(`--${key}`)) };
}

/** Changes only the keys that are given. The empty string removes one. */
export async function saveDefaults(ctx: Ctx, changes: Defaults): Promise<void> {
  const file = fileOf(ctx);
  await Deno.mkdir(ctx.app.home, { recursive: true, mode: 0o700 });
  using _lock = await lockFile(`${file}.lock`);
  const stored = await read(ctx).catch(() => undefined);
  const next = { ...stored, ...changes.model !== undefined && { effort: "" }, ...changes };
  for (const key of KEYS.filter((key) => changes[key])) {
    const problem = await problemWith(ctx, key, next);
    if (problem) throw new TenonError("USAGE", problem);
  }
  if (!stored) await Deno.rename(file, `${file}.damaged`);
  await replaceFile(file, `${JSON.stringify(next, (_, value) => value === "" ? undefined : value, 2)}\n`);
}

async function problemWith(ctx: Ctx, key: keyof Defaults, defaults: Defaults): Promise<string | undefined> {
  const value = defaults[key];
  if (!value) return undefined;
  if (key === "preset") {
    const presets = await ctx.get("agentPresets")?.list() ?? [];
    return presets.some(({ id }) => id === value) ? undefined : `There is no preset "${value}".`;
  }
  const llm = need(ctx, "llm");
  const chosen = defaults.model ? parseModel(String(defaults.model)) : need(ctx, "agents").defaultConfig();
  if (key === "model") {
    return llm.providers().includes(chosen.provider) ? undefined : `There is no provider for the model ${value}.`;
  }
  const { efforts } = llm.resolveModel(chosen.provider, chosen.model);
  return efforts?.includes(value) === false ? `${fullName(chosen)} has no effort "${value}".` : undefined;
}

function fullName({ provider, model }: { provider: string; model: string }): string {
  return `${provider}/${model}`;
}

function fileOf(ctx: Ctx): string {
  return `${ctx.app.home}/web.json`;
}

async function read(ctx: Ctx): Promise<Record<string, unknown>> {
  return unlessMissing(() => Deno.statSync(fileOf(ctx)))?.size ? await readSettings(fileOf(ctx)) : {};
}
