/** The live region from top to bottom: the reply and calls under way, the work in hand, the status, the composer. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import { variable } from "./_attention.ts";
import type { Composer } from "./_composer.ts";
import type { Dialogs } from "./_dialog.ts";
import type { Feed } from "./_feed.ts";
import { fit } from "./_layout.ts";
import { CURSOR, type Screen } from "./_screen.ts";
import { spinner, statusLine, workingLine, workLines } from "./_status.ts";
import { accent, bold, dim, dotted, plain } from "./_style.ts";

export interface Parts {
  screen: Screen;
  dialogs: Dialogs;
  agent: Agent;
  composer: Composer;
  /** Absent in the first frame. */
  feed?: Feed;
  /** Shown under the composer until the next key. */
  tip?: string;
  cost?: string;
}

export function liveLines(ctx: Context<[]>, { screen, dialogs, agent, composer, feed, tip, cost }: Parts): string[] {
  const { width, height } = screen;
  const isRunning = agent.status === "running";
  const underWay = feed?.frame(spinner()) ?? [];
  const rule = "─".repeat(width);
  const placeholder = isRunning
    ? "Enter steers, tab queues"
    : "Ask anything; / for commands, @ for files, ! for the shell";
  const input = composer.view(width, Math.max(1, Math.floor(height / 3)), placeholder);

  if (dialogs.isOpen) {
    const draft = composer.text && !dialogs.hasFocus ? [dim(rule), ...input] : [];
    const dialog = dialogs.view(draft.length > 0, height - 2 - draft.length);
    const lines = dialogs.hasFocus ? dialog : [...dialog.map((line) => line.replace(CURSOR, "")), ...draft];
    return ["", (dialogs.hasFocus ? accent : dim)(rule), ...lines];
  }
  const menu = composer.menu(width);
  const advice = tip ?? (composer.isCommand && "Enter runs it, and the model sees its output");
  const footer = menu.length ? menu : [advice ? dim(fit(`  ${advice}`, width)) : ""];
  const work = [...isRunning ? [workingLine(agent, feed?.activity ?? "", width)] : [], ...workLines(ctx, agent, width)];
  return [
    ...underWay,
    "",
    ...work,
    ...work.length ? [""] : [],
    statusLine(ctx, agent, width, cost),
    ...input,
    ...footer,
  ];
}

export function banner({ app }: Context<["app"]>, { cwd }: Agent): string[] {
  const user = variable("HOME");
  const folder = user && `${cwd}/`.startsWith(`${user}/`) ? `~${cwd.slice(user.length)}` : cwd;
  return ["", `${accent("■")} ${bold("Tenon")} ${dim(dotted(app.version, plain(folder)))}`];
}
