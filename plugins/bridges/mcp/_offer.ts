/** Asks a server what it offers. Entries are not checked here, as the SDK would, so that a bad one costs no other. */
// @ts-types="@modelcontextprotocol/sdk/types"
import { ErrorCode, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Link } from "./_link.ts";

const MAX_ENTRIES = 10_000;
/** Resources may be a whole drive, and the first step does not wait for that. */
const GLANCE_MS = 5000;

export interface Offer {
  tools: readonly unknown[];
  prompts: readonly unknown[];
  /** The first page of them, to complete mentions with. */
  resources: readonly unknown[];
  /** Some frameworks declare resources for every server, so this goes by what is listed. */
  hasResources: boolean;
  /** What could not be listed, besides tools. */
  failures: readonly [method: string, error: unknown][];
}

export const NOTHING: Offer = { tools: [], prompts: [], resources: [], hasResources: false, failures: [] };

export async function listOffer(link: Link, timeout: number): Promise<Offer> {
  const declared = link.client.getServerCapabilities() ?? {};
  const failures: [string, unknown][] = [];
  const optional = (kind: "prompts" | "resources", method: string, key: string): Promise<unknown[]> | unknown[] =>
    !declared[kind] ? [] : list(link, method, key, GLANCE_MS, kind === "prompts").catch((error) => {
      if (error.code !== ErrorCode.MethodNotFound) failures.push([method, error]);
      return [];
    });
  const [tools, prompts, resources, templates] = await Promise.all([
    // Some servers have tools without saying so.
    list(link, "tools/list", "tools", timeout, true)
      .catch((error) => link.client.transport && !declared.tools ? [] : Promise.reject(error)),
    optional("prompts", "prompts/list", "prompts"),
    optional("resources", "resources/list", "resources"),
    optional("resources", "resources/templates/list", "resourceTemplates"),
  ]);
  const hasResources = resources.length + templates.length > 0 ||
    failures.some(([method]) => method === "resources/list");
  return { tools, prompts, resources, hasResources, failures };
}

async function list(
  { client }: Link,
  method: string,
  key: string,
  timeout: number,
  whole: boolean,
): Promise<unknown[]> {
  const listed: unknown[] = [];
  const cursors = new Set<unknown>();
  let cursor: unknown;
  do {
    cursors.add(cursor);
    const page = await client.request({ method, params: cursor ? { cursor } : {} }, ResultSchema, { timeout });
    const entries = page[key];
    if (!Array.isArray(entries)) throw new Error(`its answer to ${method} has no "${key}"`);
    if (!whole) return entries.slice(0, MAX_ENTRIES);
    if (listed.length + entries.length > MAX_ENTRIES || cursors.size > MAX_ENTRIES) {
      throw new Error(`it lists more than ${MAX_ENTRIES} ${key}`);
    }
    listed.push(...entries);
    cursor = page.nextCursor;
  } while (cursor && !cursors.has(cursor));
  return listed;
}
