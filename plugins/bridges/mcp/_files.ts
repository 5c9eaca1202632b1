/** Files of servers, read as they are written: nothing is expanded here. */
import { isRecord, messageOf, TenonError } from "tenon";
import { readSettings } from "../../../lib/settings/mod.ts";
import { type Entry, parseEntry } from "./_entries.ts";

/** Keys beside the servers with which other programs limit them. */
const ABOUT_SERVERS = ["tools", "sandbox"];

export interface Written {
  name: string;
  /** None for an entry of the row's own. */
  file?: string;
  entry: Entry;
  /** Its keys that Tenon does not act on. */
  ignored: string[];
  /** The file's `inputs`, which say how to ask for each `${input:ID}`. */
  inputs: Record<string, unknown>[];
  /** What is wrong with it, as a clause. */
  mistake?: string;
}

/** The user's own servers: those of `files`, and then `inline`. Here a mistake stops the boot. */
export async function readOwn(files: readonly string[], inline: object): Promise<Written[]> {
  const written: Written[] = [];
  for (const file of files) {
    const found = await readFile(file);
    if (found) written.push(...found);
    else throw new TenonError("INVALID_CONFIG", `${file} lists no servers; expected {"mcpServers": {"NAME": {...}}}.`);
  }
  written.push(...parseAll(inline));
  const bad = written.find(({ mistake }) => mistake);
  if (bad) throw new TenonError("INVALID_CONFIG", `${bad.file ?? "servers"}: server "${bad.name}": ${bad.mistake}`);
  return latest(written);
}

/** The servers of files that were written for other programs too, and so may have none. */
export async function readFound(files: readonly string[]): Promise<Written[]> {
  return latest((await Promise.all(files.map(readFile))).flatMap((found) => found ?? []));
}

function latest(written: Written[]): Written[] {
  return [...new Map(written.map((each) => [each.name, each])).values()];
}

async function readFile(file: string): Promise<Written[] | undefined> {
  const settings = await readSettings(file);
  const { mcpServers, mcp_servers, servers, mcp } = settings;
  const nested = isRecord(mcp) ? mcp : {};
  const inputs = [settings.inputs ?? nested.inputs].flat().filter(isRecord);
  const listed = mcpServers ?? mcp_servers ?? servers ?? (isServer(nested.servers) ? undefined : nested.servers);
  // OpenCode's first format has them right under `mcp`, where its second and Gemini keep settings.
  const entries = isRecord(listed) ? listed : Object.values(nested).some(isServer) ? nested : undefined;
  if (!entries) return Object.values(settings).every(isServer) ? parseAll(settings, file) : undefined;

  const { servers: _servers, inputs: _inputs, timeout, ...others } = entries === nested ? {} : nested;
  const unread = [...ABOUT_SERVERS.filter((key) => key in settings), ...Object.keys(others).map((key) => `mcp.${key}`)];
  const withDefaults = Object.entries(entries).map((
    [name, given],
  ) => [name, isRecord(given) ? { timeout, ...given } : given]);
  return parseAll(Object.fromEntries(withDefaults), file, inputs)
    .map((written) => ({ ...written, ignored: [...written.ignored, ...unread.map((key) => `the file's ${key}`)] }));
}

function isServer(entry: unknown): boolean {
  return isRecord(entry) && [entry.command, entry.url].flat().some((value) => typeof value === "string");
}

function parseAll(entries: object, file?: string, inputs: Written["inputs"] = []): Written[] {
  return Object.entries(entries).map(([name, given]) => {
    try {
      return { name, file, inputs, ...parseEntry(given) };
    } catch (error) {
      return { name, file, inputs, entry: {}, ignored: [], mistake: messageOf(error).replace(/\w$|"$/, "$&.") };
    }
  });
}
