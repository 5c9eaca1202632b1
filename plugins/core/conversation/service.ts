import { type Context, TenonError } from "tenon";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type Agent, type AgentOptions, currentAgent, problemOf } from "../agents/mod.ts";
import { checkSchema } from "../answers/mod.ts";
import type { Command } from "../commands/mod.ts";
import { type Content, pluginMessage, textOf, userMessage } from "../llm/mod.ts";
import { checkFolder, type Conversation, type Input, type Result, unheardIn } from "./mod.ts";

export const name = "conversation/service";
export const inject = ["agents"] as const;

const INTERRUPTED = { ok: false, problem: "The run was interrupted." };

export function apply(ctx: Context<typeof inject>): void {
  const opening = new Map<string, Promise<Agent>>();
  /** Aborts the commands that are running in a session. */
  const commandStops = new WeakMap<Agent, AbortController>();

  ctx.on("agent/cancelled", ({ agent, cause }) => {
    if (cause.kind !== "user" && cause.kind !== "disposed") return;
    commandStops.get(agent)?.abort();
    commandStops.delete(agent);
  });

  async function open(caller: Context<[]>, options: AgentOptions): Promise<Agent> {
    const { resume, cwd } = options;
    if (!resume && cwd !== undefined) await checkFolder(ctx, cwd);
    const live = resume && await currentAgent(ctx, resume);
    if (live) return checked(live);
    return caller.get("agents")!.create({
      ...options,
      ...options.fork && { delegationDepth: 0 },
      setup(agent) {
        checked(agent);
        return options.setup?.(agent);
      },
    });
  }

  const submit: Conversation["submit"] = async (agent, input, { steer } = {}) => {
    const message = userMessage(await contentOf(ctx, input));
    return steer ? agent.steer(message) : agent.followup(message);
  };

  const command: Conversation["command"] = async (agent, line) => {
    const { signal } = commandStops.getOrInsertComputed(agent, () => new AbortController());
    return await ctx.get("commands")?.execute(agent, line, signal);
  };

  const stop: Conversation["stop"] = (agent, options) => agent.cancel({ kind: "user", message: "Stopped." }, options);

  const run: Conversation["run"] = async (agent, input, { signal, until, schema, commands = true, once }) => {
    if (signal.aborted) return { ...INTERRUPTED, text: "" };
    if (schema) await checkSchema(schema, "The output schema", "INVALID_PARAMS");
    const onAbort = () => stop(agent);
    signal.addEventListener("abort", onAbort);
    try {
      const wasGiven = once && hadInput(agent);
      const firstSeq = agent.session.events.length;
      // What is still queued never reached the model, and is sent anew.
      if (once && !wasGiven) { for (const { id } of Object.values(agent.inbox).flat()) agent.discard(id); }
      const said = commands ? await command(agent, lineOf(input)) : undefined;
      if (said?.ok === false) return { ok: false, problem: said.text, text: "", command: said };
      const output = schema && await import("./_output.ts");
      if (!wasGiven) output?.announceSchema(agent, schema!);
      if (!said && !wasGiven) await submit(agent, input);
      if (wasGiven) goOn(agent);
      // It may have come while an image was being stored.
      if (signal.aborted) stop(agent);
      const settled = until === "idle"
        ? await agent.whenIdle()
        // Whatever holds the agent, or wakes it again, an interrupted run ends.
        : await unlessAborted(agent.whenSettled(), signal).catch((error) => {
          if (!signal.aborted) throw error;
          return agent.dispose();
        });
      const outcome = signal.aborted ? INTERRUPTED : settled;
      const result = resultOf(agent, firstSeq, { ...outcome, command: said });
      if (!output || !result.ok) return result;
      if (!result.end) return { ...result, ok: false, problem: "No model answered, so nothing fits the schema." };
      return { ...result, ...await output.fitAnswer(agent, result.text, schema) };
    } finally {
      signal.removeEventListener("abort", onAbort);
    }
  };

  ctx.inject(["commands"], ({ commands }) => commands.register(RETRY));
  ctx.provide("conversation", (caller): Conversation => ({
    open(options = {}) {
      const id = options.resume;
      if (!id) return open(caller, options);
      // Two tabs may reach for a stored session at once.
      return opening.getOrInsertComputed(id, () => open(caller, options).finally(() => opening.delete(id)));
    },
    submit,
    command,
    run,
    stop,
  }));
}

function checked(agent: Agent): Agent {
  const { id, origin, parentSession } = agent.session.header;
  if (origin !== "subagent") return agent;
  throw new TenonError(
    "DELEGATED_SESSION",
    `Session ${id} is a subagent's; write to its parent, ${parentSession}, or go on with a copy: --fork ${id}.`,
  );
}

const RETRY: Command = {
  name: "retry",
  description: "Go on with a turn that failed or was stopped",
  yields: true,
  execute({ agent }) {
    const end = agent.session.latest("turn/end")?.data.reason;
    if (agent.status === "running" || !end || end.kind === "completed") {
      throw new TenonError("NOTHING_TO_RETRY", "The last turn did not fail, so there is nothing to try again.");
    }
    const unheard = unheardIn(agent.session);
    if (unheard.length === 0) goOn(agent);
    for (const { content } of unheard) agent.steer(userMessage(content));
  },
};

function goOn(agent: Agent): void {
  agent.followup(pluginMessage("conversation", "Your last turn ended early. Go on from where it stopped."));
}

function hadInput({ session }: Agent): boolean {
  return session.events.some(({ type, data }) => type === "user/message" && data.source.kind === "user");
}

/** What the log says since `firstSeq`, where `known` does not say otherwise. */
function resultOf({ session }: Agent, firstSeq: number, known: Partial<Result>): Result {
  const [ended, reply] = [session.latest("turn/end"), session.latest("assistant/message")];
  const end = ended && ended.seq >= firstSeq ? ended.data.reason : undefined;
  const problem = known.ok === undefined ? end && problemOf(end) : known.problem;
  const result = { ok: known.ok ?? !problem, problem, end, command: known.command };
  if (!reply || reply.seq < firstSeq) return { ...result, text: known.command?.text ?? "" };
  // What the model said on its way to a call that was never followed up is no answer.
  const { content } = reply.data.message;
  return { ...result, text: result.ok || !content.some(({ type }) => type === "tool-call") ? textOf(content) : "" };
}

/** The text that may be a command. */
function lineOf(input: Input): string {
  if (typeof input === "string") return input;
  return input[0]?.type === "text" ? textOf(input.filter((block) => block.type === "text")) : "";
}

/** A prompt as it is logged: its images are stored and replaced by references. */
async function contentOf(ctx: Context<[]>, input: Input): Promise<Content[]> {
  const blocks = typeof input === "string" ? [{ type: "text", text: input } as const] : input;
  const images = blocks.flatMap((block) => block.type === "image" ? [{ data: Uint8Array.fromBase64(block.data) }] : []);
  const saved = images.length ? await ctx.get("attachments")?.saveImages(images) : [];
  if (!saved) throw new TenonError("INVALID_PARAMS", 'Cannot take an image: the row "attachments" is not mounted.');
  if (blocks.every((block) => block.type === "text" && !block.text.trim())) {
    throw new TenonError("INVALID_PARAMS", "The prompt is blank.");
  }
  return blocks.map((block) =>
    block.type === "image" ? { type: "image", attachment: saved.shift()! } : { type: "text", text: block.text }
  );
}
