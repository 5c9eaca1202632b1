/** What `tenon doctor` says of instructions and rules. */
import { findingsOf } from "../../../lib/prompt_files/mod.ts";
import { byteLength, counted } from "../../../lib/text/mod.ts";
import type { Checkup } from "../../core/doctor/mod.ts";
import { importsOf } from "./_imports.ts";
import type { InstructionFiles } from "./_instruction_files.ts";
import { type Host, join, type Reader } from "./_reader.ts";

/** What still other agents keep in a project. */
const FOREIGN = [
  "GEMINI.md",
  ".gemini/commands",
  ".windsurfrules",
  ".windsurf/rules",
  ".clinerules",
  ".roo/rules",
  ".kiro/steering",
  ".claude/output-styles",
];

export async function check(
  ctx: Host,
  reader: Reader,
  files: InstructionFiles,
  maxBytes: number,
  { report }: Checkup,
): Promise<void> {
  const { cwd } = ctx.fs;
  const loaded = await files.list(true, []);
  const waiting = files.waiting();
  for (const rule of waiting) await importsOf(reader, rule);

  let room = maxBytes;
  for (const { path, text } of loaded.toReversed()) {
    room -= byteLength(text);
    if (room < 0) reader.note(`Cut short or left out, as only ${counted(maxBytes, "byte")} fit (maxBytes)`, path);
  }
  for (const path of FOREIGN.map((name) => join(reader.root, name))) {
    const real = await ctx.fs.stat(path).catch(() => undefined) && await ctx.fs.resolve(path);
    if (real && !loaded.some((file) => file.real === real)) reader.note("Not read", path);
  }

  const conditions = waiting.map(({ path, when }) =>
    when?.matches ? { problem: "When a file that they match is used", subject: path } : {
      problem: "When named, or when the model picks one by its description",
      subject: `@${when?.name}`,
    }
  );
  const findings = [
    ...findingsOf("instructions", loaded.map(({ path }) => path), [...reader.notes.values()], cwd),
    ...findingsOf("rules", [], conditions, cwd).map((finding) => ({ ...finding, status: "ok" as const })),
  ];
  findings.forEach((finding) => report(finding));
}
