/** `write` and `edit` differ only in how they make the new content from the old. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { type Arguments, defineTool, type Execution, type Tool } from "../../core/tools/mod.ts";
import {
  hasClippedLine,
  isNumberedCopy,
  isSame,
  MAX_BYTES,
  PATH_ALIASES,
  refuseTwin,
  throwWithLookAlike,
  tooLarge,
  utf8,
} from "../../machines/fs/mod.ts";
import { denier, escalation, guardedFs, locate, permitted, readable, within } from "../../policy/sandbox/mod.ts";
import type {} from "../../policy/secrets/mod.ts";
import type { Edit, Range } from "./_edit.ts";
import { contentForPreview, diff, showChanges } from "./_show_changes.ts";

type Changed = { bytes: Uint8Array; replacements?: number; keptCrlf?: boolean };

const [LF, CR] = [10, 13];
const BOM = [0xef, 0xbb, 0xbf];

let unmasking: Promise<typeof import("./_secrets.ts")> | undefined;
let editing: Promise<typeof import("./_edit.ts")> | undefined;

export function registerChanges(ctx: Context<["fs", "sandboxPolicy", "tools"]>): void {
  async function change(kind: "write" | "edit", exec: Execution): Promise<Changed & { old?: Uint8Array }> {
    const { agent, arguments: args } = exec;
    const name = args.file_path;
    if (name.endsWith("/")) throw new TenonError("FS_NOT_REGULAR_FILE", `${name} names a directory, not a file.`);
    const path = await permitted(ctx, exec, "write", name);
    // What is in the file shows in an edit's outcome, and in any diff.
    if (kind === "edit") await readable(ctx, exec, path);
    let old: Uint8Array | undefined;
    let changed!: Changed;
    await guardedFs(ctx).update(path, async (content) => {
      old = content;
      if (!content && agent) await checkWorkingFolder(agent.cwd, path);
      if (!content && kind === "write") await refuseTwin(ctx.fs, path, denier(ctx, exec, "read"));
      await agent?.ctx.announce(`fs/${kind}-intent`, { agent, path, name, content });
      changed = await contentAfter(kind, args, content, exec.direct);
      exec.signal.throwIfAborted();
      return changed.bytes;
    }).catch((error) => throwWithLookAlike(error, ctx.fs, path, denier(ctx, exec, "read")));
    agent?.ctx.emit("fs/observed", { agent, path, name, content: changed.bytes, edited: kind === "edit" });
    // A program's changes are shown together, at its end.
    const isShown = !exec.parent && (!old || !denier(ctx, exec, "read")(path));
    if (isShown) exec.annotate({ diff: await diff(ctx, name, old, changed.bytes) });
    return { ...changed, old };
  }

  async function contentAfter(
    kind: "write" | "edit",
    args: Arguments,
    old: Uint8Array | undefined,
    direct?: boolean,
  ): Promise<Changed> {
    const secrets = ctx.get("secrets");
    // A program has the true values, unless the model has copied a placeholder into it.
    const mayBeMasked = direct || [args.content, args.old_string, args.new_string].join().includes("[secret ");
    if (!secrets || !mayBeMasked) return applyChange(kind, args, old, direct);
    const { SecretsInFile } = await (unmasking ??= import("./_secrets.ts"));
    const held = new SecretsInFile(secrets, args.file_path, old);
    const changed = await applyChange(kind, held.unmask(args), old, direct, direct ? held.ranges : []);
    if (direct && kind === "write") held.refuseLoss(args.content);
    held.refuseNewUrls(args, changed.bytes);
    return changed;
  }

  /** Missing folders are made, but a project that has been moved away must not come back as a stub. */
  async function checkWorkingFolder(cwd: string, path: string): Promise<void> {
    if (!within(cwd, path) || await ctx.fs.stat(cwd)) return;
    throw new TenonError("CWD_NOT_FOUND", `Cannot write in ${cwd}: there is no such folder. Was it moved or deleted?`);
  }

  const previewOf = (kind: "write" | "edit"): Tool["preview"] => async (args, { agent, direct }) =>
    (await contentAfter(kind, args, await contentForPreview(ctx, agent, args.file_path), direct)).bytes;

  /** The model's own calls keep their order, as do those that a hook or a plugin may act on, such as by formatting. */
  async function onlyFile({ file_path }: Arguments, exec: Execution): Promise<string | undefined> {
    const owners = (event: "tools/pre-execute" | "tools/post-execute") =>
      (exec.agent?.ctx ?? ctx).listeners(event).map(({ owner }) => owner);
    const isWatched = owners("tools/pre-execute").includes("hooks") ||
      owners("tools/post-execute").some((owner) => owner !== "spill-results");
    if (exec.direct || isWatched) return undefined;
    const real = await locate(ctx, ctx.sandboxPolicy.resolve(exec), file_path);
    // Some file systems take these for one name.
    return real.normalize().toLowerCase();
  }

  const write = defineTool({
    name: "write",
    kind: "change",
    roles: { path: "file_path", newText: "content" },
    preview: previewOf("write"),
    onlyFile,
    takesPlaceholders: true,
    description: "Create a file, or replace one that you have read.",
    parameters: z.object({ file_path: z.string(), content: z.string(), ...escalation }),
    aliases: { ...PATH_ALIASES, contents: "content", file_text: "content", text: "content" },
    async execute({ file_path: path }, exec) {
      const { bytes, old, keptCrlf } = await change("write", exec);
      const unchanged = old && isSame(old, bytes);
      return { path, bytes: bytes.length, created: !old, ...keptCrlf && { keptCrlf }, ...unchanged && { unchanged } };
    },
    output: {
      schema: z.object({ path: z.string() }),
      render(_, { path, bytes, created, keptCrlf, unchanged }) {
        const toConvert = keptCrlf ? ' It keeps its CRLF; to convert it, edit "\\r\\n" to "\\n".' : "";
        if (unchanged) return `${path} is unchanged: it had that content already.${toConvert}`;
        return `${created ? "Created" : "Replaced"} ${path} (${bytes} bytes${keptCrlf ? ", still with CRLF" : ""}).`;
      },
    },
  });

  const edit = defineTool({
    name: "edit",
    kind: "change",
    roles: { path: "file_path", oldText: "old_string", newText: "new_string" },
    preview: previewOf("edit"),
    onlyFile,
    takesPlaceholders: true,
    description: "Replace exact text, unique unless replace_all, in a file that you have read.",
    parameters: z.object({
      file_path: z.string(),
      old_string: z.string(),
      new_string: z.string(),
      replace_all: z.boolean().optional(),
      ...escalation,
    }),
    aliases: {
      ...PATH_ALIASES,
      old_text: "old_string",
      old_str: "old_string",
      new_text: "new_string",
      new_str: "new_string",
    },
    execute: async ({ file_path: path }, exec) => ({ path, replacements: (await change("edit", exec)).replacements }),
    output: {
      schema: z.object({ path: z.string() }),
      render: (_, { path, replacements }) => `Edited ${path}${replacements! > 1 ? ` in ${replacements} places` : ""}.`,
    },
  });

  ctx.tools.register(write);
  ctx.tools.register(edit);
  showChanges(ctx, [write, edit]);
}

async function applyChange(
  kind: "write" | "edit",
  args: Arguments,
  old: Uint8Array | undefined,
  direct?: boolean,
  hidden?: readonly Range[],
): Promise<Changed> {
  if (direct) refuseDecoration(args.content ?? args.new_string, old);
  if (kind === "write") return rewritten(args, old, direct);
  if (!old) throw new TenonError("FS_NOT_FOUND", `Cannot edit ${args.file_path}: no such file. Create it with write.`);
  return (await (editing ??= import("./_edit.ts"))).applyEdit(old, args as Edit, hidden);
}

/** What `read` adds for the model must not end up in a file. */
function refuseDecoration(text: string, old?: Uint8Array): void {
  const refuse = (what: string) => new TenonError("INVALID_ARGS", `The new text holds ${what}. Nothing was written.`);
  if (hasClippedLine(text)) throw refuse("a line as read clipped it, whose rest would be lost; copy it with a program");
  if (old && isNumberedCopy(text, () => new TextDecoder().decode(old))) {
    throw refuse("the line numbers that read shows; leave them out");
  }
}

/** What `read` hides, the writer cannot repeat: the byte order mark and, from the model, CRLF and other encodings. */
function rewritten({ file_path, content }: Arguments, old: Uint8Array = new Uint8Array(), direct?: boolean): Changed {
  if (content.includes("\ufffd") && utf8(old) === undefined) {
    throw new TenonError(
      "FS_NOT_TEXT",
      `${file_path} is not UTF-8, and \ufffd would replace its characters. Use edit.`,
    );
  }
  const isCrlf = () => old.includes(LF) && old.every((byte, at) => byte !== LF || old[at - 1] === CR);
  const keptCrlf = direct && content.includes("\n") && !content.includes("\r") && isCrlf();
  const mark = BOM.every((byte, at) => old[at] === byte) && !content.startsWith("\ufeff") ? "\ufeff" : "";
  const bytes = new TextEncoder().encode(mark + (keptCrlf ? content.replaceAll("\n", "\r\n") : content));
  if (bytes.length > MAX_BYTES) throw tooLarge("The content", MAX_BYTES);
  return { bytes, keptCrlf };
}
