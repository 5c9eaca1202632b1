/** What keys do to the conversation. A dialog has the first say, then the composer. */
import { type Context, messageOf } from "tenon";
import { conversation } from "../../core/conversation/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import { isLive } from "../../work/jobs/mod.ts";
import type { Chat } from "./_chat.ts";
import { loadGrammars } from "./_code.ts";
import type { Key } from "./_keys.ts";
import { waiting } from "./_status.ts";

/** Names that people bring from other tools. */
const ALIASES = new Map([["clear", "new"], ["exit", "quit"]]);

export class Controls {
  #ctx: Context<[]>;
  #chat: Chat;
  /** How many slash commands and messages are on their way. */
  #sending = 0;

  constructor(ctx: Context<[]>, chat: Chat) {
    [this.#ctx, this.#chat] = [ctx, chat];
  }

  async press(key: Key): Promise<void> {
    const chat = this.#chat;
    const { agent, composer, tip } = chat;
    const { name } = key;
    chat.tip = undefined;
    if (name === "ctrl+z") return chat.suspend();
    if (name === "ctrl+o" || name === "ctrl+l") return chat.drawAnew(name === "ctrl+o");
    if (chat.dialogs.press(key)) return;
    if (name === "ctrl+d" && !composer.text) return chat.quit();
    const last = name === "up" && !composer.text && waiting(agent).at(-1);
    if (last && agent.discard(last.id)) return void (composer.text = textOf(last.content));
    if (await composer.press(key)) return;

    const isRunning = agent.status === "running";
    const plan = this.#ctx.get("planMode");
    if (name === "enter") this.send(composer.take(), isRunning ? "steer" : "followup");
    else if (name === "tab" && isRunning) this.send(composer.take(), "followup");
    else if (name === "shift+tab") plan?.set(agent, !plan.get(agent));
    else if (name === "ctrl+c" && composer.text) composer.take();
    else if ((name === "escape" || name === "ctrl+c") && this.#isBusy()) this.stop();
    else if (name === "ctrl+c" && tip) chat.quit();
    else if (name === "ctrl+c") chat.tip = "Press ctrl+c again to quit";
  }

  /** Runs a command, or gives the model a message. Keys do not wait for either. */
  async send(text: string, how: "steer" | "followup"): Promise<void> {
    if (!text.trim()) return;
    const { agent, composer } = this.#chat;
    this.#sending++;
    try {
      await loadGrammars();
      const result = await conversation(this.#ctx).command(agent, this.#lineOf(text));
      if (!result) await conversation(this.#ctx).submit(agent, text.trimEnd(), { steer: how === "steer" });
      // A command that exists is in the log, and is shown from there.
      else if (result.unknown) throw new Error(result.text);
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
    const unsent = waiting(agent).map(({ content }) => textOf(content));
    conversation(this.#ctx).stop(agent);
    if (unsent.length) composer.text = [...unsent, composer.text].filter(Boolean).join("\n");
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
    const name = text.startsWith("/") ? text.slice(1).trimEnd() : "";
    return ALIASES.has(name) && !this.#ctx.get("commands")?.find(name, this.#chat.agent)
      ? `/${ALIASES.get(name)}`
      : text;
  }
}
