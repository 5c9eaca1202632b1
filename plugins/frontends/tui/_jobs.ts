/** The view of jobs and subagents: what each has put out so far, and a key that stops one. */
import { type Context, messageOf, TenonError } from "tenon";
import { oneLine, withoutColours } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { SessionView } from "../../core/sessions/mod.ts";
import { statusInWords, transcriptOf } from "../../history/transcript/mod.ts";
import type { Chat } from "./_chat.ts";
import { Choice, type Dialog, STOP_KEYS, titleLines } from "./_dialog.ts";
import { entryLines } from "./_entries.ts";
import { fit, hang, wrapExactly } from "./_layout.ts";
import { dim, dotted, plain, red } from "./_style.ts";

const ROWS = { list: 6, output: 14, printed: 500 };

interface Work {
  id: string;
  title: string;
  status: string;
  detail?: string;
  /** At least its last `count` lines. */
  output(width: number, count: number): string[];
  stop(): unknown;
}

export function showJobs(ctx: Context<[]>, chat: Chat, signal?: AbortSignal): Promise<void> {
  const stored = new Map<string, SessionView | undefined>();
  /** A subagent that has ended is read from the disk, once it is looked at. */
  function sessionOf(id: string): SessionView | undefined {
    const live = ctx.get("agents")?.get(id)?.session;
    if (live) stored.delete(id);
    else if (!stored.has(id)) {
      stored.set(id, undefined);
      ctx.get("sessions")?.read(id).then((view) => stored.set(id, view), (error) => chat.tell(messageOf(error), true));
    }
    return live ?? stored.get(id);
  }
  const list = () => workOf(ctx, chat.agent, sessionOf);
  if (!list().length) throw new TenonError("USAGE", "This conversation has no background jobs or subagents.");
  return chat.dialogs.show<void>((close) => jobsDialog(chat, list, close), { signal });
}

function workOf(ctx: Context<[]>, agent: Agent, sessionOf: (id: string) => SessionView | undefined): Work[] {
  const [jobs, subagents] = [ctx.get("jobs"), ctx.get("subagents")];
  const commands = jobs?.list(agent).filter(({ kind }) => kind !== "subagent") ?? [];
  return [
    ...commands.map(({ id, label, status, detail }): Work => ({
      id,
      title: label,
      status,
      detail: status === "failed" ? detail : undefined,
      output: (width, count) =>
        withoutColours(jobs!.tail(agent, id)).split("\n").slice(-count).flatMap((line) =>
          wrapExactly(plain(line), width)
        ),
      stop: () => jobs!.stop(agent, id),
    })),
    ...(subagents?.listChildren(agent) ?? []).map(({ id, label, status }): Work => ({
      id,
      title: `Subagent: ${label}`,
      status,
      output: (width, count) => lastLines(sessionOf(id), width, count),
      stop: () => subagents!.interrupt(agent, id),
    })),
  ];
}

function lastLines(session: SessionView | undefined, width: number, count: number): string[] {
  const entries = session ? transcriptOf(session).entries : [];
  let lines: string[] = [];
  for (let index = entries.length - 1; index >= 0 && lines.length < count; index--) {
    lines = [...entryLines(entries[index], { width, details: false }).filter(Boolean), ...lines];
  }
  return lines;
}

function jobsDialog({ screen, tell }: Chat, list: () => Work[], close: () => void): Dialog {
  const choice = new Choice();
  /** By its id, since new work may move the rows under the person's finger. */
  let chosenId = (list().findLast(({ status }) => status === "running") ?? list().at(-1)!).id;
  let isConfirming = false;

  function chosen(all: readonly Work[]): Work {
    choice.index = Math.max(0, all.findIndex(({ id }) => id === chosenId));
    return all[choice.index];
  }

  return {
    isLive: true,
    view(width, height) {
      const all = list();
      if (!all.length) return titleLines("They have all gone.", width);
      const work = chosen(all);
      const rows = choice.view(all.map((each) => [fit(rowOf(each), width - 2)]), Math.min(ROWS.list, height >> 1));
      const room = Math.max(1, Math.min(ROWS.output, height - rows.length - 2));
      const output = work.output(width - 4, room).slice(-room);
      const shown = output.some(Boolean) ? output : [dim("No output")];
      return [...titleLines("Jobs and subagents", width), ...rows, "", ...shown.map((line) => `  ${dim("│")} ${line}`)];
    },
    get hint() {
      return isConfirming ? "Press x again to stop it" : "↑↓ choose · enter prints more · x stops it · esc goes back";
    },
    press(key) {
      const all = list();
      const work = chosen(all);
      const wasConfirming = isConfirming;
      isConfirming = false;
      if (!work || STOP_KEYS.includes(key.name) || key.name === "ctrl+t") close();
      else if (key.name === "enter") {
        screen.print(["", fit(rowOf(work), screen.width), ...hang("  ", work.output(screen.width - 2, ROWS.printed))]);
        close();
      } else if (key.text === "x" && work.status === "running") {
        if (wasConfirming) Promise.try(work.stop).catch((error) => tell(messageOf(error), true));
        else isConfirming = true;
      } else if (choice.press(key, all.length)) chosenId = all[choice.index].id;
    },
  };
}

function rowOf({ title, status, detail }: Work): string {
  const word = statusInWords(status);
  return `${(word === "failed" ? red : dim)(word.padEnd(8))} ${plain(oneLine(dotted(title, detail), 200))}`;
}
