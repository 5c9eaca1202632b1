/** What `tenon doctor` says of instructions and rules. */
import { userPath } from "../../../lib/places/mod.ts";
import { findingsOf } from "../../../lib/prompt_files/mod.ts";
import { byteLength, counted } from "../../../lib/text/mod.ts";
import type { Checkup } from "../../core/doctor/mod.ts";
import { importsOf } from "./_imports.ts";
import type { InstructionFiles } from "./_instruction_files.ts";
import { folderOf, type Host, join, type Reader, USER } from "./_reader.ts";

/** What else agents keep in a project, and in the user's home folder. */
const FOREIGN = [
  ...[
    "GEMINI.md",
    ".gemini/commands",
    ".windsurfrules",
    ".windsurf/rules",
    ".clinerules",
    ".roo/rules",
    ".kiro/steering",
  ],
  ...[".agents/agents", ".agents/rules", ".agents/workflows"],
];
const USERS_FOREIGN = [
  ...[".gemini/GEMINI.md", ".gemini/commands", ".claude/output-styles"],
  ...[".config", "Library/Application Support", "AppData/Roaming"].map((folder) => `${folder}/Code/User/prompts`),
];
const NESTED = "*/**/.{claude,agents,cursor}/{skills,commands,agents}/**/*.md";

export async function check(
  ctx: Host,
  reader: Reader,
  files: InstructionFiles,
  { maxBytes, userHome }: { maxBytes: number; userHome: string | false },
  { report, signal }: Checkup,
): Promise<void> {
  const { cwd } = ctx.fs;
  const { root } = reader;
  const loaded = await files.list(true, []);
  const waiting = files.waiting();
  for (const rule of waiting) await importsOf(reader, rule);

  let room = maxBytes;
  for (const { path, text } of loaded.toReversed()) {
    room -= byteLength(text);
    if (room < 0) reader.note(`Cut short or left out, as only ${counted(maxBytes, "byte")} fit (maxBytes)`, path);
  }
  const unread = async (scope: string, paths: readonly string[], problem: string): Promise<void> => {
    const fs = reader.fs(scope);
    for (const path of paths) {
      const real = await fs.stat(path).catch(() => undefined) && await fs.resolve(path);
      if (real && !loaded.some((file) => file.real === real)) reader.note(problem, path);
    }
  };
  await unread(root, FOREIGN.map((path) => join(root, path)), "Not read");
  if (userHome) await unread(USER, USERS_FOREIGN.map((path) => userPath(userHome, path)), "Not read");
  await unread(root, above(root).map((folder) => join(folder, "CLAUDE.md")), "Not read, as it lies above the project");
  // Outside a repository, the working folder may be the whole of a home folder.
  const nested = await ctx.fs.stat(join(root, ".git")) && await ctx.fs.glob(NESTED, { cwd, signal });
  for (const path of nested?.items ?? []) {
    reader.note(
      "Read only by a session that starts in that folder",
      path.replace(/(\/\.\w+\/(skills|commands|agents))\/.*/s, "$1"),
    );
  }

  const conditions = waiting.map(({ path, when }) =>
    when?.matches ? { problem: "When a file that they match is used", subject: path } : {
      problem: "When named, or when the model picks one by its description",
      subject: `@${when?.name}`,
    }
  );
  const findings = [
    ...findingsOf("instructions", loaded.map(({ path }) => path), [...reader.notes.values()], cwd),
    ...findingsOf("rule files", [], conditions, cwd).map((finding) => ({ ...finding, status: "ok" as const })),
  ];
  findings.forEach((finding) => report(finding));
}

function above(folder: string): string[] {
  const parent = folderOf(folder);
  return parent && parent !== folder ? [parent, ...above(parent)] : [];
}
