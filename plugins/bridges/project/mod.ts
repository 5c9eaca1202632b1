/**
 * A project's own settings. What only restricts is always in force. What runs code or widens power loads once a person
 * has seen it, and for as long as it stays as they saw it.
 */
import type { LayerSource, Recipe } from "../../../kernel/boot/mod.ts";
import { locationOf } from "../../policy/sandbox/mod.ts";
import { sourcesIn } from "./_sources.ts";

/** The hashes of a file and of the project's files that it names, by their paths from the top of the work tree. */
export type Fingerprint = Record<string, string>;

/** A file that needs trust. */
export interface ProjectFile {
  /** From the top of the work tree. */
  name: string;
  status: "trusted" | "new" | "changed";
  /** Such as `2 hooks, 5 allow rules`. */
  summary: string;
  /** All that it would do, a line each. This is the project's text, and must be shown as text. */
  details: string[];
  fingerprint: Fingerprint;
  /** Why it cannot be loaded, or trusted. */
  problem?: string;
}

export interface Review {
  /** The top of the repository's main work tree, or else the folder. Its worktrees share its trust. */
  project: string;
  files: ProjectFile[];
  /** Stands for all of the above. */
  digest: string;
  /** Whether a chat should ask: something is not trusted, and nobody has said not to ask about it. */
  isUndecided: boolean;
}

export interface Project {
  /** The files that need trust for a session in `folder`. It runs nothing. */
  review(folder: string): Promise<Review>;
  /** Trusts the files, and loads them into the open sessions. It fails if they are no longer those of `digest`. */
  trust(folder: string, digest: string): Promise<void>;
  /** No chat asks again until the files change. */
  decline(folder: string, digest: string): Promise<void>;
  /** Resolves to whether anything was trusted. */
  revoke(folder: string): Promise<boolean>;
  /** Loads the working folder's settings for the whole process, for a command that opens no session. */
  mount(): Promise<void>;
}

declare module "tenon" {
  interface Services {
    project: Project;
    /** Present in a chat that asks about trust before a session's first step. */
    projectQuestion: { willAsk(review: Review): boolean };
  }
}

/** The project's patch, if it is trusted. All else is loaded session by session. */
export const projectLayers: LayerSource = async (recipe, warn, onFile) => {
  const location = locationOf(recipe.cwd);
  const sources = sourcesIn(location, recipe.home);
  if (sources.length === 0) return [];
  const hasFlag = recipe.flags.some(([name]) => name === "trust" || name === "dump-config");
  if (!hasFlag && !sources.some(({ holds }) => holds.includes("patch"))) return [];
  return (await import("./_layers.ts")).layersOf(recipe, location, warn, onFile);
};

/** Before the terminal's chat boots, since a patch decides what boots. */
export async function askAboutProject({ cwd, home, flags }: Recipe): Promise<void> {
  const location = locationOf(cwd);
  if (flags.some(([name]) => name === "trust") || sourcesIn(location, home).length === 0) return;
  await (await import("./_terminal.ts")).askFirst(location, home);
}
