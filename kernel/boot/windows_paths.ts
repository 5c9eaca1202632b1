/** Paths on Windows, as pure functions. Their results have `/` between names, as on other systems. */

const DRIVE = /^[a-z]:/i;
const SHARE = /^\/\/[^/]+\/[^/]+/;

/** A path with no drive or share stays on that of `base`, and `..` never leaves one. */
export function splitOnWindows(base: string, path: string): { root: string; names: string[] } {
  const [from, to] = [base, path].map(plain);
  const root = rootOf(to) ?? rootOf(from) ?? "";
  const rest = withoutRoot(to);
  const isRelative = !rest.startsWith("/") && !SHARE.test(to) && root === (rootOf(from) ?? "");
  return { root, names: (isRelative ? `${withoutRoot(from)}/${rest}` : rest).split("/") };
}

/** The form in which two paths to one file are equal. */
export function comparableOnWindows(path: string): string {
  return plain(path).toLowerCase();
}

/** Without the `\\?\` that lifts the limit on length. */
function plain(path: string): string {
  return path.replaceAll("\\", "/").replace(/^\/\/\?\/UNC\//i, "//").replace(/^\/\/\?\//, "");
}

function rootOf(path: string): string | undefined {
  return DRIVE.exec(path)?.[0].toUpperCase() ?? SHARE.exec(path)?.[0];
}

function withoutRoot(path: string): string {
  return path.slice(rootOf(path)?.length ?? 0);
}
