/** Evaluates a linked module, in the host or in a confined process alike. Each file becomes a `blob:` module. */
import { messageOf, type Plugin, TenonError } from "tenon";
import type { Linked, Product } from "./mod.ts";

/** By path and text, so that an unchanged file is evaluated once and an edited one anew. */
const urls = new Map<string, string>();
/** An import that closes a cycle is written before its target has a URL, so it goes through an alias. */
const aliases = new Map<string, string>();

/** `api` loads what the module gets as `tenon`. */
export async function importLinked({ entry, files }: Linked, api: Product["api"]): Promise<Plugin> {
  const made = new Map<string, string | undefined>();
  const cyclic = new Map<string, string>();

  const urlOf = async (path: string): Promise<string> => {
    if (path === "tenon") return blobOf(path, reexport(path, await api()));
    if (path === "zod") return blobOf(path, reexport(path, await import("./zod.ts")));
    if (made.has(path)) {
      if (!made.get(path) && !cyclic.has(path)) cyclic.set(path, `tenon-cycle:${crypto.randomUUID()}`);
      return made.get(path) ?? cyclic.get(path)!;
    }
    made.set(path, undefined);
    let text = "";
    for (const part of files[path]) text += typeof part === "string" ? part : `"${await urlOf(part.file)}"`;
    return made.set(path, blobOf(path, text)).get(path)!;
  };

  const url = await urlOf(entry);
  for (const [path, alias] of cyclic) await addAlias(alias, made.get(path)!);
  const module = await import(url).catch((cause) => {
    const message = messageOf(cause).replace(/blob:[\w/-]+/g, (blob) => pathOfBlob(blob) ?? blob);
    throw new TenonError("INVALID_CONFIG", `Cannot load ${entry}: ${message}`, { cause });
  });
  if (module.default && (module.apply || module.inject)) {
    throw new Error(`${entry} has both a default export and named plugin exports; keep one of the two.`);
  }
  const plugin = module.default ?? module;
  if (typeof plugin.apply !== "function" || typeof plugin === "function") {
    throw new Error(`${entry} is no plugin: it must export a function apply(ctx, config).`);
  }
  return plugin;
}

function blobOf(path: string, text: string): string {
  const key = `${path}\0${text}`;
  const type = path.endsWith(".json") ? "json" : /\.m?ts$/.test(path) ? "typescript" : "javascript";
  if (!urls.has(key)) urls.set(key, URL.createObjectURL(new Blob([text], { type: `application/${type}` })));
  return urls.get(key)!;
}

function pathOfBlob(blob: string): string | undefined {
  return urls.entries().find(([, url]) => url === blob)?.[0].split("\0")[0];
}

/** The text of a module with the same exports as a package that is bundled into Tenon, where it has no URL. */
function reexport(name: string, exports: object): string {
  Reflect.set(globalThis, Symbol.for(`tenon:${name}`), Object.values(exports));
  const names = Object.keys(exports);
  return `const [${names.map((_, index) => `_${index}`)}] = globalThis[Symbol.for("tenon:${name}")];` +
    `export {${names.map((each, index) => `_${index} as ${each}`)}};`;
}

async function addAlias(alias: string, url: string): Promise<void> {
  if (aliases.set(alias, url).size > 1) return;
  (await import("node:module")).registerHooks({
    resolve: (specifier, context, next) =>
      aliases.has(specifier) ? { url: aliases.get(specifier)!, shortCircuit: true } : next(specifier, context),
  });
}
