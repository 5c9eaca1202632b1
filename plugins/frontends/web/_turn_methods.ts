/** What a person does inside a session: writing, answering, and stopping what is at work. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { LASTING } from "../../core/approval/mod.ts";
import { commandIn, conversation, type Input, SHELL, shell } from "../../core/conversation/mod.ts";
import type { Rewound } from "../../execution/checkpoints/mod.ts";
import { method, need } from "./_api.ts";
import type { Feed } from "./_feed.ts";
import { About, permit } from "./_session_methods.ts";

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("image"), data: z.string() }),
]);
/** `images` are the ids that `attach` gave, and go before the blocks. */
const Written = About.extend({
  blocks: z.array(Block),
  images: z.array(z.string()).default([]),
  timeZone: z.string().optional(),
});
const Answer = z.object({ id: z.string(), selected: z.array(z.string()), custom: z.string().optional() });

export function turnMethods(ctx: Context<["app"]>, feed: Feed) {
  const zones = new WeakMap<Agent, string | undefined>();
  ctx.on("context/time-zone", ({ agent }, next) => zones.get(agent) ?? next());

  const rewinds = new WeakMap<Agent, Rewound>();
  ctx.on("checkpoints/rewound", (rewound) => Boolean(rewinds.set(rewound.agent, rewound)));

  const open = (id: string) => conversation(ctx).open({ resume: id });

  /** Opens the conversation that a rewind leads to, with the permission that is in force and not the one of that time. */
  async function follow(agent: Agent, { open }: Rewound): Promise<Agent> {
    if (!open) return agent;
    const copy = await conversation(ctx).open(open);
    feed.changed("sessions");
    const [now, then] = [agent, copy].map(({ session }) => session.latest("sandbox/mode")?.data.mode);
    if (now !== then) await permit(ctx, copy, now);
    const planMode = ctx.get("planMode");
    if (planMode?.get(agent)) planMode.set(copy, true);
    return copy;
  }

  /** `!ls` is `/shell ls`. */
  function longForm(agent: Agent, line: string): string {
    const command = commandIn(line);
    if (command === undefined) return line;
    if (ctx.get("commands")?.find(SHELL, agent)?.execute === shell.execute) return `/${SHELL} ${command}`;
    throw new TenonError("USAGE", `! stands for /${SHELL}, and another command has that name. Rename that one.`);
  }

  async function inputOf({ blocks, images }: z.infer<typeof Written>): Promise<Input> {
    const stored = await Promise.all(images.map((id) => need(ctx, "attachments").readImage({ id })));
    return [...stored.map(({ data }) => ({ type: "image", data: data.toBase64() } as const)), ...blocks];
  }

  return {
    /** Stores an image, so that a draft need hold only its id. */
    attach: method(
      z.object({ data: z.string() }),
      async ({ data }) => (await need(ctx, "attachments").saveImage({ data: Uint8Array.fromBase64(data) })).id,
    ),
    prompt: method(Written.extend({ steer: z.boolean().optional() }), async (written) => {
      const agent = await open(written.id);
      zones.set(agent, written.timeZone);
      if (agent.session.latest("session/archived")?.data.archived) {
        await need(ctx, "sessionQuery").archive(agent.id, false);
      }
      await conversation(ctx).submit(agent, await inputOf(written), { steer: written.steer });
    }),
    /** Sends a message in place of the one that began `turn`. That happens in a copy, whose id this gives. */
    resend: method(Written.extend({ turn: z.int(), files: z.boolean() }), async (written) => {
      const [agent, input] = [await open(written.id), await inputOf(written)];
      if (input.length === 0) throw new TenonError("INVALID_PARAMS", "The message is blank.");
      const rewound = await need(ctx, "checkpoints").rewind(
        agent,
        written.turn,
        written.files ? "both" : "conversation",
      );
      if (rewound.left.length) ctx.warn(rewound.text);
      const copy = await follow(agent, rewound);
      zones.set(copy, written.timeZone);
      await feed.warnings.about(copy.id, () => conversation(ctx).submit(copy, input));
      return copy.id;
    }),
    /** Null if the line is for the model. After a rewind, `next` is the session to show and the message to offer. */
    command: method(About.extend({ line: z.string() }), async ({ id, line }) => {
      const agent = await open(id);
      const result = await conversation(ctx).command(agent, longForm(agent, line));
      const rewound = rewinds.get(agent);
      rewinds.delete(agent);
      if (!result) return null;
      return { ...result, next: rewound && { id: (await follow(agent, rewound)).id, message: rewound.message } };
    }),
    /** What was queued stays queued, so that nothing typed is lost. */
    stop: method(About, ({ id }) => {
      const agent = ctx.get("agents")?.get(id);
      if (agent) conversation(ctx).stop(agent, { keepInbox: true });
    }),
    /** Takes a message out of the queue, for good or to be sent now. False if its turn has come already. */
    unqueue: method(About.extend({ messageId: z.string(), steer: z.boolean() }), async ({ id, messageId, steer }) => {
      const agent = await open(id);
      const message = Object.values(agent.inbox).flat().find((each) => each.id === messageId);
      if (!message || !agent.discard(messageId)) return false;
      if (steer) agent.steer(message);
      return true;
    }),
    approve: method(
      z.object({
        askId: z.string(),
        outcome: z.enum(["allowed-once", ...LASTING, "rejected"]),
        reason: z.string().optional(),
      }),
      ({ askId, ...answer }) => feed.asks.answer(askId, "approval", answer),
    ),
    answer: method(
      z.object({ askId: z.string(), answers: z.array(Answer) }),
      ({ askId, answers }) => feed.asks.answer(askId, "questions", answers),
    ),
    kill: method(
      About.extend({ jobId: z.string() }),
      async ({ id, jobId }) => await need(ctx, "jobs").stop(await open(id), jobId),
    ),
    jobOutput: method(About.extend({ jobId: z.string() }), ({ id, jobId }) => {
      const agent = ctx.get("agents")?.get(id);
      return agent ? need(ctx, "jobs").tail(agent, jobId) : "";
    }),
    /** Its parent's turn goes on, and reads why. */
    stopSubagent: method(About, ({ id }) => {
      ctx.get("agents")?.get(id)?.cancel({ kind: "user", message: "The user stopped it." });
    }),
    seen: method(z.object({ warnings: z.array(z.string()) }), ({ warnings }) => feed.warnings.seen(warnings)),
    dismiss: method(z.object({ warning: z.string() }), ({ warning }) => feed.warnings.dismiss(warning)),
  };
}
