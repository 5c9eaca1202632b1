/** One server's entry, as people write it for Claude, Cursor, VS Code, Gemini, Codex and OpenCode. */
import { describeIssues, didYouMean, isRecord } from "tenon";
import * as z from "zod";

const Text = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const Texts = z.record(z.string(), Text);
const Names = z.array(z.string());
const Duration = z.number().positive().max(2 ** 31 / 10);

const OAuth = z.object({
  clientId: z.string(),
  clientSecret: z.string(),
  clientMetadataUrl: z.string(),
  scope: z.union([z.string(), Names.transform((scopes) => scopes.join(" "))]),
  callbackPort: z.int().min(1).max(65535),
  redirectUri: z.string(),
  enabled: z.boolean(),
}).partial();

const Entry = z.object({
  command: z.union([z.string(), z.array(Text)], "expected text, or a list of words"),
  args: z.array(Text),
  env: Texts,
  envFile: z.string(),
  cwd: z.string(),
  url: z.string(),
  headers: Texts,
  oauth: OAuth,
  roots: z.boolean(),
  type: z.string().regex(/^(stdio|local|sse|remote|(streamable[-_]?)?http)$/i, "expected stdio, http or sse"),
  disabled: z.boolean(),
  enabled: z.boolean(),
  tools: z.union([Names.transform((allow) => ({ allow })), z.strictObject({ allow: Names, deny: Names }).partial()]),
  includeTools: Names,
  excludeTools: Names,
  timeout: Duration,
  timeoutMs: Duration,
  startupTimeoutMs: Duration,
  reconnectDelayMs: Duration,
  startup_timeout_sec: Duration,
  failOnStartupError: z.boolean(),
  env_vars: Names,
  env_http_headers: Texts,
  bearer_token_env_var: z.string(),
}).partial();

export type Entry = z.infer<typeof Entry>;

const SYNONYMS = new Map(Object.entries({
  transport: "type",
  environment: "env",
  env_file: "envFile",
  auth: "oauth",
  serverUrl: "url",
  httpUrl: "url",
  http_headers: "headers",
  enabled_tools: "includeTools",
  disabled_tools: "excludeTools",
  disabledTools: "excludeTools",
  tool_timeout_sec: "timeout",
  startup_timeout_ms: "startupTimeoutMs",
  required: "failOnStartupError",
}));

const OAUTH_SYNONYMS = new Map(Object.entries({
  client_id: "clientId",
  CLIENT_ID: "clientId",
  client_secret: "clientSecret",
  CLIENT_SECRET: "clientSecret",
  scopes: "scope",
  callback_port: "callbackPort",
  redirect_uri: "redirectUri",
}));

const FOR_PROGRAMS = ["args", "env", "envFile", "cwd", "env_vars"] as const;
const FOR_URLS = ["headers", "oauth", "env_http_headers", "bearer_token_env_var"] as const;

/** Keys that only explain an entry to people. */
const REMARK = /^([_$/]|(comment|description)$)/;

/** `ignored` are the keys that Tenon does not act on. Throws a clause that says what is wrong. */
export function parseEntry(given: unknown): { entry: Entry; ignored: string[] } {
  if (!isRecord(given)) throw new Error('expected an object with "command" or "url"');
  if (given.disabled === true || given.enabled === false) return { entry: { disabled: true }, ignored: [] };
  const fields = renamed(given, SYNONYMS);
  const ignored = [...flattenTimeouts(fields), ...gatherOAuth(fields)];
  for (const key of unknownKeys(fields, Entry)) {
    // A slip must not leave a filter off.
    const hint = didYouMean(key, [...Object.keys(Entry.shape), ...SYNONYMS.keys()]);
    if (hint) throw new Error(`unknown key "${key}".${hint}`);
    ignored.push(key);
  }
  const { data: entry, error } = Entry.safeParse(fields);
  if (error) throw new Error(describeIssues(error.issues));
  if (!wordsOf(entry)[0]?.trim() === !entry.url) throw new Error('give either "command" or "url"');
  const misplaced = (entry.url ? FOR_PROGRAMS : FOR_URLS).filter((key) => Object.keys(entry[key] ?? {}).length > 0);
  return { entry, ignored: [...ignored, ...misplaced] };
}

/** `"command": "npx -y some-server"` is common. A path may hold spaces, so it is never split. */
export function wordsOf({ command = "", args = [] }: Entry): string[] {
  if (typeof command !== "string") return [...command, ...args];
  if (!/^[\w.-]+\s/.test(command)) return [command, ...args];
  const words = command.matchAll(/"([^"]*)"|'([^']*)'|\S+/g).map(([word, double, single]) => double ?? single ?? word);
  return [...words, ...args];
}

/** OpenCode gives its timeouts in one object. Returns the keys that are left over. */
function flattenTimeouts(fields: Record<string, unknown>): string[] {
  if (!isRecord(fields.timeout)) return [];
  const { startup, execution, ...rest } = fields.timeout;
  Object.assign(fields, { timeout: undefined, startupTimeoutMs: startup, timeoutMs: execution });
  return Object.keys(rest).map((key) => `timeout.${key}`);
}

/** Brings each program's way of writing `oauth` to one form. Returns the keys that are left over. */
function gatherOAuth(fields: Record<string, unknown>): string[] {
  const { oauth, scopes } = fields;
  if (oauth === undefined && scopes === undefined) return [];
  const gathered = renamed({ scopes, ...isRecord(oauth) ? oauth : { enabled: oauth !== false } }, OAUTH_SYNONYMS);
  fields.oauth = gathered;
  delete fields.scopes;
  // Such as `"auth": "basic"`.
  if (typeof oauth === "string" && oauth !== "oauth") return ["auth"];
  return unknownKeys(gathered, OAuth).map((key) => `oauth.${key}`);
}

function renamed(given: object, synonyms: Map<string, string>): Record<string, unknown> {
  const pairs = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries(pairs.map(([key, value]) => [synonyms.get(key) ?? key, value]));
}

function unknownKeys(fields: object, { shape }: z.ZodObject): string[] {
  return Object.keys(fields).filter((key) => !Object.hasOwn(shape, key) && !REMARK.test(key));
}
