/** Server entries as people write them for Claude, Cursor, VS Code, Gemini and Codex. */
import { describeIssues, didYouMean, isRecord, TenonError } from "tenon";
import * as z from "zod";
import { locate, readSettings, userHome } from "../../../lib/settings/mod.ts";
import type { McpServer } from "./mod.ts";

const Text = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const Texts = z.record(z.string(), Text);
const Names = z.array(z.string());
const Duration = z.number().positive().max(2 ** 31 / 10);

const Entry = z.object({
  command: z.string(),
  args: z.array(Text),
  env: Texts,
  cwd: z.string(),
  url: z.string(),
  headers: Texts,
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

const VARIABLE = /\$\{(?:env:)?(input:[\w.-]+|[A-Za-z_]\w*)(?::-([^}]*))?\}/g;

const SYNONYMS = new Map(Object.entries({
  transport: "type",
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

/** The enabled servers of `files` and then of `inline`. A later entry replaces an earlier one of its name. */
export async function readServers(files: readonly string[], inline: object, cwd: string): Promise<McpServer[]> {
  const servers = new Map<string, McpServer | undefined>();
  const add = (entries: object, place: string): void => {
    for (const [name, entry] of Object.entries(entries)) servers.set(name, parseEntry(name, entry, place, cwd));
  };
  for (const file of files) add(entriesOf(await readSettings(file), file), file);
  add(inline, "servers");
  return [...servers.values()].filter((server) => server !== undefined);
}

function entriesOf(settings: Record<string, unknown>, file: string): object {
  const { mcpServers, mcp_servers, servers, mcp } = settings;
  const entries = mcpServers ?? mcp_servers ?? servers ?? (isRecord(mcp) ? mcp.servers : undefined);
  if (isRecord(entries)) return entries;
  if (Object.values(settings).every((entry) => isRecord(entry) && (entry.command || entry.url))) return settings;
  throw new TenonError("INVALID_CONFIG", `${file} lists no servers; expected {"mcpServers": {"NAME": {...}}}.`);
}

function parseEntry(name: string, given: unknown, place: string, cwd: string): McpServer | undefined {
  const invalid = (problem: string) => new TenonError("INVALID_CONFIG", `${place}: server "${name}": ${problem}`);
  if (!isRecord(given)) throw invalid('expected an object with "command" or "url".');
  const known = [...Object.keys(Entry.shape), ...SYNONYMS.keys(), "comment"];
  for (const key of Object.keys(given).filter((key) => !known.includes(key) && !/^[_$/]/.test(key))) {
    // Other programs' keys are passed over, but a slip must not leave a filter off.
    if (didYouMean(key, known)) throw invalid(`unknown key "${key}".${didYouMean(key, known)}`);
  }
  const pairs = Object.entries(given).filter(([, value]) => value !== null);
  const { data: entry, error } = Entry.safeParse(
    Object.fromEntries(pairs.map(([key, value]) => [SYNONYMS.get(key) ?? key, value])),
  );
  if (error) throw invalid(`${describeIssues(error.issues)}.`);
  if (entry.disabled || entry.enabled === false) return undefined;
  if (!entry.command?.trim() === !entry.url) throw invalid('give either "command" or "url".');

  const unset = new Set<string>();
  const lookUp = (key: string): string | undefined => {
    if (key === "workspaceFolder" || key === "CLAUDE_PROJECT_DIR") return cwd;
    return key === "userHome" ? userHome() : Deno.env.get(key);
  };
  const variable = (key: string, fallback?: string): string => {
    const value = lookUp(key);
    if ((value ?? fallback) === undefined) unset.add(key);
    return value || fallback || "";
  };
  const expand = (text: string): string => text.replace(VARIABLE, (_, key, fallback) => variable(key, fallback));
  const expandAll = (texts: Record<string, string> = {}, each = expand): Record<string, string> =>
    Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, each(text)]));

  // A variable of the entry's own is left for the server, which keeps a secret off its command line.
  const expandWord = (word: string): string =>
    word.replace(VARIABLE, (whole, key) => Object.hasOwn(entry.env ?? {}, key) ? whole : expand(whole));
  const [command, ...args] = wordsOf(entry).map((word) => expandWord(word).replace(/^~(?=\/|$)/, userHome));
  const endpoint = entry.url
    ? {
      transport: entry.type?.toLowerCase() === "sse" ? "sse" as const : "streamable-http" as const,
      url: expand(entry.url),
      headers: {
        ...expandAll(entry.headers),
        ...expandAll(entry.env_http_headers, (key) => variable(key)),
        ...entry.bearer_token_env_var && { Authorization: `Bearer ${variable(entry.bearer_token_env_var)}` },
      },
    }
    : {
      transport: "stdio" as const,
      command,
      args,
      env: {
        ...Object.fromEntries(entry.env_vars?.map((key) => [key, variable(key, "")]) ?? []),
        ...expandAll(entry.env),
      },
      cwd: locate(cwd, expand(entry.cwd ?? ".")),
    };
  const filter: McpServer["tools"] = entry.tools;
  return {
    name,
    ...endpoint,
    tools: { allow: entry.includeTools ?? filter?.allow, deny: [...filter?.deny ?? [], ...entry.excludeTools ?? []] },
    // Some programs give `timeout` in seconds, up to an hour, and others in milliseconds.
    timeoutMs: entry.timeoutMs ?? (entry.timeout && entry.timeout * (entry.timeout <= 3600 ? 1000 : 1)),
    startupTimeoutMs: entry.startupTimeoutMs ?? (entry.startup_timeout_sec && entry.startup_timeout_sec * 1000),
    reconnectDelayMs: entry.reconnectDelayMs,
    failOnStartupError: entry.failOnStartupError,
    unusable: unset.size ? `it needs ${[...unset].join(" and ")}, which is not set in the environment` : undefined,
  };
}

/** `"command": "npx -y some-server"` is common. A path may hold spaces, so it is never split. */
function wordsOf({ command = "", args = [] }: z.infer<typeof Entry>): string[] {
  if (!/^[\w.-]+\s/.test(command)) return [command, ...args];
  const words = command.matchAll(/"([^"]*)"|'([^']*)'|\S+/g).map(([word, double, single]) => double ?? single ?? word);
  return [...words, ...args];
}
