/** The packed form: a shell launcher followed by two archives, the Deno runtime and the bundle. */
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { DENO_FLAGS, DIST, run } from "./bundle.ts";

/** The launcher is padded to this size, so that the archives' offsets can be written into it. */
const LAUNCHER_BYTES = 8192;

export async function pack(folder: string, output: string): Promise<void> {
  const runtime = await runtimeArchive();
  const app = await run("tar", ["-czf", "-", "-C", folder, "."]);
  const hash = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex").slice(0, 16);
  const values: Record<string, string | number> = {
    RUNTIME: `deno-${hash(runtime)}`,
    RUNTIME_RANGE: `${LAUNCHER_BYTES + 1} ${runtime.length}`,
    APP: `app-${hash(app)}`,
    APP_RANGE: `${LAUNCHER_BYTES + 1 + runtime.length} ${app.length}`,
    APP_FILES: readdirSync(folder).length,
    DENO: basename(Deno.execPath()),
    FLAGS: DENO_FLAGS.join(" "),
  };
  const launcher = Deno.readTextFileSync(new URL("launcher.sh", import.meta.url)).replace(
    /@(\w+)@/g,
    (_, key) => `${values[key]}`,
  );
  // Staged and renamed, since the old file may be running.
  await Deno.writeFile(
    `${output}.new`,
    new Blob([launcher.padEnd(LAUNCHER_BYTES, "\n"), runtime, app] as BlobPart[]).stream(),
    { mode: 0o755 },
  );
  await Deno.rename(`${output}.new`, output);
}

/** Compressing Deno takes seconds, so it is done once for each version. */
async function runtimeArchive(): Promise<Uint8Array> {
  const file = `${DIST}/deno-${Deno.version.deno}.tar.gz`;
  if (!existsSync(file)) {
    await run("tar", ["-czhf", `${file}.new`, "-C", dirname(Deno.execPath()), basename(Deno.execPath())]);
    await Deno.rename(`${file}.new`, file);
  }
  return Deno.readFile(file);
}
