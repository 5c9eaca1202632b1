/** `/copy`: the last answer as the model wrote it, or one of its blocks of code. */
import type { Token } from "marked";
import { type Context, inert, TenonError } from "tenon";
import { lex } from "../../../lib/markdown/mod.ts";
import { counted, oneLine } from "../../../lib/text/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import { transcriptOf } from "../../history/transcript/mod.ts";
import type { Chat } from "./_chat.ts";
import { copy } from "./_desktop.ts";
import { menu } from "./_menu.ts";

export async function copyAnswer(ctx: Context<["app"]>, chat: Chat, signal: AbortSignal): Promise<string> {
  const answers = transcriptOf(chat.agent.session).entries.filter((entry) => entry.kind === "answer");
  const answer = answers.map(({ message }) => textOf(message.content).trim()).findLast(Boolean);
  if (!answer) throw new TenonError("USAGE", "There is no answer to copy yet.");
  const blocks = codeIn(lex(answer)).map((value) => ({ value, text: `Code: ${oneLine(value, 200)}` }));
  const options = [{ value: answer, text: "The whole answer" }, ...blocks];
  const text = blocks.length
    ? await chat.dialogs.show(menu({ title: "Copy what?", verb: "copies", options }), { signal })
    : answer;
  if (!text) return "Nothing was copied.";
  const amount = counted(text.split("\n").length, "line");
  if (await copy(ctx, text).catch(() => false)) return `Copied ${amount}.`;
  chat.tty.setClipboard(inert(text));
  return `Asked the terminal to copy ${amount}. Some must be set to allow that (OSC 52).`;
}

function codeIn(tokens: readonly Token[]): string[] {
  return tokens.flatMap((token) => {
    if (token.type === "code") return token.text || [];
    return codeIn(token.type === "list" ? token.items : "tokens" in token && token.tokens || []);
  });
}
