/** The transcript's entries as lines. Each that shows anything starts with a blank line. */
import { counted } from "../../../lib/text/mod.ts";
import type { CommandResult } from "../../core/commands/mod.ts";
import { SHELL } from "../../core/conversation/mod.ts";
import { type Message, textOf } from "../../core/llm/mod.ts";
import { contextLabel, type Entry, filesIn, splitPatch } from "../../history/transcript/mod.ts";
import { card, excerpt, latest, type Live, type Look, WRAPPED_ROWS } from "./_cards.ts";
import { fileLines, FOLDED_LINES } from "./_diffs.ts";
import { fit, hang, wrap, wrapAligned, wrapExactly } from "./_layout.ts";
import { markdown } from "./_stream.ts";
import { accent, bold, dim, dotted, italic, magenta, plain, red } from "./_style.ts";

/** A message with more lines, as after a paste, is folded. */
const MESSAGE_LINES = 20;
/** The person asked for this output, so more of it is shown than of the model's commands. */
const SHELL_LINES = 40;

export function entryLines(entry: Entry, look: Look): string[] {
  const inside = { ...look, width: look.width - 2 };
  switch (entry.kind) {
    case "user":
      return said(entry.message, inside);
    case "answer":
      return entry.message.content.flatMap((block) => {
        if (block.type === "reasoning") return thought(block.text, look);
        return block.type === "text" ? section("  ", markdown(block.text, inside.width)) : [];
      });
    case "call":
      return ["", ...card(entry, look)];
    case "command":
      if (entry.name === SHELL) return shellLines(entry, look);
      return section(accent("› "), wrap(bold(plain(`/${entry.name} ${entry.input}`.trimEnd())), inside.width));
    case "context":
      return contextLines(entry.message, inside);
    case "summary":
      return aside("The conversation so far was replaced by a summary", entry.text, look);
    case "changes": {
      const files = filesIn(entry.patch);
      const more = entry.count > files.length
        ? [dim(`… ${counted(entry.count - files.length, "more file")} (/diff)`)]
        : [];
      const body = [...fileLines(files, look.width - 4, look.details ? Infinity : FOLDED_LINES), ...more];
      return [
        "",
        fit(`${accent("±")} ${bold(plain(entry.summary))}`, look.width),
        ...body.map((line) => `  ${dim("│")} ${line}`),
      ];
    }
    case "total":
      return section(
        dim("± "),
        wrap(dotted(`Turn ${entry.turn}: ${plain(entry.summary)}`, `/diff ${entry.turn}`, "/undo"), inside.width).map(
          dim,
        ),
      );
    case "notice":
      return notice(entry.text, entry.isError, look.width);
  }
}

export function notice(text: string, isError: boolean, width: number): string[] {
  return section(isError ? red("✗ ") : dim("! "), wrap(plain(text), width - 2).map(isError ? red : dim));
}

export function commandResult({ ok, text }: CommandResult, width: number): string[] {
  const [lead, patch] = splitPatch(text);
  const lines = lead ? wrapAligned(plain(lead), width - 2).map(ok ? String : red) : [];
  const files = filesIn(patch).flatMap((file) => ["", ...fileLines([file], width - 2, Infinity)]);
  // A long diff leaves only its end on the screen.
  const again = files.length > FOLDED_LINES ? ["", ...lines] : [];
  return lines.length || files.length ? hang("  ", [...lines, ...files, ...again]) : [];
}

/** `live` is for one that is still running. */
export function shellLines({ input, result }: Extract<Entry, { kind: "command" }>, look: Look, live?: Live): string[] {
  const inside = { ...look, width: look.width - 4 };
  const output = result
    ? excerpt(result.text, SHELL_LINES, inside, String, WRAPPED_ROWS)
    : latest(live?.output, SHELL_LINES / 4, inside);
  const mark = live?.mark ?? (result?.ok === false ? red("✗") : magenta("›"));
  return [
    ...section(`${mark} `, wrapExactly(bold(plain(`!${input}`)), look.width - 2)),
    ...output.map((line) => `  ${dim("│")} ${line}`),
  ];
}

function contextLines(message: Message, look: Look): string[] {
  if (look.details) return section(dim("+ "), excerpt(textOf(message.content), 0, look, dim));
  const { plugin, data } = message.source.kind === "plugin" ? message.source : {};
  // The end of any other job was announced when it happened.
  const isShown = plugin === "jobs" && !String(data?.id).startsWith("subagent");
  const label = !isShown && contextLabel(message);
  return label ? section(dim("+ "), [fit(dim(plain(label)), look.width)]) : [];
}

export function thought(text: string, look: Look): string[] {
  return text.trim() ? aside("Reasoning", text, look) : [];
}

function aside(title: string, text: string, { width, details }: Look): string[] {
  const lines = wrap(details ? `${title}\n${plain(text.trim())}` : `${title} (ctrl+o)`, width - 2);
  return section(dim("○ "), lines.map((line) => dim(italic(line))));
}

function said({ content }: Message, look: Look): string[] {
  const words = textOf(content);
  const unnamed = content.filter(({ type }) => type === "image").slice(words.split("[image ").length - 1);
  const text = [words, ...unnamed.map(() => "[image]")].filter(Boolean).join("\n");
  const isShort = text.length < MESSAGE_LINES * look.width && text.split("\n").length <= MESSAGE_LINES;
  return section(accent("› "), excerpt(text, MESSAGE_LINES, { ...look, details: look.details || isShort }, bold));
}

function section(mark: string, lines: readonly string[]): string[] {
  return lines.length ? ["", ...hang(mark, lines)] : [];
}
