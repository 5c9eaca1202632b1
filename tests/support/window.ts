/** A scripted model with a real limit to its context window. */
import { refusal } from "./model.ts";

export const isSummaryRequest = (body) => /your summary will replace it/.test(body.messages.at(-1).content);

/** As the scripted server counts. */
export const tokensIn = (body) => Math.ceil(JSON.stringify(body).length / 4);

export const OVERFLOWS = {
  openai: (limit, used) =>
    `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${used} tokens.`,
  llama: (limit, used) => `request (${used} tokens) exceeds the available context size (${limit} tokens)`,
  vague: () => "Your input exceeds the context window of this model.",
};

/** A script that refuses what does not fit, writes summaries, and leaves the rest to `step(index, body)`. */
export function windowed(limit, step, { overflow = OVERFLOWS.openai, summary = (n) => `Summary ${n}.` } = {}) {
  const script = (body) => {
    if (tokensIn(body) > limit) {
      script.refused++;
      return refusal(400, overflow(limit, tokensIn(body)));
    }
    return isSummaryRequest(body) ? summary(++script.summaries, body) : step(script.steps++, body);
  };
  return Object.assign(script, { refused: 0, summaries: 0, steps: 0 });
}
