/** Compares a project's files with those that were trusted. */
import { type Context, messageOf, TenonError } from "tenon";
import { readUpTo, realPath, within } from "../../../kernel/boot/mod.ts";
import { canonicalJson, sha256 } from "../../../lib/text/mod.ts";
import type { Location } from "../../policy/sandbox/mod.ts";
import { contentsOf } from "./_contents.ts";
import { type Holding, isFilled, nameIn, type Source, sourcesIn } from "./_sources.ts";
import { entryOf } from "./_store.ts";
import type { Fingerprint, ProjectFile, Review } from "./mod.ts";

const MAX_BYTES = 256 * 2 ** 20;

/** What `--trust` found when the run began: fingerprints by project, then by file. */
export type Pins = Record<string, Record<string, Fingerprint>>;

export interface ReviewedFile extends ProjectFile {
  /** With only what it turned out to hold. */
  source: Source;
  servers: string[];
}

export interface FullReview extends Review {
  files: ReviewedFile[];
}

export async function review(location: Location, home: string, pins: Pins = {}, only?: Holding): Promise<FullReview> {
  const { project } = location;
  const { files: saved, declined } = await entryOf(home, project);
  const sources = sourcesIn(location, home).filter(({ holds }) => !only || holds.includes(only));
  const examined = await Promise.all(sources.map((source) => {
    const known = [saved[source.name], pins[project]?.[source.name]].filter(Boolean);
    return examine(location, source, known);
  }));
  const files = examined.filter((file) => file !== undefined);
  const digest = await sha256(canonicalJson(files.map(({ fingerprint, details }) => [fingerprint, details])));
  const isUndecided = declined !== digest && files.some(({ status, problem }) => status !== "trusted" && !problem);
  return { project, files, digest, isUndecided };
}

/** An answer counts only for what the person was shown. */
export async function reviewAgain(location: Location, home: string, digest: string): Promise<FullReview> {
  const now = await review(location, home);
  if (now.digest === digest) return now;
  throw new TenonError("CHANGED", "The project's files changed while you were reading them. Look at them again.");
}

export async function isUnchanged(location: Location, { fingerprint }: ProjectFile): Promise<boolean> {
  const now = await fingerprintOf(location, Object.keys(fingerprint).map((name) => `${location.top}/${name}`));
  return canonicalJson(now) === canonicalJson(fingerprint);
}

async function examine(location: Location, source: Source, known: Fingerprint[]): Promise<ReviewedFile | undefined> {
  const { name, path } = source;
  const status = known.length ? "changed" : "new";
  try {
    const contents = await contentsOf(source);
    if (contents.length === 0) return undefined;
    const fingerprint = await fingerprintOf(location, [path, ...contents.flatMap(({ paths }) => paths)]);
    return {
      name,
      status: known.some((other) => canonicalJson(other) === canonicalJson(fingerprint)) ? "trusted" : status,
      summary: contents.map(({ summary }) => summary).join(", "),
      details: contents.flatMap(({ details }) => details),
      fingerprint,
      source: { ...source, holds: contents.map(({ holding }) => holding) },
      servers: contents.flatMap(({ names }) => names ?? []),
    };
  } catch (error) {
    return {
      name,
      status,
      summary: "it has a mistake",
      details: [],
      fingerprint: {},
      source,
      servers: [],
      problem: messageOf(error),
    };
  }
}

/** A script that is missing counts too, since it could be made. What lies outside the project is the user's own. */
async function fingerprintOf(location: Location, paths: readonly string[]): Promise<Fingerprint> {
  const fingerprint: Fingerprint = {};
  for (const path of new Set(paths.filter((path) => within(location.top, path)))) {
    const bytes = isFilled(path) ? readUpTo(path, MAX_BYTES) : new Uint8Array();
    if (!bytes) throw new TenonError("INVALID_CONFIG", `${path} is over 256 MiB; keep it outside the project.`);
    fingerprint[nameIn(location, path)] = await sha256(bytes);
  }
  return fingerprint;
}

/** Without the files that the user's own flags or patches load in any case, as `--mcp-config .mcp.json` does. */
export function beyondOwn(ctx: Context<[]>, found: FullReview): FullReview {
  const own = ctx.get("mcp")?.status().map(({ name }) => name) ?? [];
  const hasOwnHooks = (path: string) => ctx.get("hooks")?.files().some((file) => realPath(file) === realPath(path));
  const isLoaded = ({ source: { path, holds }, servers, problem }: ReviewedFile) =>
    !problem && holds.every((holding) => {
      if (holding === "patch") return ctx.get("app")!.configPaths().includes(path);
      return holding === "servers" ? servers.every((name) => own.includes(name)) : hasOwnHooks(path);
    });
  return { ...found, files: found.files.filter((file) => !isLoaded(file)) };
}
