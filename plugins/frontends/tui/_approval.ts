/** An approval, put to the person at the terminal. */
import type { JsonObject } from "tenon";
import { type ApprovalAnswer, type ApprovalPrompt, headlineOf } from "../../core/approval/mod.ts";
import { type Preview, previewOf } from "../../core/conversation/mod.ts";
import { textIn } from "../../core/tools/mod.ts";
import { argumentLines } from "./_cards.ts";
import type { Chat } from "./_chat.ts";
import { Choice, type Dialog, STOP_KEYS } from "./_dialog.ts";
import { diffView } from "./_diffs.ts";
import { Editor } from "./_editor.ts";
import type { Key } from "./_keys.ts";
import { hang, wrap, wrapExactly } from "./_layout.ts";
import { bold, dim, plain } from "./_style.ts";

interface Row {
  label: string;
  /** Without one, it asks for the reason of a no. */
  outcome?: ApprovalAnswer["outcome"];
}

/** A request to lift the sandbox is in the reason already. */
const IN_REASON = ["sandbox_permissions", "sandbox_access", "justification"];

export async function approve(chat: Chat, request: ApprovalPrompt): Promise<ApprovalAnswer> {
  const preview = await previewOf(request);
  const open = (answer: (value: ApprovalAnswer) => void) => approvalDialog(chat, request, preview, answer);
  return await chat.dialogs.show(open, { signal: request.signal, unbidden: true }) ?? { outcome: "cancelled" };
}

/** No one key answers: one chooses, and Enter confirms. */
function approvalDialog(
  chat: Chat,
  request: ApprovalPrompt,
  preview: Preview,
  answer: (value: ApprovalAnswer) => void,
): Dialog {
  // The rows that are always there come first, so that a number never changes from a no to a yes.
  const rows: Row[] = [
    { label: request.isRunning ? "Yes, until this command ends" : "Yes, this once", outcome: "allowed-once" },
    { label: "No", outcome: "rejected" },
    { label: "No, and say why" },
    ...request.offers.map(({ label, outcome }) => ({ label: `Yes, ${plain(label)}`, outcome })),
  ];
  const keys = new Map([["y", 0], ["n", 1], ...rows.map((_, index) => [String(index + 1), index] as const)]);
  const choice = Object.assign(new Choice(), { index: -1 });
  /** The key that chose, which may yet turn out to be the first of a message. */
  let typed = "";
  let reason: Editor | undefined;

  function choose(key: Key): void {
    typed = key.name === "text" ? key.text : "";
    if (typed) choice.index = keys.get(typed.toLowerCase())!;
    else if (key.name === "backspace") choice.index = -1;
    else if (key.name === "enter" && choice.index >= 0) confirm(rows[choice.index]);
    else if (STOP_KEYS.includes(key.name)) stop();
    else choice.press(key, rows.length);
  }

  function confirm({ outcome }: Row): void {
    if (outcome) answer({ outcome });
    else reason = new Editor();
  }

  function explain(editor: Editor, key: Key): void {
    if (key.name === "enter") answer({ outcome: "rejected", reason: editor.text });
    else if (STOP_KEYS.includes(key.name)) reason = undefined;
    else editor.press(key);
  }

  function stop(): void {
    chat.controls.stop();
    // A background job outlasts the turn, and so would its question.
    answer({ outcome: "cancelled" });
  }

  return {
    subject: (width) => hang("  ", subjectLines(request, preview, width - 2)),
    view(width, height) {
      if (reason) return ["  Why not? The model will read this.", ...hang("› ", reason.view(width - 2, 4))];
      return choice.view(rows.map(({ label }, index) => hang(`${index + 1}. `, wrap(label, width - 5))), height);
    },
    get hint() {
      return reason
        ? "enter refuses the call · esc goes back"
        : "y, n or a number chooses · enter confirms · esc stops the turn";
    },
    press: (key) => reason ? explain(reason, key) : choose(key),
    isStray: ({ name, text }) =>
      !reason && (name === "paste" || (name === "text" && (typed !== "" || !keys.has(text.toLowerCase())))),
    onStray() {
      if (typed) chat.composer.text += typed;
      typed = "";
      choice.index = -1;
    },
  };
}

function subjectLines(request: ApprovalPrompt, { traits, diff }: Preview, width: number): string[] {
  const { reason = "", rules } = request;
  const inDiff = [traits.roles?.oldText, traits.roles?.newText];
  // A diff that was cut short is not all that would be written.
  const isWhole = diff && !diff.endsWith("not shown\n");
  const isShown = ([key, value]: [string, unknown]) =>
    !(isWhole && inDiff.includes(key)) && !(IN_REASON.includes(key) && reason.includes(String(value)));
  const args: JsonObject = Object.fromEntries(Object.entries(request.arguments ?? {}).filter(isShown));
  const call = [
    ...argumentLines(args, traits, width),
    ...isWhole ? diffView(diff, textIn("path", traits, request.arguments ?? {}), width).lines : [],
  ];
  const saved = rules.flatMap((rule) => hang("  ", wrapExactly(plain(rule), width - 2)));
  return [
    ...wrapExactly(bold(plain(headlineOf(request))), width),
    ...reason ? wrap(plain(reason[0].toUpperCase() + reason.slice(1)), width) : [],
    ...call.length ? ["", ...call] : [],
    ...saved.length ? ["", ...wrap("A yes for the session or the project saves:", width).map(dim), ...saved] : [],
  ];
}
