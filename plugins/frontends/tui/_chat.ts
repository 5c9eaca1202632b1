/** The chat itself: which conversation is open, and when the screen is drawn. */
import { codeOf, type Context, messageOf } from "tenon";
import { sleep } from "../../../lib/abort/mod.ts";
import type { Agent, AgentOptions } from "../../core/agents/mod.ts";
import { conversation, isShellRunning } from "../../core/conversation/mod.ts";
import { isLive } from "../../work/jobs/mod.ts";
import type { Notify } from "./_attention.ts";
import { loadGrammars } from "./_code.ts";
import { Composer } from "./_composer.ts";
import { Controls } from "./_controls.ts";
import { Dialogs } from "./_dialog.ts";
import type { Feed } from "./_feed.ts";
import { loadLayout } from "./_layout.ts";
import { begin, lacksKey } from "./_login.ts";
import type { Screen } from "./_screen.ts";
import { SPINNER_MS } from "./_status.ts";
import { Tty } from "./_tty.ts";
import { banner, liveLines } from "./_view.ts";

const FRAME_MS = 16;
/** How often the output of jobs is looked at. */
const OUTPUT_MS = 300;

export class Chat implements Disposable {
  readonly tty: Tty;
  readonly screen: Screen;
  readonly dialogs: Dialogs;
  readonly controls: Controls;
  agent: Agent;
  composer: Composer;
  feed?: Feed;
  tip?: string;
  /** What the conversation has cost, once it has cost anything. */
  cost?: string;
  #stopWatchingCost?: () => unknown;
  #ctx: Context<["app"]>;
  #feeds?: typeof import("./_feed.ts");
  #notices: { text: string; isError: boolean }[] = [];
  #quit = new AbortController();
  /** Keys wait for it, so that none reaches a conversation that is being left. */
  #switching?: Promise<void>;
  #frame?: { timer: ReturnType<typeof setTimeout>; due: number };
  #paintedAt = 0;

  constructor(ctx: Context<["app"]>, agent: Agent, notify: Notify) {
    this.#ctx = ctx;
    this.tty = new Tty({ redraw: this.redraw, warning: (text) => isLogged(this.agent, text) || this.tell(text) });
    this.screen = this.tty.screen;
    this.dialogs = new Dialogs(this.screen, this.redraw, () => this.tty.alert(notify, "Tenon needs your answer"));
    this.controls = new Controls(ctx, this);
    this.agent = agent;
    this.composer = new Composer(ctx, agent, this.redraw);
  }

  /** Resolves when the person quits or `signal` aborts, with the turn closed. */
  async run(signal: AbortSignal): Promise<void> {
    const ended = AbortSignal.any([signal, this.#quit.signal]);
    this.screen.print(banner(this.#ctx, this.agent));
    const needsKey = await lacksKey(this.#ctx, this.agent);
    const isEmpty = !this.agent.session.surface.length;
    if (!needsKey && isEmpty) this.#paint();
    [this.#feeds] = await Promise.all([import("./_feed.ts"), loadLayout(), isEmpty || loadGrammars()]);
    this.#follow(this.agent).replay();
    if (needsKey) begin(this.#ctx, this.agent, this.dialogs, ended).then((text) => this.tell(text), this.#fail);
    const task = this.#ctx.app.args.join(" ");
    if (needsKey) this.composer.text = task;
    else this.controls.send(task, "followup");
    this.#paint();
    for await (const key of this.tty.keys(ended)) {
      await this.#switching;
      if (ended.aborted) break;
      await this.controls.press(key).catch(this.#fail);
      this.redraw();
    }
    this.quit();
    await this.#switching;
    await this.agent.dispose();
    this.feed!.frame("");
  }

  /** Asks for a frame. However often it is asked, frames keep their distance. */
  redraw = (): void => this.#schedule(Math.max(0, this.#paintedAt + FRAME_MS - performance.now()));

  /** Prints what is not in the log. */
  tell = (text: string, isError = false): void => {
    this.#notices.push({ text, isError });
    this.redraw();
  };

  /** Prints the conversation again on an empty screen, since the scrollback cannot be changed. */
  drawAnew(togglesDetails: boolean): void {
    const feed = this.feed!;
    feed.frame("");
    if (togglesDetails) feed.details = !feed.details;
    this.screen.clear();
    feed.replay();
  }

  quit(): void {
    this.#quit.abort();
  }

  /** If the other conversation cannot be opened, this one stays. */
  switchTo(options: AgentOptions, onOpen?: () => void): void {
    this.#switching = (async () => {
      const [left, agent] = [this.agent, await conversation(this.#ctx).open(options)];
      await left.dispose();
      this.feed!.frame("");
      this.composer = new Composer(this.#ctx, agent, this.redraw);
      this.screen.clear();
      this.screen.print(banner(this.#ctx, agent));
      this.#follow(agent).replay();
      onOpen?.();
    })().catch(this.#fail).finally(() => this.#switching = undefined);
  }

  /** A reload has taken the agent down with a row that it stood on. */
  reopen(): void {
    if (this.#switching || this.#quit.signal.aborted) return;
    this.#switching = (async () => {
      const { id, cwd } = this.agent;
      do {
        await sleep(FRAME_MS);
      } while (!this.#ctx.app.isWhole());
      const { open } = conversation(this.#ctx);
      const agent = await open({ resume: id })
        .catch((error) => codeOf(error) === "SESSION_NOT_FOUND" ? open({ cwd }) : Promise.reject(error));
      this.feed!.frame("");
      this.composer = new Composer(this.#ctx, agent, this.redraw, this.composer);
      this.#follow(agent);
    })().catch(this.#fail).finally(() => this.#switching = undefined);
  }

  [Symbol.dispose](): void {
    this.quit();
    clearTimeout(this.#frame?.timer);
    this.#printNotices();
    this.tty[Symbol.dispose]();
  }

  #follow(agent: Agent): Feed {
    this.agent = agent;
    this.cost = undefined;
    this.#stopWatchingCost?.();
    this.#stopWatchingCost = this.#ctx.get("costs")?.watch(agent.session, ({ text, usage }) => {
      this.cost = usage.outputTokens ? text : undefined;
      this.redraw();
    });
    this.redraw();
    return this.feed = new this.#feeds!.Feed(agent.session, this.screen);
  }

  #fail = (error: unknown): void => this.tell(messageOf(error), true);

  #printNotices(): void {
    for (const { text, isError } of this.#feeds ? this.#notices.splice(0) : []) {
      this.screen.print(this.#feeds!.notice(text, isError, this.screen.width));
    }
  }

  #schedule(ms: number): void {
    const due = performance.now() + ms;
    if (this.#quit.signal.aborted || (this.#frame && this.#frame.due <= due + 1)) return;
    clearTimeout(this.#frame?.timer);
    this.#frame = { timer: setTimeout(() => (this.#frame = undefined, this.feed && this.#paint()), ms), due };
  }

  #paint(): void {
    const lines = liveLines(this.#ctx, this);
    this.#printNotices();
    this.screen.paint(lines);
    this.#paintedAt = performance.now();
    const isWorking = this.agent.status === "running" || isShellRunning(this.agent);
    if (isWorking && !this.dialogs.isOpen) this.#schedule(SPINNER_MS);
    else if (this.dialogs.isLive || this.#ctx.get("jobs")?.list(this.agent).some(isLive)) this.#schedule(OUTPUT_MS);
  }
}

/** Whether a warning only repeats what was just logged, and so is shown from there. */
function isLogged({ session }: Agent, warning: string): boolean {
  const last = session.events.at(-1);
  const problem = last?.type === "llm/retry"
    ? last.data.failure.message
    : last?.type === "compaction/end" && last.data.error;
  return Boolean(problem && warning.trimEnd().endsWith(problem));
}
