/** What the user has trusted, in one file in Tenon's home, where no agent can write. */
import { describeIssues, TenonError } from "tenon";
import * as z from "zod";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import type { Fingerprint, Review } from "./mod.ts";

const VERSION = 1;
const Entry = z.strictObject({
  files: z.record(z.string(), z.record(z.string(), z.string())),
  /** The digest of a review that the user does not want to be asked about. */
  declined: z.string().optional(),
});
const TrustFile = z.strictObject({
  version: z.literal(VERSION, `this Tenon reads only version ${VERSION}`),
  projects: z.record(z.string(), Entry),
});

export type Entry = z.infer<typeof Entry>;

export async function entryOf(home: string, project: string): Promise<Entry> {
  return (await read(home))[project] ?? { files: {} };
}

/** A file that only a subfolder has stays as it was. */
export function saveTrust(home: string, review: Review): Promise<void> {
  return update(home, review.project, ({ files }) => ({ files: { ...files, ...fingerprintsOf(review) } }));
}

export function saveDecline(home: string, { project, digest }: Review): Promise<void> {
  return update(home, project, ({ files }) => ({ files, declined: digest }));
}

/** Resolves to whether anything was trusted. */
export async function forget(home: string, project: string): Promise<boolean> {
  const { files } = await entryOf(home, project);
  await update(home, project, () => undefined);
  return Object.keys(files).length > 0;
}

export function fingerprintsOf({ files }: Review): Record<string, Fingerprint> {
  return Object.fromEntries(files.filter(({ problem }) => !problem).map((file) => [file.name, file.fingerprint]));
}

async function update(home: string, project: string, change: (entry: Entry) => Entry | undefined): Promise<void> {
  await Deno.mkdir(home, { recursive: true, mode: 0o700 });
  using _lock = await lockFile(`${home}/trust.json.lock`);
  const earlier = await read(home);
  const projects = { ...earlier, [project]: change(earlier[project] ?? { files: {} }) };
  await replaceFile(`${home}/trust.json`, `${JSON.stringify({ version: VERSION, projects }, null, 2)}\n`);
}

async function read(home: string): Promise<Record<string, Entry>> {
  const file = `${home}/trust.json`;
  if (!unlessMissing(() => Deno.statSync(file))) return {};
  const { data, error } = TrustFile.safeParse(await readSettings(file));
  if (data) return data.projects;
  throw new TenonError("INVALID_CONFIG", `${file}: ${describeIssues(error.issues)}. Mend the file, or delete it.`);
}
