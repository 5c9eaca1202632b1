/** Where people keep skills, commands and agents on this machine. Finding none takes a few `stat` calls. */
import { denoAllows, resolvePath } from "../../kernel/boot/mod.ts";
import { withoutTraces } from "../files/mod.ts";
import { locate } from "../settings/mod.ts";

/** Whose conventions a file follows. Tenon's own files follow Claude Code's. */
export type Dialect = "claude" | "codex" | "copilot" | "cursor" | "opencode";

export interface Place {
  /** A folder, or one file. */
  path: string;
  kind: "skills" | "commands" | "agents";
  dialect: Dialect;
  /** The project or plugin that it belongs to, which no link may leave. The user's own places have none. */
  root?: string;
  /** It is in Tenon's home, where the agent can plant nothing, and which the sandbox hides. */
  isInHome?: boolean;
  pluginRoot?: string;
  namespace?: string;
}

const DIALECTS: readonly [RegExp, Dialect][] = [
  [/^\.codex\//, "codex"],
  [/^\.(github|copilot)\//, "copilot"],
  [/^\.cursor\//, "cursor"],
  [/opencode/, "opencode"],
];

/** The variables with which other agents move their folder. */
const MOVED_BY = new Map([[".claude", "CLAUDE_CONFIG_DIR"], [".codex", "CODEX_HOME"], [".config", "XDG_CONFIG_HOME"]]);

/** Where OpenCode's settings may be, which can hold commands, agents and instructions. */
export const OPENCODE_SETTINGS = {
  project: ["opencode.jsonc", "opencode.json", ".opencode/opencode.jsonc", ".opencode/opencode.json"],
  user: [".config/opencode/opencode.jsonc", ".config/opencode/opencode.json"],
};

/** Those of `paths` that exist in `cwd`, then in each folder above it up to the root of its repository. */
export function projectPlaces(cwd: string, paths: Partial<Record<Place["kind"], readonly string[]>>): Place[] {
  const folders = projectFolders(cwd);
  return folders.flatMap((folder) => {
    const names = new Set(namesIn(folder));
    return Object.entries(paths).flatMap(([kind, list]) =>
      list.filter((path) => names.has(path.split("/")[0])).map((path): Place => ({
        path: resolvePath(folder, path),
        kind: kind as Place["kind"],
        dialect: dialectOf(path),
        root: folders.at(-1),
      }))
    );
  }).filter(exists);
}

/** Those of `paths` that exist in the user's home folder. */
export function userPlaces(userHome: string | false, kind: Place["kind"], paths: readonly string[]): Place[] {
  if (!userHome) return [];
  return paths.map((path) => ({ path: userPath(userHome, path), kind, dialect: dialectOf(path) })).filter(exists);
}

/** Such as `.claude/agents`, in the user's home folder or wherever they have told that agent to look instead. */
export function userPath(userHome: string, path: string): string {
  const [first] = path.split("/");
  const variable = userHome === "~" && MOVED_BY.get(first);
  const moved = variable && denoAllows("env", variable) && Deno.env.get(variable);
  return locate("/", moved ? moved + path.slice(first.length) : `${userHome}/${path}`);
}

export function exists({ path }: Pick<Place, "path">): boolean {
  return probe(() => Deno.statSync(path)) !== undefined;
}

export function namesIn(folder: string): string[] {
  return probe(() => Array.from(Deno.readDirSync(folder), ({ name }) => name)) ?? [];
}

/** From `cwd` up to the root of its repository; outside one, `cwd` alone. */
export function projectFolders(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = cwd; !folders.includes(folder); folder = resolvePath(folder, "..")) {
    folders.push(folder);
    if (probe(() => Deno.lstatSync(`${folder}/.git`))) return folders;
  }
  return [cwd];
}

/** What is missing or out of reach is absent. Any other failure is thrown. */
export function probe<T>(look: () => T): T | undefined {
  try {
    return withoutTraces(look);
  } catch (error) {
    const { NotFound, NotADirectory, NotCapable, PermissionDenied, FilesystemLoop } = Deno.errors;
    if ([NotFound, NotADirectory, NotCapable, PermissionDenied, FilesystemLoop].some((kind) => error instanceof kind)) {
      return undefined;
    }
    throw error;
  }
}

function dialectOf(path: string): Dialect {
  return DIALECTS.find(([pattern]) => pattern.test(path))?.[1] ?? "claude";
}
