/**
 * Reads a module and the files that it imports into plain data. That one step gives hot reload its list of files, lets
 * `zod` and `tenon` resolve wherever the module lies, and lets a confined plugin load with no right to read anything.
 */
import { init, parse } from "es-module-lexer";
import { messageOf, TenonError } from "tenon";
import { covers, denoAllows, flagFor } from "./grants.ts";
import type { Linked, Permissions } from "./mod.ts";
import { fileUrl, isAbsolute, pathOf, realPath, resolve, within } from "./paths.ts";

export interface LinkOptions {
  /** The grant of a confined module. Beyond it, only code in the module's own folder can be imported. */
  permissions?: Permissions;
  /** The text of a module that has no file, and so no folder. */
  code?: string;
  /** Hears of each path before it is read. */
  onFile?(path: string): void;
}

const CODE = /\.m?[jt]s$/;

export async function link(name: string, { permissions, code, onFile }: LinkOptions = {}): Promise<Linked> {
  await init();
  const entry = code === undefined ? realPath(name) : name;
  const readable = permissions?.read === true || permissions?.read?.map(realPath);
  const files: Linked["files"] = {};
  if (!CODE.test(entry)) throw invalid(`${name} is no module: name a .ts, .js, .mts or .mjs file.`);

  const read = (path: string, real: string): string => {
    for (const each of [path, real]) onFile?.(each);
    if (!denoAllows("read", real)) throw invalid(`Cannot read ${real} without ${flagFor("read", [real])}.`);
    try {
      return Deno.readTextFileSync(real);
    } catch (cause) {
      throw invalid(`Cannot read ${path}: ${messageOf(cause).split(":")[0]}.`);
    }
  };

  /** What stands in the text for one import. */
  const follow = (specifier: string, from: string): string | { file: string } => {
    if (specifier === "tenon" || /^(npm:)?zod(@[^/]+)?(\/v4)?$/.test(specifier)) {
      return { file: specifier === "tenon" ? "tenon" : "zod" };
    }
    if (!/^(\.|file:)/.test(specifier) && !isAbsolute(specifier)) {
      if (!permissions || /^(node|data):/.test(specifier)) return JSON.stringify(specifier);
      throw invalid(`${from} imports "${specifier}", but the only packages are zod and tenon; bundle it in.`);
    }
    const path = pathOf(new URL(specifier, fileUrl(from)));
    const real = realPath(path);
    const isOwn = code === undefined && CODE.test(real) && within(resolve(entry, ".."), real);
    if (permissions && !isOwn && !covers({ read: readable }, "read", real)) {
      throw invalid(`${from} may not import ${real}; add read: [${real}] to its permissions.`);
    }
    if (!Object.hasOwn(files, real)) add(real, read(path, real));
    return { file: real };
  };

  const add = (path: string, text: string): void => {
    const parts: Linked["files"][string] = files[path] = [];
    let at = 0;
    const replace = (start: number, end: number, part: typeof parts[number]) => {
      parts.push(text.slice(at, start), part);
      at = end;
    };
    for (const found of CODE.test(path) ? importsOf(text, path) : []) {
      if (found.type === "import-meta") replace(found.start, found.end, metaOf(path));
      else if (found.type !== "dynamic") {
        if (!found.typeOnly) replace(found.start - 1, found.end + 1, follow(found.specifier, path));
      } else if (found.specifier !== undefined && !found.glob) {
        try {
          replace(found.start, found.end, follow(found.specifier, path));
        } catch (error) {
          // The import may never run, so it fails only if it does.
          replace(found.start, found.end, `(() => { throw new Error(${JSON.stringify(messageOf(error))}); })()`);
        }
      }
    }
    parts.push(text.slice(at));
  };

  add(entry, code ?? read(name, entry));
  return { entry, files };
}

function importsOf(text: string, path: string): ReturnType<typeof parse>[0] {
  try {
    return parse(text)[0];
  } catch (error) {
    const line = text.slice(0, (error as { idx: number }).idx).split("\n").length;
    throw invalid(`${path}:${line}: syntax error; look for an unclosed bracket or quote.`);
  }
}

/** `import.meta` as the file would have had it. */
function metaOf(path: string): string {
  const fields = JSON.stringify({ url: fileUrl(path), filename: path, dirname: resolve(path, ".."), main: false });
  return `Object.assign(${fields}, { resolve(name) { return new URL(name, this.url).href; } })`;
}

function invalid(message: string): TenonError {
  return new TenonError("INVALID_CONFIG", message);
}
