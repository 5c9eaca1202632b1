/** Questions and plan reviews, put to the person at the terminal. */
import type { Answer, Question, QuestionRequest } from "../../work/questions/mod.ts";
import type { Chat } from "./_chat.ts";
import { Choice, type Dialog, STOP_KEYS, titleLines } from "./_dialog.ts";
import { Editor } from "./_editor.ts";
import { fit, hang, wrap } from "./_layout.ts";
import { CURSOR } from "./_screen.ts";
import { markdown } from "./_stream.ts";
import { accent, dim, plain } from "./_style.ts";

export async function ask(
  { screen, dialogs, controls, feed }: Chat,
  { questions, signal, callId }: QuestionRequest,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  // A slash command that asks has no turn to stop.
  const escape = callId ? "stops the turn" : "skips";
  // What led to the question may not have had its frame yet.
  feed?.frame("");
  for (const [index, question] of questions.entries()) {
    if (question.plan) {
      screen.print([
        "",
        ...markdown(question.plan, screen.width - 4).map((l) => `  ${accent("│")} ${l}`),
      ]);
    }
    // Left for the terminal to wrap, so that it is copied as one line.
    if (question.url) screen.print(["", plain(question.url)]);
    const place = questions.length > 1 ? ` (${index + 1} of ${questions.length})` : "";
    const open = (answer: (value?: Answer) => void) =>
      questionDialog(question, { place, isFirst: index === 0, escape }, answer);
    const answer = await dialogs.show(open, { signal, unbidden: index === 0 });
    signal.throwIfAborted();
    if (!answer) {
      if (callId) controls.stop();
      signal.throwIfAborted();
      break;
    }
    answers.push(answer);
  }
  return answers;
}

/** The last row is for an answer in the person's own words. Typing goes there, and a plan's review starts there. */
function questionDialog(
  question: Question,
  { place, isFirst, escape }: { place: string; isFirst: boolean; escape: string },
  answer: (value?: Answer) => void,
): Dialog {
  const { id, options = [], multiSelect, plan, secret } = question;
  const [choice, editor, ticked] = [new Choice(), new Editor(), new Set<string>()];
  const isWriting = () => choice.index === options.length;
  // An Enter too many for one question must not answer the next.
  choice.index = plan || !options.length ? options.length : isFirst || multiSelect ? 0 : -1;

  function finish(): void {
    let custom = editor.text.trim() || undefined;
    const isUnchosen = choice.index < 0 || (multiSelect && !isFirst && choice.index === 0) || (plan && isWriting());
    if (isUnchosen && !custom && !ticked.size) return;
    if (plan && isWriting() && /^\d$/.test(custom!) && options[Number(custom) - 1]) {
      choice.index = Number(custom) - 1;
      custom = undefined;
    }
    const labels = options.map(({ label }) => label);
    answer({ id, custom, selected: labels.filter((label, n) => ticked.size ? ticked.has(label) : n === choice.index) });
  }

  return {
    subject: (width) => titleLines(question.question + place, width),
    view(width, height) {
      const rows = options.map(({ label, description }, index) => {
        const mark = `${index + 1}. ${multiSelect ? ticked.has(label) ? "[x] " : "[ ] " : ""}`;
        const room = width - 2 - mark.length;
        return hang(mark, [...wrap(plain(label), room), ...description ? wrap(plain(description), room).map(dim) : []]);
      });
      const typed = () =>
        secret ? ["•".repeat(Math.min(editor.text.length, width - 6)) + CURSOR] : editor.view(width - 5, 4);
      const own = isWriting() || editor.text ? typed() : [""];
      if (!editor.text) {
        own[0] += dim(fit(plan ? "Type 1 to approve, or what to change" : "Type your own answer", width - 5));
      }
      return choice.view([...rows, hang(options.length ? `${options.length + 1}. ` : "", own)], height);
    },
    get hint() {
      if (isWriting() && editor.text) {
        return `enter answers${options.length ? " · ↑ adds a choice to your words" : ""} · esc clears`;
      }
      return `${multiSelect ? "space ticks · " : ""}enter answers · esc ${escape}`;
    },
    press(key) {
      const isCommand = key.name === "text" && !plan && !isWriting();
      const numbered = isCommand && Number(key.text) >= 1 && Number(key.text) <= options.length + 1;
      if (numbered) choice.index = Number(key.text) - 1;
      if (STOP_KEYS.includes(key.name) && isWriting() && editor.text) editor.kill();
      else if (STOP_KEYS.includes(key.name)) answer();
      else if (key.name === "enter") finish();
      else if (numbered || (isCommand && key.text === " ")) {
        if (!options[choice.index]) return;
        const { label } = options[choice.index];
        if (multiSelect) ticked.delete(label) || ticked.add(label);
        else if (numbered) finish();
      } else if (key.text) {
        choice.index = options.length;
        editor.press(key);
      } else if (!(isWriting() && editor.press(key))) choice.press(key, options.length + 1);
    },
  };
}
