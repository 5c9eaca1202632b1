/** The little of `node:path` that a boot needs, which would otherwise pay 5 ms to load it. */
import { comparableOnWindows, splitOnWindows } from "./windows_paths.ts";

const IS_WINDOWS = Deno.build.os === "windows";

export function isAbsolute(path: string): boolean {
  return /^([A-Za-z]:)?[\\/]/.test(path);
}

/** `path` as seen from the folder `base`, with no `.` or `..` left. */
export function resolve(base: string, path: string): string {
  const { root, names } = (IS_WINDOWS ? splitOnWindows : split)(base, path);
  const kept: string[] = [];
  for (const name of names) {
    if (name === "..") kept.pop();
    else if (name && name !== ".") kept.push(name);
  }
  return `${root}/${kept.join("/")}`;
}

function split(base: string, path: string): { root: string; names: string[] } {
  const [root, ...names] = (isAbsolute(path) ? path : `${base}/${path}`).split("/");
  return { root, names };
}

/** Whether `path` is `folder` or lies under it. Neither may hold `.` or `..`, as no real or resolved path does. */
export function within(folder: string, path: string): boolean {
  if (IS_WINDOWS) [path, folder] = [path, folder].map(comparableOnWindows);
  if (path.length === folder.length) return path === folder;
  return (path[folder.length] === "/" || folder.endsWith("/")) && path.startsWith(folder);
}

/** Where `path` leads on this machine. The part of it that does not exist, or may not be read, stays as written. */
export function realPath(path: string): string {
  try {
    if (Deno.permissions.querySync({ name: "read", path }).state !== "granted") return path;
    return resolve("/", Deno.realPathSync(path));
  } catch {
    const parent = resolve(path, "..");
    return parent === path ? path : resolve(realPath(parent), `./${path.slice(parent.length)}`);
  }
}

/** The server of a share is the URL's host. */
export function fileUrl(path: string): URL {
  const encoded = resolve("/", path).replace(/[%#?\\\s]/g, encodeURIComponent);
  return new URL(`file:${encoded.startsWith("//") ? encoded : encoded.replace(/^\/?/, "///")}`);
}

export function pathOf(url: string | URL): string {
  const { host, pathname } = new URL(url);
  const path = decodeURIComponent(pathname).replace(/^\/(?=[A-Za-z]:)/, "");
  return resolve("/", host && IS_WINDOWS ? `//${host}${path}` : path);
}

/** One word for sh, zsh or fish, quoted only if it has to be. */
export function quote(word: string): string {
  return /^[\w\p{L}@%+=:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
