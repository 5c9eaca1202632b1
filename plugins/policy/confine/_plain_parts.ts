import type { Tool } from "../../core/tools/mod.ts";

const KEYS = [
  "name",
  "description",
  "aliases",
  "kind",
  "roles",
  "readOnly",
  "sandboxed",
  "deferred",
  "timeoutMs",
] as const;

export type PlainParts = Pick<Tool, typeof KEYS[number]>;

/** The parts of a tool that are data, and cross as they are. */
export function plainPartsOf(tool: PlainParts): PlainParts {
  return Object.fromEntries(KEYS.map((key) => [key, tool[key]])) as PlainParts;
}
