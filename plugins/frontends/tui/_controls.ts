/** What keys do to the conversation. A dialog has the first say, then the composer. */
import { type Context, messageOf, TenonError } from "tenon";
import { commandIn, conversation, isShellRunning, SHELL, shell } from "../../core/conversation/mod.ts";
import { isLive } from "../../work/jobs/mod.ts";
import type { Chat } from "./_chat.ts";
import { loadGrammars } from "./_code.ts";
import type { Key } from "./_keys.ts";
import { waiting } from "./_status.ts";

/** Names that people bring from other tools. */
const ALIASES = new Map(Object.entries({
  approvals: "permission",
  clear: "new",
  continue: "resume",
  exit: "quit",
  models: "model",
  permissions: "permission",
  tasks: "jobs",
  usage: "cost",
}));
const AGAIN = { quit: "Press ctrl+c again to quit", rewind: "Press esc again to go back to an earlier message" };

export class Controls {
  #ctx: Context<["app"]>;
  #chat: Chat;
  /** How many slash commands and messages are on their way. */
  #sending = 0;

  constructor(ctx: Context<["app"]>, chat: Chat) {
    [this.#ctx, this.#chat] = [ctx, chat];
  }

  async press(key: Key): Promise<void> {
    const chat = this.#chat;
    const { agent, composer, tip } = chat;
    const { name } = key;
    chat.tip = undefined;
    if (name === "ctrl+z") return chat.tty.suspend();
    if (name === "ctrl+o" || name === "ctrl+l") return chat.drawAnew(name === "ctrl+o");
    if (chat.dialogs.press(key)) return;
    if (name === "ctrl+d" && !composer.text) return chat.quit();
    const last = name === "up" && !composer.text && waiting(agent).at(-1);
    if (last && agent.discard(last.id)) return composer.restore([last]);
    if (await composer.press(key)) return;

    const isRunning = agent.status === "running";
    const plan = this.#ctx.get("planMode");
    if (name === "enter") this.send(composer.take(), isRunning ? "steer" : "followup");
    else if (name === "tab" && isRunning) this.send(composer.take(), "followup");
    else if (name === "shift+tab") plan?.set(agent, !plan.get(agent));
    else if (name === "ctrl+c" && composer.text) composer.take();
    else if ((name === "escape" || name === "ctrl+c") && this.#isBusy()) this.stop();
    else if (name === "ctrl+c" && tip === AGAIN.quit) chat.quit();
    else if (name === "ctrl+c") chat.tip = AGAIN.quit;
    else if (name === "escape" && tip === AGAIN.rewind) this.send("/rewind", "followup");
    else if (name === "escape" && !composer.text && agent.session.surface.length) chat.tip = AGAIN.rewind;
    else await this.#open(name);
  }

  /** Keys wait until the editor has closed, or a view has opened, so that none goes astray. */
  async #open(name: string): Promise<void> {
    const [ctx, chat] = [this.#ctx, this.#chat];
    const { composer, dialogs } = chat;
    if (name === "ctrl+g") {
      const { edit } = await import("./_desktop.ts");
      composer.text = await chat.tty.lend(() => edit(ctx, composer.text));
    } else if (name === "ctrl+v" || name === "alt+v") {
      const { pastedImage } = await import("./_desktop.ts");
      composer.insert(`${composer.images.add(await pastedImage(ctx))} `);
    } else if (name === "ctrl+r" && !dialogs.isOpen) {
      const [{ pickTyped }, typed] = await Promise.all([import("./_pickers.ts"), composer.history.all()]);
      pickTyped(dialogs, typed).then((text) => {
        if (text === undefined) return;
        composer.take();
        composer.text = text;
      });
    } else if (name === "ctrl+t" && !dialogs.isOpen) {
      const [{ showJobs }] = await Promise.all([import("./_jobs.ts"), loadGrammars()]);
      showJobs(ctx, chat);
    }
  }

  /** Runs a command, or gives the model a message. Keys do not wait for either. */
  async send(text: string, how: "steer" | "followup"): Promise<void> {
    if (!text.trim()) return;
    const { agent, composer } = this.#chat;
    this.#sending++;
    try {
      await loadGrammars();
      const result = await conversation(this.#ctx).command(agent, this.#lineOf(text));
      // A command that exists is in the log, and is shown from there.
      if (result?.unknown) throw new Error(result.text);
      if (result) return;
      await conversation(this.#ctx).submit(agent, await composer.images.inputOf(text.trimEnd()), {
        steer: how === "steer",
      });
      for (const label of composer.images.missingIn(text)) this.#chat.tell(`${label} was sent as text, with no image.`);
    } catch (error) {
      // A command that leaves the conversation ends after its log has closed.
      if (this.#ctx.get("agents")?.get(agent.id) !== agent) return;
      composer.text ||= text;
      this.#chat.tell(messageOf(error), true);
    } finally {
      this.#sending--;
    }
  }

  /** Stops the turn and any command. Messages that were waiting go back into the composer. */
  stop(): void {
    const { agent, composer } = this.#chat;
    const unsent = waiting(agent);
    conversation(this.#ctx).stop(agent);
    if (unsent.length) composer.restore(unsent);
  }

  /** Stopping ends jobs too, and a stray Esc must not take down a server. */
  #isBusy(): boolean {
    const { agent } = this.#chat;
    const isAwaiting = this.#ctx.get("jobs")?.list(agent).some((job) => job.awaited && isLive(job));
    return agent.status === "running" || isAwaiting || this.#sending > 0 || waiting(agent).length > 0;
  }

  #lineOf(text: string): string {
    // What follows a command is logged, and after this one it would be a key.
    if (/^\/login\s/.test(text)) return "/login";
    const { agent } = this.#chat;
    const command = commandIn(text) ?? /^\/shell\s(.*)/s.exec(text)?.[1];
    if (command !== undefined && isShellRunning(agent)) {
      throw new TenonError("USAGE", "Your last command is still running. Wait for it, or press esc to stop it.");
    }
    if (commandIn(text) !== undefined) {
      if (this.#ctx.get("commands")?.find(SHELL, agent)?.execute === shell.execute) return `/${SHELL} ${command}`;
      throw new TenonError("USAGE", `! stands for /${SHELL}, and another command has that name. Rename that one.`);
    }
    const name = text.startsWith("/") ? text.slice(1).trimEnd() : "";
    return ALIASES.has(name) && !this.#ctx.get("commands")?.find(name, agent) ? `/${ALIASES.get(name)}` : text;
  }
}
