/** Answers requests from a recording. The tools run for real, and each request is compared with the recorded one. */
import { type Context, TenonError } from "tenon";
import { Answers } from "../../../codemode/mod.ts";
import type {} from "../../context/compaction/mod.ts";
import type {} from "../../core/agents/mod.ts";
import { PURPOSES } from "../../core/answers/mod.ts";
import { type Block, type Chunk, type Request, textOf, type Usage } from "../../core/llm/mod.ts";
import type { SessionEvent, SessionHeader, StoredSession } from "../../core/sessions/mod.ts";
import { departures, type Exchange, exchangesIn, loadRecording } from "./_recording.ts";

/** One session's place in its recording. */
interface Track {
  id: string;
  folders: [recorded: string, now: string];
  exchanges: Iterator<Exchange, undefined>;
  summaries: string[];
  /** The answers to requests that made an answer fit an output schema, and to calls of `llm`. */
  mended: string[];
  answers: Answers;
  /** The number of messages compared so far, and the last of them. */
  compared: { count: number; last?: unknown };
}

export class Player {
  /** The parts of a request that have departed from the recording. Only the first time is reported for each. */
  readonly departed = new Set<string>();
  /** How many of the recorded session's own replies have been played. */
  played = 0;
  #recording?: Promise<StoredSession>;
  #tracks = new Map<string, Track>();

  constructor(readonly ctx: Context<["app"]>, readonly name: string) {
    ctx.on("llm/stream", (request) => this.#answer(request));
    ctx.on("tools/execute", async (exec, next) => {
      if (exec.name !== "llm") return next();
      const track = await this.#track({ sessionId: exec.agent?.id, messages: [] });
      return track.answers.take(ctx, exec) ?? ended(track, "answer to that call of llm");
    }, { prepend: true });
    ctx.on("agent/outcome", async ({ agent }, next) => {
      const outcome = await next();
      const departed = !outcome.problem && !agent.parent && this.departed.size;
      return departed ? { ok: false, problem: "The run departed from the recording." } : outcome;
    });
  }

  /** Read on first use, when the store is sure to be up. */
  recording(): Promise<StoredSession> {
    return this.#recording ??= loadRecording(this.ctx, this.name);
  }

  async #answer(request: Request): Promise<AsyncIterable<Chunk>> {
    const track = await this.#track(request);
    if (request.purpose) {
      const texts = request.purpose === PURPOSES.output ? track.mended : track.summaries;
      return stream([{ type: "text", text: texts.shift() ?? ended(track, `answer for ${request.purpose}`) }]);
    }
    const exchange = track.exchanges.next().value ?? ended(track, "reply");
    if (track.id === (await this.recording()).header.id) this.played++;
    const { turn, step, message, usage } = exchange.reply.data;
    const { count, last } = track.compared;
    const same = this.departed.has("messages") ? Infinity : request.messages[count - 1] === last ? count : 0;
    track.compared = { count: request.messages.length, last: request.messages.at(-1) };
    for (const [part, words] of departures(exchange, request, same, track.folders)) {
      if (this.departed.has(part)) continue;
      this.departed.add(part);
      this.ctx.warn(`replay departs at turn ${turn}, step ${step} (seq ${exchange.sent.seq} of ${track.id}): ${words}`);
    }
    return stream(message.content, usage);
  }

  async #track({ sessionId = "", messages }: Pick<Request, "sessionId" | "messages">): Promise<Track> {
    const known = this.#tracks.get(sessionId);
    if (known) return known;
    const header = this.ctx.get("sessions")?.get(sessionId)?.header;
    const child = header?.origin === "subagent" &&
      await this.#child(header, messages.map(({ content }) => textOf(content)));
    const { header: { id, cwd, seedLength = 0 }, events } = child || await this.recording();
    const from = child ? seedLength : 0;
    const summaries = events.slice(from).flatMap((event) =>
      event.type === "compaction/summary" ? [event.data.text] : []
    );
    const track: Track = {
      id,
      folders: [cwd, header?.cwd ?? cwd],
      exchanges: exchangesIn(events, from),
      summaries,
      mended: events.flatMap(({ type, data }) =>
        type === "output/value" && data.mended ? JSON.stringify(data.value) : []
      ),
      answers: new Answers(events.slice(from)),
      compared: { count: 0 },
    };
    this.#tracks.set(sessionId, track);
    return track;
  }

  /** The recorded subagent of the same parent that was given the same task. */
  async #child({ parentSession = "" }: SessionHeader, texts: string[]): Promise<StoredSession> {
    const store = this.ctx.get("sessionStore");
    const parent = this.#tracks.get(parentSession)?.id;
    const recorded = (await store?.list() ?? []).filter((log) =>
      log.origin === "subagent" && log.parentSession === parent
    );
    for (const { id } of recorded.reverse()) {
      const child = await store!.read(id);
      const task = firstInput(child.events.slice(child.header.seedLength));
      if (texts.includes(task) && !this.#tracks.values().some((track) => track.id === id)) return child;
    }
    throw new TenonError("REPLAY_ENDED", "The store holds no recording of a subagent with this task.");
  }
}

function firstInput(events: readonly SessionEvent[]): string {
  const queued = events.find((event) => event.type === "agent/inbox/spliced" && event.data.target === "next-turn");
  return queued?.type === "agent/inbox/spliced" ? textOf(queued.data.inserted[0].content) : "";
}

function ended({ id }: Track, wanted: string): never {
  throw new TenonError("REPLAY_ENDED", `The run departed from the recording: ${id} has no further ${wanted}.`);
}

async function* stream(content: readonly Block[], usage?: Usage): AsyncIterable<Chunk> {
  for (const [index, block] of content.entries()) {
    yield { type: "block-start", index, blockType: block.type };
    if ("text" in block) yield { type: `${block.type}-delta`, index, text: block.text };
    yield { type: "block-end", index, block };
  }
  if (usage) yield { type: "usage", usage };
  yield { type: "finish", reason: { kind: content.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop" } };
}
