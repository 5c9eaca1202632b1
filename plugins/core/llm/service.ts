import { codeOf, type Context, didYouMean, messageOf, Registry, TenonError } from "tenon";
import {
  type Adapter,
  type Block,
  type Chunk,
  type Failure,
  type Llm,
  LlmError,
  type Reply,
  type Request,
} from "./mod.ts";

export const name = "llm/service";

export function apply(ctx: Context<[]>): void {
  const routes = new Registry<{ provider: string; adapter: Adapter }>("adapter");

  ctx.provide("llm", (caller): Llm => {
    const providers = () => routes.list(caller.scope).map(({ provider }) => provider);
    const find = (provider: string) => routes.get(caller.scope, provider)?.adapter;
    const dispatch = (request: Request): AsyncIterable<Chunk> => {
      const adapter = find(request.provider);
      if (adapter) return adapter.stream(request);
      if (providers().length === 0) throw new TenonError("NO_ADAPTER", "No model provider is mounted.");
      const hint = didYouMean(request.provider, providers()) ||
        ` Use PROVIDER/ID with one of ${providers().join(", ")}, as in openai/${request.provider}/${request.model}.`;
      throw new TenonError("NO_ADAPTER", `There is no model provider "${request.provider}".${hint}`);
    };
    return {
      registerAdapter(names, adapter) {
        const added: (() => Promise<void>)[] = [];
        const remove = async () => void await Promise.all(added.map((dispose) => dispose()));
        try {
          for (const provider of names) added.push(routes.add(caller, provider, { provider, adapter }));
        } catch (error) {
          remove();
          throw error;
        }
        return remove;
      },
      providers,
      listModels: (provider) => find(provider)?.listModels?.(provider) ?? [],
      resolveModel: (provider, model) => find(provider)?.resolveModel?.(provider, model) ?? { id: model },
      retryPolicy: (provider) => find(provider)?.retryPolicy,
      endpoint: (provider) => find(provider)?.endpoint,
      async generate(request, onChunk) {
        await caller.announce("llm/request", Object.freeze(request));
        const reply = await collect(
          await caller.waterfall("llm/stream", request, () => attempt(request, dispatch)),
          onChunk,
        );
        if (reply.usage) caller.emit("llm/usage", { request, usage: reply.usage });
        return reply;
      },
    };
  });
}

/** An adapter's stream, with whatever it throws turned into a finish. */
async function* attempt(request: Request, dispatch: (request: Request) => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  try {
    request.signal?.throwIfAborted();
    yield* dispatch(request);
  } catch (error) {
    const failure = error instanceof LlmError ? error.failure : { code: codeOf(error), message: messageOf(error) };
    const aborted: Failure = { code: "ABORTED", message: "The request was cancelled." };
    yield {
      type: "finish",
      reason: request.signal?.aborted ? { kind: "aborted", failure: aborted } : { kind: "error", failure },
    };
  }
}

async function collect(stream: AsyncIterable<Chunk>, onChunk?: (chunk: Chunk) => void): Promise<Reply> {
  const blocks = new Map<number, Block>();
  const reply: Reply = {
    content: [],
    finish: { kind: "error", failure: { code: "STREAM_CLOSED", message: "The reply ended before it was finished." } },
  };
  for await (const chunk of stream) {
    if (chunk.type === "text-delta" || chunk.type === "reasoning-delta") {
      const open = blocks.get(chunk.index) as { text: string } | undefined;
      if (open) open.text += chunk.text;
      else blocks.set(chunk.index, { type: chunk.type === "text-delta" ? "text" : "reasoning", text: chunk.text });
    } else if (chunk.type === "block-end") blocks.set(chunk.index, chunk.block);
    else if (chunk.type === "usage") reply.usage = chunk.usage;
    else if (chunk.type === "finish") reply.finish = chunk.reason;
    onChunk?.(chunk);
  }
  reply.content = [...blocks].sort(([a], [b]) => a - b).map(([, block]) => block);
  if (!("failure" in reply.finish) && reply.finish.kind !== "max-tokens" && reply.content.length === 0) {
    reply.finish = { kind: "error", failure: { code: "EMPTY_RESPONSE", message: "The model's reply was empty." } };
  }
  return reply;
}
