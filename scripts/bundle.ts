/** The one bundle that both forms of the single file are made from. */
import { globSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { bundlePage } from "../plugins/web/_bundle.ts";

export const ROOT = resolve(import.meta.dirname!, "..");
export const DIST = `${ROOT}/dist`;
export const UNSTABLE = ["--unstable-worker-options"];

const DECODER = /\(\(\)=>\{for\(var [\w$]+=new Uint8Array\(128\).{0,400}?return [\w$]+\}\}\)\(\)/;

/** Minified and split, so that a run parses only what it uses. */
export async function bundle(folder: string): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  // The browser builds of packages leave out `node:*`, which is slow to load.
  const options = ["bundle", "--quiet", "--minify", "--platform=browser", "--external=node:*"];
  const program = ["--code-splitting", "--external=./zod.ts", `--outdir=${folder}`, ...entries()];
  await run(Deno.execPath(), [...options, ...program]);
  await run(Deno.execPath(), [...options, `--output=${folder}/zod.js`, "kernel/boot/zod.ts"]);
  for (const file of globSync(`${folder}/**/*.js`)) {
    const text = Deno.readTextFileSync(file)
      .replace(/import\("[\w./]*\/zod\.ts"\)/, 'import("./zod.js")')
      // The bundler decodes embedded bytes, such as QuickJS, with a loop that is far slower than the built-in.
      .replace(DECODER, "Uint8Array.fromBase64");
    Deno.writeTextFileSync(file, text);
  }
  Deno.writeTextFileSync(`${folder}/page.txt`, await bundlePage());
}

/** The program, and each module that it starts rather than imports. */
export function entries(): string[] {
  const started = globSync("{kernel,plugins,codemode}/**/*.ts", { cwd: ROOT })
    .flatMap((file) => [...Deno.readTextFileSync(`${ROOT}/${file}`).matchAll(/entryUrl\("(.+?)"\)/g)]);
  return ["mod.ts", ...new Set(started.map(([, path]) => path))];
}

/** Runs a program in the project's root and returns its stdout. A failure is thrown, with its stderr. */
export async function run(command: string, args: string[], options: Deno.CommandOptions = {}): Promise<Uint8Array> {
  const { success, stdout, stderr } = await new Deno.Command(command, {
    args,
    cwd: ROOT,
    env: { NO_COLOR: "1" },
    ...options,
  }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return stdout;
}
