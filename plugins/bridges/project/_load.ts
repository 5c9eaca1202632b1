/** Puts a project's settings in force, in the scope of one session or of the whole process. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Location } from "../../policy/sandbox/mod.ts";
import { permissionsIn, protect } from "../settings/mod.ts";
import type { ReviewedFile } from "./_review.ts";
import { type Holding, hooksFolder, type Source } from "./_sources.ts";

export interface RulesFile {
  path: string;
  folder?: string;
  /** The user named it, so its `allow` rules count too. */
  isOwn?: boolean;
}

/** A file that cannot be read stops the session, since it may hold a `deny` rule. */
export async function loadLimits(ctx: Context<[]>, files: readonly RulesFile[]): Promise<void> {
  for (const { path, folder, isOwn } of files) {
    const all = await permissionsIn(path);
    const rules = { ...all, origin: path, allow: isOwn ? all?.allow : [], folder: placed(ctx, folder) };
    if ([rules.deny, rules.ask, rules.allow, rules.passedOver].every((list) => !list?.length)) continue;
    if (!ctx.get("approval")) ctx.warn(`The rules of ${path} are not in force without the row approval.`);
    protect(ctx, [path], () => []);
    await ctx.inject(["approval"], async ({ approval }) => void await approval.addRules(rules));
  }
}

export async function loadTrusted(
  ctx: Context<["app"]>,
  location: Location,
  files: readonly ReviewedFile[],
  agent?: Agent,
): Promise<void> {
  const { isUnchanged } = await import("./_review.ts");
  /** A service that is reloaded reads its files again, so they are checked again. */
  async function holding(what: Holding): Promise<Source[]> {
    const sources: Source[] = [];
    for (const file of files.filter(({ source }) => source.holds.includes(what))) {
      if (await isUnchanged(location, file)) sources.push(file.source);
      else ctx.warn(`${file.source.path} has changed since you trusted it, so it was passed over; see /trust.`);
    }
    return sources;
  }

  const covered = files.flatMap(({ fingerprint }) => Object.keys(fingerprint));
  // A new script there could be imported by a hook, and would take the hooks out of use at the next start.
  const folders = files.filter(({ source }) => source.holds.includes("hooks")).map(({ source }) => hooksFolder(source));
  protect(ctx, [...covered.map((name) => `${location.top}/${name}`), ...folders], () => []);
  await ctx.inject(["approval"], async ({ approval }) => {
    for (const { path, folder } of await holding("allow")) {
      const { allow } = await permissionsIn(path) ?? {};
      await approval.addRules({ origin: path, allow, folder: placed(ctx, folder), isForeign: true });
    }
  });
  await ctx.inject(["hooks"], async ({ hooks }) => {
    for (const { path, folder } of await holding("hooks")) await hooks.load(path, { folder });
  });
  // The host of `tenon mcp` starts the project's servers itself, and Tenon may be one of them.
  if (agent && ctx.app.profile === "mcp") return;
  await ctx.inject(["mcp"], async ({ mcp }) => {
    // The first of a name stands, so the nearest folder goes first.
    const folders = Map.groupBy(await holding("servers"), ({ folder }) => folder);
    for (const [folder, sources] of [...folders].reverse()) {
      await mcp.load(sources.map(({ path }) => path), { agent, folder });
    }
  });
}

/** A folder here means nothing on another machine. */
function placed(ctx: Context<[]>, folder?: string): string | undefined {
  return ctx.get("fs")?.remote ? undefined : folder;
}
