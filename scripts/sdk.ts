/**
 * What the author of a plugin needs of Tenon and zod, with no registry to ask: the types, and the modules themselves
 * for tests that import the plugin. Run, it prints the files as JSON.
 */
import { globSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { bundleScript } from "../lib/bundle/mod.ts";
import { ROOT, run } from "./bundle.ts";

const UNCHECKED = "// @ts-nocheck: declarations, checked when they were made\n";
const SPECIFIER = /(?<=\b(?:from |import |import\())"([^"]+)"/g;
/** The packages that Tenon's declarations name, and the folders of their own. */
const PACKAGES = { "zod": "zod", "@standard-schema/spec": "standard-schema" };

/** By path. An import map points `tenon` at `tenon.js`, and `zod` at `zod.js`. */
export async function sdkFiles(): Promise<Record<string, string>> {
  const module = (entry: string, types: string) =>
    `// @ts-self-types="./${types}"\n${bundleScript({ entry, file: "", format: "esm" })}`;
  return {
    ...await ownTypes(),
    ...Object.assign({}, ...Object.entries(PACKAGES).map(([name, folder]) => typesOf(name, folder))),
    "tenon.js": module("plugins/api.ts", "mod.ts"),
    "zod.js": module("kernel/boot/zod.ts", "zod/index.ts"),
  };
}

async function ownTypes(): Promise<Record<string, string>> {
  // Those that add no service or event, and E2B's, would only bring whole SDKs.
  const definitions = globSync("{kernel/boot,codemode,plugins/*/*}/mod.ts", { cwd: ROOT }).sort()
    .filter((file) => !file.includes("e2b") && readFileSync(`${ROOT}/${file}`, "utf8").includes("declare module"));
  const emitted = Deno.makeTempDirSync();
  const entries = ["plugins/api.ts", ...definitions];
  await run(Deno.execPath(), ["transpile", "-q", "--declaration", `--outdir=${emitted}`, ...entries]);

  const imports = definitions.map((file) => `import type {} from "./${file}";\n`).join("");
  const files: Record<string, string> = { "mod.ts": `${imports}export * from "./plugins/api.ts";\n` };
  for (const file of globSync("**/*.d.ts", { cwd: emitted }).sort()) {
    const top = `./${"../".repeat(file.split("/").length - 1)}`;
    const text = readFileSync(`${emitted}/${file}`, "utf8")
      .replace(/^\/\/\/ <amd-module.*\n/m, "")
      .replaceAll(`file://${ROOT}/`, top)
      .replace('"@standard-schema/spec"', `"${top}standard-schema/index.ts"`);
    // They import each other as `.ts`.
    files[file.replace(/\.d\.ts$/, ".ts")] = UNCHECKED + text;
  }
  rmSync(emitted, { recursive: true });
  return files;
}

/** The declarations that a package's entry leads to. */
function typesOf(name: string, folder: string): Record<string, string> {
  const entry = fileURLToPath(import.meta.resolve(name));
  const modules = new Set([entry]);
  const files: Record<string, string> = {};
  for (const path of modules) {
    const text = readFileSync(path.replace(/\.js$/, ".d.ts"), "utf8").replace(SPECIFIER, (whole, specifier) => {
      if (!specifier.startsWith(".")) return whole;
      modules.add(join(dirname(path), specifier));
      return whole.replace(/\.js"$/, '.ts"');
    });
    files[join(folder, relative(dirname(entry), path)).replace(/\.js$/, ".ts")] = UNCHECKED + text;
  }
  return files;
}

if (import.meta.main) console.log(JSON.stringify(await sdkFiles()));
