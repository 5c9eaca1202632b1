/** Chat in the terminal. All that it shows of a conversation is a projection of the session's log. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { print } from "../../../kernel/boot/mod.ts";
import { conversation, startOptions } from "../../core/conversation/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import { describeBill } from "../../core/tokens/mod.ts";
import { Chat } from "./_chat.ts";
import { commandsOf } from "./_commands.ts";
import { dim } from "./_style.ts";

export const name = "tui/chat";
/** The rest is looked up when needed, so that the chat outlives a reload of any other row. */
export const inject = ["app"] as const;
export const Config = z.strictObject({
  continue: z.boolean().optional().describe("Open this folder's last conversation"),
  resume: z.string().optional().describe("Open the conversation with this id"),
  fork: z.string().optional().describe("Open a copy of the conversation with this id"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    if (!Deno.stdin.isTerminal() || !Deno.stdout.isTerminal()) {
      throw new TenonError("USAGE", 'The chat needs a terminal. In a pipe or a script, give a task: tenon "task".');
    }
    const chat = new Chat(ctx, await conversation(ctx).open(await startOptions(ctx, config)));
    {
      using _ = chat;
      await connect(ctx, chat);
      await chat.run(signal);
    }
    const { id, session } = chat.agent;
    const bill = await ctx.get("costs")?.of(session);
    if (bill?.usage.outputTokens && !signal.aborted) print(`\n${dim(describeBill(bill))}\n`);
    const isKept = session.surface.length > 0 && ctx.get("sessionStore")?.locate(id);
    if (isKept && !signal.aborted) print(`\n${dim(`To go on: tenon --resume ${id}`)}\n`);
    return 0;
  });
}

async function connect(ctx: Context<typeof inject>, chat: Chat): Promise<void> {
  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (agent !== chat.agent) return;
    chat.feed?.onChunk(chunk);
    chat.redraw();
  });
  ctx.on("tools/progress", ({ exec, output }) => {
    if (exec.agent !== chat.agent) return;
    chat.feed?.onProgress(exec.callId, output);
    chat.redraw();
  });
  ctx.on("session/event", ({ session, event }) => {
    if (session === chat.agent.session) chat.feed?.onEvent(event);
    chat.redraw();
  });
  for (const event of ["agent/status", "job/status", "app/changed"] as const) ctx.on(event, chat.redraw);
  ctx.on("agent/error", ({ agent, error }) => {
    if (agent === chat.agent && /^AUTH$|_CREDENTIAL$/.test(error.code)) chat.tell("Type /login to store a key.");
  });
  ctx.on("agent/disposed", ({ agent }) => agent === chat.agent ? chat.reopen() : chat.redraw());

  const pickers = () => import("./_pickers.ts");
  ctx.on("llm/pick", async ({ agent: { config }, offers, signal }) => {
    const current = `${config.provider}/${config.model}`;
    return await (await pickers()).pickModel(chat.dialogs, current, offers, signal) ?? null;
  });
  ctx.on(
    "checkpoints/pick",
    async ({ points, signal }) => (await pickers()).pickRewind(chat.dialogs, points, signal),
  );
  ctx.on("checkpoints/rewound", ({ open, message, text, left }) => {
    const draft = textOf(message.content);
    if (!open) chat.composer.text = draft;
    else {chat.switchTo(open, () => {
        chat.composer.text = draft;
        chat.tell(text, left.length > 0);
      });}
    return true;
  });

  ctx.on("approval/request", async (request) => (await import("./_approval.ts")).approve(chat, request));
  await ctx.inject(["userQuestions"], ({ userQuestions }) => {
    userQuestions.registerProvider({ ask: async (request) => (await import("./_asking.ts")).ask(chat, request) });
  });
  await ctx.inject(["commands"], ({ commands }) => {
    // A command of the person's own keeps its name.
    for (const command of commandsOf(ctx, chat)) if (!commands.find(command.name)) commands.register(command);
  });
}
