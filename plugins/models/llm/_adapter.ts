/** One attempt at a reply, on whichever wire the provider speaks. */
import {
  type Block,
  type Chunk,
  demandOf,
  type Failure,
  foldMessages,
  LlmError,
  type Message,
  type Request,
} from "../../core/llm/mod.ts";
import { promptTokens } from "../../core/tokens/mod.ts";
import { Draft, type Model } from "../wire/mod.ts";
import { connect, type Connection } from "./_client.ts";
import { blamedParts, lowerCap } from "./_concessions.ts";
import { Conversation, type Recipient } from "./_conversation.ts";
import { failureOf } from "./_failure.ts";
import { type FileKind, loadFiles } from "./_files.ts";
import { blocksOf, finishOf } from "./_finish.ts";
import type { ProviderContext } from "./_provider.ts";
import { marksCache, type Provider } from "./_settings.ts";
import { readStream } from "./_stream.ts";
import { soundTools } from "./_tools.ts";
import type {} from "./mod.ts";

const CHARS_PER_TOKEN = 4;
/** What the user is told that a request goes on without. The rest changes nothing that the model reads. */
const NOTABLE: Record<string, string> = {
  image: "images",
  pdf: "PDFs",
  signatures: "the model's earlier reasoning",
  schema: "the server enforcing the schema",
};

/** What a server has refused of a session's requests, and that session's history without it. */
interface Terms extends Pick<Recipient, "refused" | "stale"> {
  folds: Map<string, (messages: readonly Message[]) => Conversation>;
  /** What the user is yet to be told of that. */
  notices: string[];
}

export class Streamer {
  #usual: Terms = { refused: new Set(), stale: new Set(), folds: new Map(), notices: [] };
  /** By session and model. */
  #conceded = new Map<string, Terms>();
  #hasWarnedOfCut = false;

  constructor(readonly ctx: ProviderContext, readonly provider: Provider) {}

  async *stream(request: Request, model: Model): AsyncIterable<Chunk> {
    const connection = await connect(this.ctx, this.provider);
    const viewer = `${request.sessionId} ${model.id}`;
    const known = this.#conceded.get(viewer) ?? this.#usual;
    const { response, promptLength, terms } = await this.#send(request, model, connection, known);
    // Only what got a request through is kept, since a refusal may have been blamed on the wrong part.
    // Of requests that overlap, the first to get through speaks for all.
    if (terms !== known && (this.#conceded.get(viewer) ?? this.#usual) === known) {
      this.#conceded.set(viewer, terms);
      for (const notice of terms.notices.splice(0)) this.ctx.warn(notice);
    }
    const draft = new Draft();
    try {
      yield* readStream(response, draft, new connection.wire.Reader(draft), this.provider);
    } catch (error) {
      // What the server has counted, it charges for.
      if (draft.usage) yield { type: "usage", usage: draft.usage };
      throw new LlmError(failureOf(error, this.provider, connection.key), { cause: error });
    }
    const indexed = blocksOf(draft);
    for (const [index, block] of indexed) yield { type: "block-end", index, block };

    const blocks = indexed.map(([, block]) => block);
    if (draft.usage) this.#warnIfCut(promptTokens(draft.usage), promptLength);
    const usage = draft.usage ?? {
      inputTokens: tokensIn(promptLength + JSON.stringify(request.tools ?? "").length),
      outputTokens: tokensIn(blocks.reduce((sum, block) => sum + lengthOf(block), 0)),
      estimated: true,
    };
    yield { type: "usage", usage };
    yield { type: "finish", reason: finishOf(draft, blocks) };
  }

  async #send(
    request: Request,
    model: Model,
    connection: Connection,
    terms: Terms,
    refusal?: Failure,
  ): Promise<{ response: Response; promptLength: number; terms: Terms }> {
    const { client, wire, key } = connection;
    const kinds = (["image", "pdf"] as const).filter((kind) => model[`${kind}s`] && !terms.refused.has(kind));
    const sentKinds = await loadFiles(request.messages, kinds, this.ctx.get("attachments"));
    const conversation = this.#conversationOf(request, connection, terms, kinds);
    const promptLength = (request.system?.length ?? 0) + conversation.textLength;
    const wanted = request.maxTokens ?? (this.provider.api === "messages" ? model.maxTokens : undefined);
    const maxTokens = wanted && Math.min(wanted, conversation.cap);
    const asked = { ...request, maxTokens, tools: soundTools(request.tools) };
    const { fields, lead } = wire.head(terms.refused.has("schema") ? inWords(asked) : asked, model, conversation.to);
    try {
      using body = conversation.wrap({ ...fields, ...this.provider.body }, lead);
      const { origin, pathname } = this.provider.url;
      const url = `${origin}${pathname.replace(/\/$/, "")}${wire.path}`;
      this.ctx.emit("llm/posted", { request, url, bytes: body.bytes, headLength: body.headLength, refusal });
      const options = { body: body.bytes, headers: { "content-type": "application/json" }, signal: request.signal };
      return { response: await client.post(wire.path, options).asResponse(), promptLength, terms };
    } catch (error) {
      const failure = failureOf(error, this.provider, key);
      const lower = maxTokens && lowerCap(failure, maxTokens, model.contextWindow! - tokensIn(promptLength));
      const part = blamedParts(failure, wire, sentKinds).find((part) => canGiveUp(part, terms, request));
      if (lower) conversation.cap = lower;
      else if (!part) throw new LlmError(failure, { cause: error });
      return this.#send(request, model, connection, lower ? terms : without(part!, terms, request, failure), failure);
    }
  }

  #conversationOf({ model, messages }: Request, { wire }: Connection, terms: Terms, files: FileKind[]): Conversation {
    const fold = terms.folds.getOrInsertComputed(`${files} ${model}`, () => {
      const { provider: dialect, provider: { name: provider, api } } = this;
      const to = { ...terms, provider, model, api, wire, dialect, files, marksCache: marksCache(dialect, model) };
      return foldMessages(() => new Conversation(to), (conversation, message) => conversation.add(message));
    });
    return fold(messages);
  }

  /** Far fewer tokens than the text can make, or fewer than it should and as many as a small default window holds. */
  #warnIfCut(counted: number, promptLength: number): void {
    const fillsWindow = [2048, 4096, 8192].some((window) => Math.abs(counted - window) <= 4);
    if (this.#hasWarnedOfCut || counted < 2000 || counted * (fillsWindow ? 1.25 : 3) >= tokensIn(promptLength)) return;
    this.#hasWarnedOfCut = true;
    this.ctx.warn(
      `${this.provider.url.host} counted ${counted} prompt tokens of about ${tokensIn(promptLength)} sent, so it may ` +
        "be cutting the prompt. Raise its window (for Ollama, OLLAMA_CONTEXT_LENGTH) and give the same --context-window.",
    );
  }
}

/** Each part is given up once, which is what ends the tries. */
function canGiveUp(part: string, { refused, stale }: Terms, { messages, schema }: Request): boolean {
  if (part === "signatures") return signedIn(messages).some((id) => !stale.has(id));
  return !refused.has(part) && (part !== "schema" || schema !== undefined);
}

/** Only the signatures so far are given up. Those to come are made for the history as it is then sent. */
function without(part: string, { refused, stale, notices }: Terms, { messages }: Request, failure: Failure): Terms {
  return {
    refused: new Set([...refused, part]),
    stale: part === "signatures" ? new Set([...stale, ...signedIn(messages)]) : stale,
    folds: new Map(),
    notices: NOTABLE[part] ? [...notices, `going on without ${NOTABLE[part]}: ${failure.message}`] : notices,
  };
}

function signedIn(messages: readonly Message[]): string[] {
  return messages.filter(({ content }) => content.some((block) => "wire" in block)).map(({ id }) => id);
}

/** For a server that takes no schema. */
function inWords({ schema, system, ...request }: Request): Request {
  const demand = schema && !system?.includes(demandOf(schema)) && demandOf(schema);
  return { ...request, system: [system, demand].filter(Boolean).join("\n\n") || undefined };
}

function tokensIn(length: number): number {
  return Math.ceil(length / CHARS_PER_TOKEN);
}

function lengthOf(block: Block): number {
  return "text" in block ? block.text.length : "arguments" in block ? block.arguments.length : 0;
}
