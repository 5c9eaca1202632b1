/** The `glob` and `grep` tools. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { head } from "../../../lib/text/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import { CLIPPED, type Match, type Search } from "../../machines/fs/mod.ts";
import { denier, guardedFs, locate } from "../../policy/sandbox/mod.ts";

export interface SearchLimits {
  maxPaths: number;
  maxMatches: number;
  maxLineLength: number;
}

const FOLDER_ALIASES = { cwd: "path", dir_path: "path", directory: "path", target_directory: "path" };

export function registerSearches(ctx: Context<["fs", "sandboxPolicy", "tools"]>, limits: SearchLimits): void {
  const searchFor = (exec: Execution): Search => ({
    path: exec.arguments.path,
    cwd: exec.agent?.cwd,
    locate: (path) => locate(ctx, ctx.sandboxPolicy.resolve(exec), path),
    denial: denier(ctx, exec, "read"),
    signal: exec.signal,
  });

  ctx.tools.register({
    name: "glob",
    kind: "search",
    roles: { title: "pattern" },
    description: "List the files that match a glob such as **/*.ts.",
    parameters: z.object({
      pattern: z.string().min(1),
      path: z.string().optional(),
      ignored: z.boolean().optional().describe("Git-ignored files too"),
    }),
    aliases: { ...FOLDER_ALIASES, glob: "pattern", glob_pattern: "pattern" },
    readOnly: true,
    async execute({ pattern, ignored }, exec) {
      const { items, gaps } = await ctx.fs.glob(pattern, { ...searchFor(exec), ignored });
      return { paths: items, ...admit(gaps, exec) };
    },
    output: {
      schema: z.object({ paths: z.array(z.string()) }),
      render: (_, { paths, gaps }) => listing(paths.slice(0, limits.maxPaths), paths, limits.maxPaths, "files", gaps),
      unabridged: (_, { paths }) => paths.length > limits.maxPaths ? `${paths.join("\n")}\n` : undefined,
    },
  });

  ctx.tools.register({
    name: "grep",
    kind: "search",
    roles: { title: "pattern" },
    description: "Find the lines that match a JavaScript regex. Skips git-ignored and binary files.",
    parameters: z.object({
      pattern: z.string().min(1),
      path: z.string().optional(),
      include: z.string().optional().describe("Glob, such as *.ts"),
      ignore_case: z.boolean().optional(),
      context: z.int().min(0).max(100).optional().describe("Lines around each match"),
    }),
    aliases: {
      ...FOLDER_ALIASES,
      "file_path": "path",
      "query": "pattern",
      "regex": "pattern",
      "glob": "include",
      "include_pattern": "include",
      "-i": "ignore_case",
      "case_insensitive": "ignore_case",
      "-C": "context",
    },
    readOnly: true,
    async execute({ pattern, include, ignore_case: ignoreCase, context }, exec) {
      const clip = exec.direct ? limits.maxLineLength : undefined;
      const options = { ...searchFor(exec), include: include || undefined, ignoreCase, context, clip };
      const { items, gaps } = await guardedFs(ctx).grep(pattern, options);
      return { matches: items, ...admit(gaps, exec) };
    },
    output: {
      schema: z.object({ matches: z.array(z.object({ path: z.string(), lineNumber: z.number(), line: z.string() })) }),
      render: (_, { matches, gaps }) =>
        listing(linesOf(matches.slice(0, limits.maxMatches), limits), matches, limits.maxMatches, "matches", gaps),
      unabridged: (_, { matches }) =>
        matches.length > limits.maxMatches ? `${linesOf(matches, limits).join("\n")}\n` : undefined,
    },
  });
}

/** The model is told what a search missed. A program would not look, so its call fails. */
function admit(gaps: string[], exec: Execution): { gaps?: string[] } {
  if (gaps.length === 0) return {};
  const told = gaps.length > 5 ? [...gaps.slice(0, 5), `${gaps.length - 5} more paths were missed.`] : gaps;
  if (exec.direct) return { gaps: told };
  throw new TenonError("FS_INCOMPLETE", `The result would be incomplete. ${told.join(" ")} Search a narrower path.`);
}

function listing(lines: string[], all: unknown[], shown: number, noun: string, gaps: string[] = []): string {
  const notes = all.length > shown ? [`The first ${shown} of ${all.length} ${noun}.`, ...gaps] : gaps;
  return [...lines.length ? lines : [`No ${noun} found.`], ...notes.map((note) => `[${note}]`)].join("\n");
}

/** As grep prints them: `path:7:match` and `path-8-context`, each line once. */
function linesOf(matches: Match[], { maxLineLength }: SearchLimits): string[] {
  const lines = new Map<string, string>();
  for (const { path, lineNumber, line, before = [], after = [] } of matches) {
    for (const [index, text] of [...before, line, ...after].entries()) {
      const number = lineNumber - before.length + index;
      const [key, mark] = [`${number} ${path}`, number === lineNumber ? ":" : "-"];
      const kept = head(text, maxLineLength);
      const shown = kept === text ? text : `${kept}…${CLIPPED}`;
      if (mark === ":" || !lines.has(key)) lines.set(key, `${path}${mark}${number}${mark}${shown}`);
    }
  }
  return [...lines.values()];
}
