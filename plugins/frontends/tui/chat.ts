/** Chat in the terminal. All that it shows of a conversation is a projection of the session's log. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { print } from "../../../kernel/boot/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { conversation, startOptions } from "../../core/conversation/mod.ts";
import { describeBill } from "../../core/tokens/mod.ts";
import { NOTIFY } from "./_attention.ts";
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
  notify: z.enum(NOTIFY).default("auto").describe(
    "How it calls you: auto is a notification where the terminal has them, else the bell",
  ),
  notifyAfterMs: z.int().min(0).default(10_000).describe("The end of shorter work is not announced"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    if (!Deno.stdin.isTerminal() || !Deno.stdout.isTerminal()) {
      throw new TenonError("USAGE", 'The chat needs a terminal. In a pipe or a script, give a task: tenon "task".');
    }
    const chat = new Chat(ctx, await conversation(ctx).open(await startOptions(ctx, config)), config.notify);
    {
      using _ = chat;
      await connect(ctx, chat);
      announceEnds(ctx, chat, config);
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

function announceEnds(ctx: Context<[]>, chat: Chat, { notify, notifyAfterMs }: z.infer<typeof Config>): void {
  let startedAt = 0;
  ctx.on("agent/status", ({ agent, status }) => {
    if (agent !== chat.agent) return;
    if (status === "running") return void (startedAt = performance.now());
    const wasStopped = agent.session.latest("turn/end")?.data.reason.kind === "aborted";
    if (!wasStopped && performance.now() - startedAt >= notifyAfterMs) chat.tty.alert(notify, "Tenon has finished");
  });
  ctx.on("job/status", ({ agent, job: { kind, label, status, detail } }) => {
    if (agent !== chat.agent || kind === "subagent" || (status !== "completed" && status !== "failed")) return;
    const end = status === "failed" ? `failed (${detail})` : "finished";
    chat.tell(`In the background, ${oneLine(label, 80)} ${end}. Press ctrl+t for its output.`, status === "failed");
  });
}

async function connect(ctx: Context<typeof inject>, chat: Chat): Promise<void> {
  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (agent !== chat.agent) return;
    chat.feed?.onChunk(chunk);
    chat.redraw();
  });
  ctx.on("tools/progress", ({ exec, coloured }) => {
    if (exec.agent !== chat.agent) return;
    chat.feed?.onProgress(exec.callId, coloured.trimEnd());
    chat.redraw();
  });
  ctx.on("session/event", ({ session, event }) => {
    if (session === chat.agent.session) chat.feed?.onEvent(event);
    chat.redraw();
  });
  for (const event of ["agent/status", "job/status", "app/changed"] as const) ctx.on(event, chat.redraw);
  ctx.on("agent/error", ({ agent, error }) => {
    if (agent !== chat.agent) return;
    const lacksKey = /^AUTH$|_CREDENTIAL$/.test(error.code);
    chat.tell(lacksKey ? "Type /login to store a key, and then /retry." : "Type /retry to try again.");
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
    const onOpen = () => {
      chat.composer.restore([message]);
      chat.tell(text, left.length > 0);
    };
    if (open) chat.switchTo(open, onOpen);
    else chat.composer.restore([message]);
    return true;
  });

  ctx.on("approval/request", async (request) => (await import("./_approval.ts")).approve(chat, request));
  await ctx.inject(["userQuestions"], ({ userQuestions }) => {
    userQuestions.registerProvider({ ask: async (request) => (await import("./_asking.ts")).ask(chat, request) });
  });
  await ctx.inject(["commands"], ({ commands }) => {
    for (const command of commandsOf(ctx, chat)) commands.register({ ...command, yields: true });
  });
}
