/** The slash commands that only a terminal needs. */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Command } from "../../core/commands/mod.ts";
import { shell } from "../../core/conversation/mod.ts";
import type { Chat } from "./_chat.ts";
import { login } from "./_login.ts";

export function commandsOf(ctx: Context<["app"]>, chat: Chat): Command[] {
  async function choose(agent: Agent, signal: AbortSignal): Promise<string | undefined> {
    const stored = await ctx.get("sessionStore")?.list() ?? [];
    const others = stored.filter(({ id, origin, archived }) => id !== agent.id && !origin && !archived);
    if (!others.length) throw new TenonError("SESSION_NOT_FOUND", "There is no other conversation to resume.");
    return (await import("./_pickers.ts")).pickSession(chat.dialogs, others, agent.cwd, signal);
  }

  return [
    {
      name: "help",
      description: "Show the commands and the keys",
      execute: async ({ agent }) => (await import("./_help.ts")).help(ctx.get("commands")!.list(agent)),
    },
    shell,
    {
      name: "copy",
      description: "Copy the last answer, or a block of its code",
      execute: async ({ signal }) => (await import("./_copy.ts")).copyAnswer(ctx, chat, signal),
    },
    {
      name: "jobs",
      description: "Watch background jobs and subagents, or stop one",
      execute: async ({ signal }) => (await import("./_jobs.ts")).showJobs(ctx, chat, signal),
    },
    {
      name: "new",
      description: "Start a new conversation",
      execute: ({ agent }) => chat.switchTo({ cwd: agent.cwd, config: agent.config }),
    },
    {
      name: "resume",
      description: "Go on with an earlier conversation",
      hint: "[id]",
      async execute({ agent, input, signal }) {
        const resume = input.trim() || await choose(agent, signal);
        if (resume && resume !== agent.id) chat.switchTo({ resume });
      },
    },
    {
      name: "login",
      description: "Store an API key for the model's provider",
      execute: ({ agent, signal }) => login(ctx, agent, chat.dialogs, signal),
    },
    { name: "quit", description: "Leave; tenon -c comes back", execute: () => chat.quit() },
  ];
}
