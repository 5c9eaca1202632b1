/** From an entry as it is written to a server that can start: variables, inputs and the files that it names. */
import { parseEnv } from "node:util";
import { messageOf } from "tenon";
import { readUpTo, resolvePath } from "../../../kernel/boot/mod.ts";
import { pluginVariables } from "../../../lib/plugin_folders/mod.ts";
import { locate, userHome } from "../../../lib/settings/mod.ts";
import { looksSecret } from "../../machines/subprocess/mod.ts";
import { wordsOf } from "./_entries.ts";
import { readFound, type Written } from "./_files.ts";
import type { HttpEndpoint, McpServer, ServerDescription, StdioEndpoint } from "./mod.ts";

/** The `${...}` of most programs, then OpenCode's `{env:NAME}` and `{file:PATH}`. */
const VARIABLE =
  /\$\{(?:env:)?((?:input:|user_config\.|config:|command:|workspaceFolder:(?!-))[^}]+|[A-Za-z_]\w*|\/)(?::-([^}]*))?\}|\{(env|file):([^}]+)\}/g;
/** As VS Code and the plugins of Claude Code write what the user is to be asked for. */
const INPUT = /^(?:input:|user_config\.)(.+)/;
const MAX_FILE_BYTES = 2 ** 20;

export interface Places {
  folder: string;
  pluginRoot?: string;
}

export interface Resolved {
  server: McpServer;
  /** The ids of the inputs that it uses. */
  inputs: string[];
  /** The files that it reads. */
  reads: string[];
  /** The secrets in those files, by name. */
  secrets: [string, string][];
}

/** An input that `answers` lacks is taken as empty. */
export function resolve(written: Written, places: Places, answers?: ReadonlyMap<string, string>): Resolved {
  const { name, entry, mistake } = written;
  const expansion = new Expansion(written, places, answers);
  const endpoint = entry.url ? httpEndpoint(written, expansion) : stdioEndpoint(written, expansion, places);
  const filter: McpServer["tools"] = entry.tools;
  const server = {
    name,
    ...endpoint,
    tools: { allow: entry.includeTools ?? filter?.allow, deny: [...filter?.deny ?? [], ...entry.excludeTools ?? []] },
    // Some programs give `timeout` in seconds, up to an hour, and others in milliseconds.
    timeoutMs: entry.timeoutMs ?? (entry.timeout && entry.timeout * (entry.timeout <= 3600 ? 1000 : 1)),
    startupTimeoutMs: entry.startupTimeoutMs ?? (entry.startup_timeout_sec && entry.startup_timeout_sec * 1000),
    reconnectDelayMs: entry.reconnectDelayMs,
    roots: entry.roots,
    failOnStartupError: entry.failOnStartupError,
    unusable: mistake ? `its entry has a mistake: ${mistake}` : [...expansion.problems].join(", and ") || undefined,
  };
  return { server, inputs: [...expansion.inputs], reads: [...expansion.reads], secrets: expansion.secrets };
}

export async function describeServers(file: string, folder: string): Promise<ServerDescription[]> {
  const usable = (await readFound([file])).filter(({ entry, mistake }) => !mistake && !entry.disabled);
  return usable.map(({ name, entry }) => {
    const named = (keys: [string, string][], prefix = "") => keys.map(([key, from]) => [key, `${prefix}\${${from}}`]);
    const bearer: [string, string][] = entry.bearer_token_env_var
      ? [["Authorization", entry.bearer_token_env_var]]
      : [];
    const env = { ...Object.fromEntries(named(entry.env_vars?.map((key) => [key, key]) ?? [])), ...entry.env };
    const headers = {
      ...entry.headers,
      ...Object.fromEntries([...named(Object.entries(entry.env_http_headers ?? {})), ...named(bearer, "Bearer ")]),
    };
    const texts = [...wordsOf(entry), entry.url, entry.cwd, entry.envFile, ...Object.values(entry.oauth ?? {})]
      .concat(Object.values(env), Object.values(headers));
    const included = texts.flatMap((text) => [...String(text).matchAll(VARIABLE)])
      .flatMap(([, , , kind, path]) => kind === "file" ? [locate(resolvePath(file, ".."), path)] : []);
    const envFile = entry.envFile?.replace(/^\$\{(workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR)\}/, ".");
    return {
      name,
      ...entry.url ? { url: entry.url, oauth: entry.oauth } : { command: wordsOf(entry), cwd: entry.cwd },
      env,
      headers,
      reads: [...new Set([...envFile ? [locate(folder, envFile)] : [], ...included])],
    };
  });
}

function httpEndpoint({ entry }: Written, expansion: Expansion): HttpEndpoint {
  const { enabled = true, callbackPort, ...oauth } = entry.oauth ?? {};
  const named = Object.entries(entry.env_http_headers ?? {}).map(([key, name]) => [key, expansion.variable(name)]);
  return {
    transport: entry.type?.toLowerCase() === "sse" ? "sse" : "streamable-http",
    url: expansion.text(entry.url!),
    headers: {
      ...expansion.texts(entry.headers),
      ...Object.fromEntries(named),
      ...entry.bearer_token_env_var && { Authorization: `Bearer ${expansion.variable(entry.bearer_token_env_var)}` },
    },
    oauth: entry.oauth && enabled && { ...expansion.texts(oauth), callbackPort },
  };
}

function stdioEndpoint({ entry }: Written, expansion: Expansion, { folder, pluginRoot }: Places): StdioEndpoint {
  // A variable of the entry's own is left for the server, which keeps a secret off its command line.
  const [command, ...args] = wordsOf(entry).map((word) =>
    expansion.text(word, entry.env).replace(/^~(?=\/|$)/, userHome)
  );
  const env = {
    ...pluginRoot && pluginVariables(pluginRoot),
    ...Object.fromEntries(entry.env_vars?.map((key) => [key, expansion.variable(key, "")]) ?? []),
    ...entry.envFile && expansion.envFile(locate(folder, expansion.text(entry.envFile))),
    ...expansion.texts(entry.env),
  };
  return { transport: "stdio", command, args, env, cwd: locate(folder, expansion.text(entry.cwd ?? ".")) };
}

/** Expands the texts of one entry, and notes what they needed. */
class Expansion {
  readonly problems = new Set<string>();
  readonly inputs = new Set<string>();
  readonly reads = new Set<string>();
  readonly secrets: [string, string][] = [];
  #base: string;
  #given: Map<string, string | undefined>;
  #answers?: ReadonlyMap<string, string>;

  constructor({ file }: Written, { folder, pluginRoot }: Places, answers?: ReadonlyMap<string, string>) {
    const separator = Deno.build.os === "windows" ? "\\" : "/";
    this.#base = file ? resolvePath(file, "..") : folder;
    this.#answers = answers;
    this.#given = new Map(Object.entries({
      workspaceFolder: folder,
      workspaceRoot: folder,
      workspaceFolderBasename: folder.split("/").at(-1),
      CLAUDE_PROJECT_DIR: folder,
      ...pluginRoot ? pluginVariables(pluginRoot) : { CLAUDE_PLUGIN_ROOT: file && pluginOf(file) },
      userHome: userHome(),
      pathSeparator: separator,
      "/": separator,
    }));
  }

  /** The variables that are keys of `kept` stay as they are. */
  text(text: string, kept: object = {}): string {
    return text.replace(VARIABLE, (whole, key, fallback, kind, argument) => {
      if (kind === "file") return this.#include(locate(this.#base, argument));
      if (kind === "env") return this.variable(argument);
      const id = INPUT.exec(key)?.[1];
      if (!id) return Object.hasOwn(kept, key) ? whole : this.variable(key, fallback);
      this.inputs.add(id);
      return this.#answers?.get(id) ?? "";
    });
  }

  texts(texts: Record<string, string> = {}): Record<string, string> {
    return Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, this.text(text)]));
  }

  variable(name: string, fallback?: string): string {
    const value = /^[^=:\0]+$/.test(name) ? this.#given.get(name) ?? Deno.env.get(name) : undefined;
    const why = /^(config|command|workspaceFolder):/.test(name)
      ? "only VS Code can give"
      : "is not set in the environment";
    if ((value ?? fallback) === undefined) this.problems.add(`it needs ${name}, which ${why}`);
    return value || fallback || "";
  }

  envFile(path: string): Record<string, string> {
    const env = parseEnv(this.#read(path).replace(/\r\n?/g, "\n")) as Record<string, string>;
    this.secrets.push(...Object.entries(env).filter(([name, value]) => looksSecret(name, value)));
    return env;
  }

  /** A file of one long word is nearly always a key. */
  #include(path: string): string {
    const text = this.#read(path).trim();
    if (/^\S{16,}$/.test(text)) this.secrets.push(["MCP_FILE", text]);
    return text;
  }

  #read(path: string): string {
    this.reads.add(path);
    try {
      const bytes = readUpTo(path, MAX_FILE_BYTES);
      if (bytes) return new TextDecoder().decode(bytes);
      this.problems.add(`it reads ${path}, which is over 1 MiB`);
    } catch (error) {
      this.problems.add(`it cannot read ${path}: ${messageOf(error).split(":")[0]}`);
    }
    return "";
  }
}

/** Where a Claude Code plugin's file would have its plugin: the folder that holds it, or its `.claude-plugin`. */
function pluginOf(file: string): string {
  return resolvePath(file, "..").replace(/\/\.claude-plugin$/, "");
}
