/** From a mode to paths, and from paths to a verdict on one file. */
import { type App, type Grants, realPath } from "../../../kernel/boot/mod.ts";
import { type Bounds, type Policy, type SandboxMode, within } from "./mod.ts";

/** Browsers keep every site's cookies here, and the key to Tenon's web app, with which a command could approve itself. */
const BROWSERS = Deno.build.os === "darwin"
  ? ["Google/Chrome", "Chromium", "Firefox", "BraveSoftware", "Microsoft Edge", "Arc"]
    .map((name) => `Library/Application Support/${name}`)
    .concat("Library/Safari", "Library/Cookies", "Library/Containers/com.apple.Safari")
  : ["mozilla", "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera"]
    .map((name) => `.config/${name}`)
    .concat(".mozilla", "snap/firefox", "snap/chromium", ".var/app");

/** Where credentials are usually kept, under the user's folder. */
export const HIDDEN = [
  ".tenon",
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".git-credentials",
  ".password-store",
  ".cargo/credentials.toml",
  ".cargo/credentials",
  ".config/gcloud",
  ".config/gh",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".local/share/keyrings",
  "Library/Keychains",
  ...BROWSERS,
].map((path) => `~/${path}`);

/** The folder in Tenon's home with each project's package caches. */
export const CACHES = "caches";

/** What makes git run a program, in any repository. Commands are held to it in the workspace's own. */
const GIT_CONTROL = /\/\.git(\/(modules\/.+\/|worktrees\/[^/]+\/)?(hooks(\/.*)?|config|config\.worktree|commondir))?$/i;

export interface Sources {
  mode: SandboxMode;
  network: boolean;
  /** The workspace and the other folders that `workspace-write` opens, real. */
  roots: readonly string[];
  /** What this call was granted besides. */
  opened: readonly string[];
  temp?: string;
  hidden: readonly string[];
  protected: readonly string[];
  exposed: readonly string[];
  grants: App["grants"];
}

/** Under `--allow-*` even `danger-full-access` has bounds. */
export function boundsOf({ mode, network, roots, opened, temp, grants, ...paths }: Sources): Bounds {
  const isFull = mode === "danger-full-access";
  const open = isFull ? ["/"] : mode === "workspace-write" ? roots : [];
  const writable = [...granted([...open, ...opened], grants?.write), ...temp ? [temp] : []];
  return {
    network: network && (!grants || grants.net === true),
    readable: listed(grants?.read),
    writable,
    granted: opened,
    // Both spellings: the file must not be written, and a link that leads to it must not be replaced.
    protected: isFull ? [] : [...new Set(paths.protected.flatMap((path) => [path, realPath(path)]))],
    hidden: isFull ? [] : paths.hidden,
    exposed: [...paths.exposed, ...granted(roots, grants?.read)],
  };
}

/** The policy's bounds, less the paths that its bans cover now. */
export async function withBans({ agent, bans, bounds }: Policy): Promise<Bounds> {
  const banned = { read: [] as string[], write: [] as string[] };
  for (const ban of bans) banned[ban.access].push(...await ban.paths(agent));
  const isOpen = (path: string) => !banned.read.some((hidden) => within(hidden, path));
  return {
    ...bounds!,
    writable: bounds!.writable.filter(isOpen),
    exposed: bounds!.exposed.filter(isOpen),
    protected: [...bounds!.protected, ...banned.write],
    hidden: [...bounds!.hidden, ...banned.read],
  };
}

function listed(grant: Grants["read"] = true): readonly string[] | undefined {
  return grant === true ? undefined : grant;
}

function granted(roots: readonly string[], grant: Grants["read"] = true): readonly string[] {
  if (grant === true) return roots;
  return roots.flatMap((root) => grant.flatMap((path) => within(path, root) ? root : within(root, path) ? path : []));
}

export type Verdict = "hidden" | "protected" | "outside";

/** What stands between a tool and the real path `path`, grants aside. */
export function verdictOn(bounds: Bounds, access: "read" | "write", path: string): Verdict | undefined {
  const holds = (root: string) => within(root, path);
  for (const hidden of bounds.hidden) {
    if (!holds(hidden)) continue;
    const opens = (opening: string) => opening.length > hidden.length && holds(opening);
    if (bounds.writable.some(opens)) continue;
    if (!bounds.exposed.some(opens)) return "hidden";
    if (access === "write") return "outside";
  }
  if (access === "read") return undefined;
  if (bounds.protected.some(holds) || GIT_CONTROL.test(path)) return "protected";
  if (!bounds.writable.some(holds)) return "outside";
}
