/**
 * The one bundle that both forms of the single file are made from. It is cut for a quick start: Deno pays for every
 * module that it loads, so what nearly every run needs is in two, and the rest is not looked at until it is imported.
 */
import { globSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { build, type CodeSplittingGroup, type OutputOptions, type Plugin } from "rolldown";
import { PACKAGES } from "../codemode/_modules.ts";
import { bundledName } from "../kernel/boot/entry.ts";
import { bundleScript } from "../lib/bundle/mod.ts";
import { SCRIPTS } from "../plugins/frontends/web/_bundle.ts";
import { BASE, gatherBase, hideDynamicImports, slimOpenAi } from "./quick_start.ts";

export const ROOT = resolve(import.meta.dirname!, "..");
export const DIST = `${ROOT}/dist`;
const V8_FLAGS = [
  "--no-lazy", // The code cache then holds every function compiled.
  "--min-semi-space-size=16", // A start ends before the first garbage collection.
  "--heap-growing-percent=30", // Keeps the memory of a long session down.
  "--wasm-num-compilation-tasks=1", // Optimising QuickJS leaves the other cores to a first program.
  "--expose-gc", // For plugins/models/llm/_buffer.ts.
];
export const DENO_FLAGS = ["--unstable-worker-options", `--v8-flags=${V8_FLAGS}`];
const PG_BOSS = "plugins/machines/queue/_pg_boss.ts";
const ZOD = "kernel/boot/zod.ts";

export async function bundle(folder: string): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  const modules = await installPackages();
  const bundleOne = (entry: string, plugins: Plugin[] = [], output: OutputOptions = {}) =>
    build({
      cwd: ROOT,
      input: entry,
      // The browser builds of packages leave out `node:*`, which is slow to load.
      platform: entry === PG_BOSS ? "node" : "browser",
      external: /^node:/,
      makeAbsoluteExternalsRelative: false,
      resolve: { alias: { tenon: `${ROOT}/kernel/mod.ts` }, modules: ["node_modules", modules] },
      plugins: [keepZodApart, embedWasm, ...plugins],
      preserveEntrySignatures: "allow-extension",
      onLog: (_level, log) => log.code === "UNRESOLVED_IMPORT" ? fail(log.message) : undefined,
      output: { dir: folder, entryFileNames: bundledName(entry), minify: true, comments: false, ...output },
    });
  const [program, ...started] = entries();
  const groups: CodeSplittingGroup[] = [
    // `import.meta.main` is true only in the entry's own file.
    { name: "boot", tags: ["$initial"], test: (id) => id !== `${ROOT}/${program}`, priority: 2 },
    { name: "base", test: (id) => id === BASE, priority: 1 },
    { name: "adapter", test: /models[\\/]llm[\\/]_(adapter|listing)/ },
  ];
  await Promise.all([
    bundleOne(program, [gatherBase(ROOT), slimOpenAi(), hideDynamicImports], { codeSplitting: { groups } }),
    ...started.map((entry) => bundleOne(entry)),
  ]);
  for (const script of [...SCRIPTS.values(), ...PACKAGES.values()]) {
    await Deno.writeTextFile(`${folder}/${script.file}`, bundleScript(script));
  }
}

/** The program, and each module that it starts rather than imports. */
export function entries(): string[] {
  const started = globSync("{kernel,plugins,codemode}/**/*.ts", { cwd: ROOT })
    .flatMap((file) => [...Deno.readTextFileSync(`${ROOT}/${file}`).matchAll(/entryUrl\("(.+?)"\)/g)]);
  return ["mod.ts", ZOD, ...new Set(started.map(([, path]) => path))];
}

/** Runs a program in the project's root and returns its stdout. A failure is thrown, with its stderr. */
export async function run(command: string, args: string[], options: Deno.CommandOptions = {}): Promise<Uint8Array> {
  const { success, stdout, stderr } = await new Deno.Command(command, {
    args,
    cwd: ROOT,
    env: { NO_COLOR: "1" },
    ...options,
  }).output();
  return success ? stdout : fail(new TextDecoder().decode(stderr));
}

/** The bundler finds packages as Node does, so the locked ones are linked into a `node_modules` out of the way. */
async function installPackages(): Promise<string> {
  const cwd = `${DIST}/packages`;
  await Deno.mkdir(cwd, { recursive: true });
  for (const file of ["deno.json", "deno.lock"]) await Deno.copyFile(`${ROOT}/${file}`, `${cwd}/${file}`);
  await run(Deno.execPath(), ["install", "--quiet", "--frozen", "--node-modules-dir=auto"], { cwd });
  return `${cwd}/node_modules`;
}

/** Plugins get all of zod from an entry of its own, so that Tenon's copy holds only what Tenon uses. */
const keepZodApart: Plugin = {
  name: "keep-zod-apart",
  resolveId: { filter: { id: /^\.\/zod\.ts$/ }, handler: () => ({ id: `./${bundledName(ZOD)}`, external: true }) },
};

const embedWasm: Plugin = {
  name: "embed-wasm",
  load: {
    filter: { id: /\.wasm$/ },
    handler: (id) => ({
      code: `export default Uint8Array.fromBase64("${readFileSync(id, "base64")}")`,
      moduleType: "js",
    }),
  },
};

function fail(message: string): never {
  throw new Error(message);
}
