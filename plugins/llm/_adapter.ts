/** The Chat Completions wire. */
import { createParser } from "eventsource-parser";
import { TenonError } from "tenon";
import * as z from "zod";
import type { Credentials } from "../credentials/mod.ts";
import { type Adapter, type Block, type Chunk, type Message, textOf, type Usage } from "./mod.ts";

export function settings(defaults: { provider: string; apiKeyEnv: string }) {
  return z.object({
    provider: z.string().default(defaults.provider),
    apiKeyEnv: z.string().default(defaults.apiKeyEnv),
    baseUrl: z.url().optional(),
    contextWindow: z.int().positive().default(1_000_000),
  });
}

export function createAdapter(credentials: Credentials, config: z.infer<ReturnType<typeof settings>>): Adapter {
  return {
    resolveModel: (_provider, id) => ({ id, contextWindow: config.contextWindow }),
    async *stream({ model, system, tools, messages, signal }): AsyncIterable<Chunk> {
      const key = await credentials.resolve(config.apiKeyEnv);
      if (!key) throw new TenonError("MISSING_CREDENTIAL", `There is no API key; set ${config.apiKeyEnv}.`);
      const { OpenAI } = await import("openai");
      const client = new OpenAI({ apiKey: key.value, baseURL: config.baseUrl, maxRetries: 0 });
      const body = {
        model,
        stream: true,
        stream_options: { include_usage: true },
        tools: tools?.map((tool) => ({ type: "function", function: tool })),
        messages: [...system ? [{ role: "system", content: system }] : [], ...messages.map(encode)],
      };
      const response = await client.post("/chat/completions", { body, signal }).asResponse();
      const frames: string[] = [];
      const parser = createParser({ onEvent: ({ data }) => frames.push(data) });
      const calls: Extract<Block, { type: "tool-call" }>[] = [];
      let finish: string | undefined;
      let usage: Usage | undefined;
      for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
        parser.feed(text);
        for (const frame of frames.splice(0).filter((frame) => frame !== "[DONE]")) {
          const { choices: [choice], usage: used } = JSON.parse(frame);
          if (used) usage = { inputTokens: used.prompt_tokens, outputTokens: used.completion_tokens };
          finish ??= choice?.finish_reason ?? undefined;
          const { content, reasoning_content, tool_calls } = choice?.delta ?? {};
          if (reasoning_content) yield { type: "reasoning-delta", index: 0, text: reasoning_content };
          if (content) yield { type: "text-delta", index: 1, text: content };
          for (const { index, id, function: { name, arguments: piece = "" } } of tool_calls ?? []) {
            (calls[index] ??= { type: "tool-call", id, name, arguments: "" }).arguments += piece;
            yield { type: "tool-call-delta", index: index + 2, id: calls[index].id, name, argumentsDelta: piece };
          }
        }
      }
      if (!finish) return;
      for (const [index, block] of calls.entries()) yield { type: "block-end", index: index + 2, block };
      if (usage) yield { type: "usage", usage };
      yield {
        type: "finish",
        reason: { kind: finish === "length" ? "max-tokens" : calls.length ? "tool-calls" : "stop" },
      };
    },
  };
}

function encode({ role, content }: Message): object {
  const [first] = content;
  if (first?.type === "tool-result") {
    return { role: "tool", tool_call_id: first.toolCallId, content: textOf(first.content) || "(no output)" };
  }
  const calls = content.filter((block) => block.type === "tool-call");
  const tool_calls = calls.map(({ id, name, arguments: text }) => ({
    id,
    type: "function",
    function: { name, arguments: text },
  }));
  return { role, content: textOf(content), tool_calls: calls.length ? tool_calls : undefined };
}
