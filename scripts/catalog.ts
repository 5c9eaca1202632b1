/** Writes `plugins/index.ts` from the folders. With `--check`, fails if the file is out of date. */
import { globSync } from "node:fs";
import { relative, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname!, "..");
const INDEX = `${ROOT}/plugins/index.ts`;

/** The file of each built-in, by its name: its folder and its own name, without the group. */
export function builtIns(): Map<string, string> {
  const files = new Map<string, string>();
  for (const file of modules().filter((file) => !file.endsWith("/mod.ts"))) {
    const name = file.slice(0, -".ts".length).split("/").slice(-2).join("/");
    if (files.has(name)) throw new Error(`${file} and ${files.get(name)} would both be "${name}"; rename one.`);
    files.set(name, file);
  }
  return files;
}

function modules(): string[] {
  return globSync("{codemode,plugins/*/*}/[a-z]*.ts", { cwd: ROOT }).map((file) => file.replaceAll("\\", "/")).sort();
}

if (import.meta.main) {
  const specifier = (file: string) => JSON.stringify(relative("plugins", file).replace(/^(?!\.)/, "./"));
  const definitions = ["kernel/boot/mod.ts", ...modules().filter((file) => file.endsWith("/mod.ts"))];
  const text = [
    "// Written by `deno task reference`; add a file to a plugin's folder, not a line here.",
    "// Every definition, so that a plugin checked alone sees all services and events.",
    ...definitions.map((file) => `import type {} from ${specifier(file)};`),
    "",
    "/** The imports are literal, so that the bundler sees them all, and lazy, so that a run evaluates only what it mounts. */",
    "export const loaders = {",
    ...Array.from(builtIns(), ([name, file]) => `  "${name}": () => import(${specifier(file)}),`),
    "};\n",
  ].join("\n");
  if (!Deno.args.includes("--check")) await Deno.writeTextFile(INDEX, text);
  else if (await Deno.readTextFile(INDEX) !== text) {
    throw new Error(`${INDEX} is out of date; run deno task reference.`);
  }
}
