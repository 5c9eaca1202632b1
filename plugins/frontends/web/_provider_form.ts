/** What the form for a provider sends: its checks, and what it changes in a row. */
import { codeOf, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { isKey } from "../../core/credentials/mod.ts";

export const Named = z.object({ provider: z.string().trim() });
/** What is left out stays as it is. An empty `baseUrl` or `api` stands for the provider's usual one. */
export const Form = Named.extend({
  isNew: z.boolean().optional(),
  baseUrl: z.string().trim().optional(),
  api: z.enum(["", "chat", "responses", "messages"]).optional(),
  key: z.string().trim().optional(),
  models: z.array(z.string().min(1)).optional(),
  /** Saves it whatever its server would say. */
  unchecked: z.boolean().optional(),
});

export type Form = z.infer<typeof Form>;

/** Only those that differ from the row's, so that the rest stay as they are written, which may be as `!env`. */
export function changedKeys(
  { baseUrl, api, models, key }: Form,
  config: Record<string, unknown>,
): Record<string, unknown> {
  const keys: Record<string, unknown> = {};
  for (const [name, value] of Object.entries({ baseUrl, api })) {
    if (value !== undefined && value !== String(config[name] ?? "")) keys[name] = value || undefined;
  }
  const listed = modelsIn(config);
  if (models && String(models) !== String(listed.map(({ id }) => id))) {
    keys.models = models.length ? models.map((id) => listed.find((model) => model.id === id) ?? { id }) : undefined;
  }
  if (key && config.apiKeyEnv === null) keys.apiKeyEnv = undefined;
  return keys;
}

export function modelsIn({ models }: Record<string, unknown>): { id: unknown }[] {
  return Array.isArray(models) ? models.map(Object) : [];
}

export function checkKey(key: string, { name, source }: { name: string; source?: string }): void {
  if (!isKey(key)) throw usage("Paste the key alone, without quotes, its name or a line break.");
  if (source === "env") {
    throw usage(`${name} is set in the environment, and would be used instead. Leave the key empty.`);
  }
}

export function checkNew(name: string, taken: readonly string[]): void {
  if (!/^[a-z][a-z0-9_-]*$/.test(name)) throw usage("Give it a name of lowercase letters and digits, such as local.");
  if (taken.includes(name)) throw usage(`There is a provider named ${name} already. Edit it, or choose another name.`);
}

export function checkUrl(text: string): void {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? "")) return;
  throw usage("The base URL must start with http:// or https://, as in http://localhost:8080/v1.");
}

/** A provider's own messages send people to flags and variables, which a form has no use for. */
export function inWords(error: unknown): string {
  const message = messageOf(error);
  const words: Record<string, string> = {
    AUTH: `The key was refused, or one is needed. ${message.replace(/ Check the key( in \w+)?\.$/, "")}`,
    MISSING_CREDENTIAL: "It needs a key.",
    INVALID_CONFIG: "It needs a base URL.",
    NO_LISTING: `${message} Check the base URL, which often ends in /v1.`,
    TRANSPORT: `${message}. Check the base URL, and that the server runs.`,
  };
  return words[codeOf(error)] ?? message;
}

export function usage(message: string): TenonError {
  return new TenonError("USAGE", message);
}
