/** Everything in which one server differs from another. */
import type { Schema } from "tenon";
import * as z from "zod";
import type { Api } from "../wire/mod.ts";
import type { Known } from "./_known.ts";

const FACTS = {
  contextWindow: () => z.int().positive().describe("The window, in tokens"),
  maxTokens: () => z.int().positive().describe("The most that one reply may use"),
  images: () => z.boolean().describe("Whether images are sent"),
  pdfs: () => z.boolean().describe("Whether PDFs are sent"),
  price() {
    const usd = z.number().min(0);
    return z.object({ input: usd, output: usd, cacheRead: usd.optional(), cacheWrite: usd.optional() })
      .describe("US dollars for a million tokens");
  },
};

const KEYS = {
  provider: () => z.string().regex(/^[a-z][a-z0-9_-]*$/).describe("The PROVIDER in --model PROVIDER/ID"),
  api: () => z.enum(["chat", "responses", "messages"]).describe("The wire; by default the provider's own"),
  baseUrl: () => z.string().describe("The URL before the wire's path; by default $<PROVIDER>_BASE_URL"),
  apiKeyEnv: () => z.string().nullable().describe("The key's name, by default <PROVIDER>_API_KEY; null for none"),
  ...FACTS,
  models: () =>
    z.array(z.object({ id: z.string(), ...shapeOf(FACTS) })).describe("Models to offer, and their own limits"),
  cacheMarks: () => z.boolean().describe("Send cache_control; by default on Messages, and to OpenRouter's Claude"),
  maxTokensField: () => z.enum(["max_tokens", "max_completion_tokens"]).describe("The output limit's wire name"),
  streamUsage: () => z.boolean().describe("False leaves out stream_options, which some gateways reject"),
  thinking: () => z.boolean().describe("Speak DeepSeek's thinking mode"),
  roles: () =>
    z.enum(["free", "merged", "alternating"])
      .describe("merged joins user messages in a row; alternating also puts a reply between tool results and the user"),
  unsignedCall: () => z.looseObject({}).describe("Fields for past tool calls that this model did not sign"),
  headers: () => z.record(z.string(), z.string()).describe("More request headers"),
  body: () => z.looseObject({}).describe("More request fields"),
  idleTimeoutMs: () => z.int32().positive().describe("How long the server may stay silent; by default 300000"),
  maxRetries: () => z.int().min(0).describe("Replaces the retry row's for this provider"),
};

type Makers = Record<string, () => z.ZodType>;
type Shape<M extends Makers> = { [Key in keyof M]: z.ZodOptional<ReturnType<M[Key]>> };

export type Settings = z.infer<z.ZodObject<Shape<typeof KEYS>>>;

/** Schemas are slow to build, and a row sets a key or two, so only those keys' are built to check it. */
export const Settings = {
  "~standard": {
    version: 1,
    vendor: "tenon",
    validate: (row: unknown) => z.object(shapeOf(KEYS, (key) => key in Object(row)))["~standard"].validate(row),
    get jsonSchema() {
      return z.object(shapeOf(KEYS))["~standard"].jsonSchema;
    },
  },
} as Schema<Settings>;

function shapeOf<M extends Makers>(makers: M, isWanted = (_key: string) => true): Shape<M> {
  const wanted = Object.entries(makers).filter(([key]) => isWanted(key));
  return Object.fromEntries(wanted.map(([key, make]) => [key, make().optional()])) as Shape<M>;
}

/** A row's settings over what is built in for its provider. */
export interface Provider extends Omit<Settings, "provider" | "baseUrl">, Pick<Known, "catalogId" | "usualWindow"> {
  name: string;
  api: Api;
  url: URL;
  /** Nothing names a URL, so it is the built-in one. */
  isDefaultUrl: boolean;
  idleTimeoutMs: number;
  /** The row's settings alone, which also stand above what the server says. */
  own: Settings;
  /** A key on trial, in place of the stored one. */
  key?: string;
}

/** A server on this machine is asked without a key if there is none. */
export function needsKey({ url, apiKeyEnv }: Provider): boolean {
  return Boolean(apiKeyEnv) && !/^(localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/.test(url.hostname);
}

export function marksCache({ cacheMarks, api, name, url }: Provider, model: string): boolean {
  const isOpenRouter = name === "openrouter" || /(^|\.)openrouter\.ai$/.test(url.hostname);
  return cacheMarks ?? (api === "messages" || (isOpenRouter && model.includes("anthropic/")));
}
