/**
 * The one bundle that both forms of the single file are made from. It is cut for a quick start: Deno pays for every
 * module that it loads, so what nearly every run needs is in two, and the rest is not looked at until it is imported.
 */
import { globSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { build, type CodeSplittingGroup, type OutputOptions, type Plugin } from "rolldown";
import { product } from "../bundles/product.ts";
import { compose, flatten } from "../kernel/boot/compose.ts";
import { bundledName } from "../kernel/boot/entry.ts";
import { bundlePage } from "../plugins/frontends/web/_bundle.ts";
import { builtIns } from "./catalog.ts";

export const ROOT = resolve(import.meta.dirname!, "..");
export const DIST = `${ROOT}/dist`;
const V8_FLAGS = [
  "--no-lazy", // The code cache then holds every function compiled.
  "--min-semi-space-size=16", // A start ends before the first garbage collection.
  "--heap-growing-percent=30", // Keeps the memory of a long session down.
  "--expose-gc", // For plugins/models/llm/_buffer.ts.
];
export const DENO_FLAGS = ["--unstable-worker-options", `--v8-flags=${V8_FLAGS}`];
const ZOD = "kernel/boot/zod.ts";
const [BASE, LOAD_BASE] = ["tenon:base", "tenon:load-base"];

export async function bundle(folder: string): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  const modules = await installPackages();
  const bundleOne = (entry: string, plugins: Plugin[] = [], output: OutputOptions = {}) =>
    build({
      cwd: ROOT,
      input: entry,
      // The browser builds of packages leave out `node:*`, which is slow to load.
      platform: "browser",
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
    { name: "adapter", test: /models[\\/]llm[\\/]_adapter/ },
  ];
  await Promise.all([
    bundleOne(program, [gatherBase(), slimOpenAi, hideDynamicImports], { codeSplitting: { groups } }),
    ...started.map((entry) => bundleOne(entry)),
  ]);
  await Deno.writeTextFile(`${folder}/page.txt`, await bundlePage());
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

/** Makes the catalog load the plugins of a plain task from one module. */
function gatherBase(): Plugin {
  const layers = product.profiles.headless.map((source) => ({ source, operations: product.bundles[source] }));
  const files = builtIns();
  const paths = flatten(compose(layers, fail)).flatMap(({ name }) => name ? resolve(ROOT, files.get(name)!) : []);
  // Plain objects, since the bundler's stand-ins for module namespaces are slow to make.
  const gather = (path: string, n: number) =>
    `import * as m${n} from ${JSON.stringify(path)};` +
    `export const $${n} = { name: m${n}.name, inject: m${n}.inject, Config: m${n}.Config, apply: m${n}.apply };`;
  const sources: Record<string, string> = {
    [BASE]: paths.map(gather).join(""),
    [LOAD_BASE]: `let base; export default (key) => (base ??= import("${BASE}")).then((all) => all[key]);`,
  };
  return {
    name: "gather-base",
    resolveId: { filter: { id: /^tenon:/ }, handler: (id) => id },
    load: { filter: { id: /^tenon:/ }, handler: (id) => sources[id] },
    transform: {
      filter: { id: /plugins[\\/]index\.ts$/ },
      handler: (code, id) =>
        `import loadBase from "${LOAD_BASE}";` + code.replace(/import\("(.+?)"\)/g, (call, path) => {
          const index = paths.indexOf(resolve(id, "..", path));
          return index < 0 ? call : `loadBase("$${index}")`;
        }),
    },
  };
}

/** Plugins get all of zod from an entry of its own, so that Tenon's copy holds only what Tenon uses. */
const keepZodApart: Plugin = {
  name: "keep-zod-apart",
  resolveId: { filter: { id: /^\.\/zod\.ts$/ }, handler: () => ({ id: `./${bundledName(ZOD)}`, external: true }) },
};

const RESOURCE = /^ *this\.\w+ = new API\.\w+\(this\);|^OpenAI\.(\w+) = \1;/gm;

/**
 * Tenon uses the `openai` client's `post` and its errors. The client also constructs a hundred resource classes, which
 * no bundler can prove unused, and probes `process`, which Deno is slow to set up. Without either it works the same.
 */
const slimOpenAi: Plugin = {
  name: "slim-openai",
  transform: {
    filter: { id: /node_modules[\\/]openai[\\/]/ },
    handler: (code, id) => ({
      code: `const process = undefined;${code.replace(RESOURCE, "")}`,
      moduleSideEffects: /[\\/]resources[\\/]/.test(id) ? false : undefined,
    }),
  },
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

/** Before it runs anything, Deno reads every module that an `import()` of a literal could lead to. */
const hideDynamicImports: Plugin = {
  name: "hide-dynamic-imports",
  generateBundle(_options, files) {
    for (const file of Object.values(files)) {
      if (file.type !== "chunk") continue;
      file.code = file.code.replace(/\bimport\([`"]((?:\.\/|node:)[\w./-]+)[`"]\)/g, 'import(String("$1"))');
    }
  },
};

function fail(message: string): never {
  throw new Error(message);
}
