/** Reads a call's arguments as they were meant, guided by the tool's JSON Schema. Validation comes after. */
import { didYouMean, isRecord, type JsonSchema } from "tenon";
import type { Tool } from "./mod.ts";

type Fields = Record<string, unknown>;

export interface Conformed {
  args: Fields;
  /** The top-level keys that were taken for another, and for which. */
  renamed?: Record<string, string>;
  /** Keys that the tool would ignore. With any, the call must not run. */
  problems: string[];
}

/** What one walk over the arguments shares. */
interface Walk extends Omit<Conformed, "args"> {
  root: JsonSchema;
  aliases: NonNullable<Tool["aliases"]>;
}

/** With one of these, a schema may take keys that its `properties` do not list. */
const OPENERS = ["additionalProperties", "patternProperties", "unevaluatedProperties", "if", "dependentSchemas"];
const MAX_SCHEMA_DEPTH = 16;
/** No leading zero and no separator, which could be octal, a code or a decimal comma. */
const DECIMAL = /^\s*-?(0|[1-9]\d{0,14})(\.\d+)?\s*$/;

export function conform(given: Fields, schema: JsonSchema, aliases: Tool["aliases"] = {}): Conformed {
  const walk: Walk = { root: schema, aliases, problems: [] };
  const args = conformValue(walk, given, [schema], "") as Fields;
  return { args, renamed: walk.renamed, problems: walk.problems };
}

/** `schemas` are those that may describe the value. `path` is its place, ending in a dot, or empty at the top. */
function conformValue(walk: Walk, given: unknown, schemas: unknown[], path: string): unknown {
  const branches = schemas.flatMap((schema) => branchesOf(schema, walk.root));
  const value = converted(given, branches);
  if (isRecord(value)) return conformObject(walk, value, branches.filter((branch) => mayFit(branch, value)), path);
  if (!Array.isArray(value)) return value;
  const items = branches.map(({ items, prefixItems }) => !prefixItems && items).filter(isRecord);
  return items.length ? value.map((item, index) => conformValue(walk, item, items, `${path}${index}.`)) : value;
}

function conformObject(walk: Walk, given: Fields, branches: JsonSchema[], path: string): Fields {
  const listings = branches.map(({ properties }) => properties).filter(isRecord);
  const known = [...new Set(listings.flatMap(Object.keys))];
  const isOpen = known.length === 0 ||
    branches.some((branch) => OPENERS.some((key) => branch[key]) || isFreeForm(branch));
  const fields = new Map<string, unknown>();
  const spellings = new Map<string, string>();
  for (const [key, value] of Object.entries(given)) {
    if (value === undefined) continue;
    const name = isOpen || known.includes(key) ? key : nameFor(key, value, known, path ? {} : walk.aliases);
    if (name === undefined) {
      if (!isBlank(value)) walk.problems.push(strayKey(walk, key, known, path));
      continue;
    }
    if (fields.has(name) && isBlank(value)) continue;
    if (fields.has(name) && !isBlank(fields.get(name)) && fields.get(name) !== value) {
      walk.problems.push(`"${path}${spellings.get(name)}" and "${path}${key}" are one argument; give only "${name}"`);
    }
    if (name !== key && !path) walk.renamed = { ...walk.renamed, [key]: name };
    spellings.set(name, key);
    const own = listings.filter((listing) => Object.hasOwn(listing, name)).map((listing) => listing[name]);
    const schemas = own.length ? own : branches.map(({ additionalProperties }) => additionalProperties);
    fields.set(name, conformValue(walk, value, schemas, `${path}${name}.`));
  }
  return Object.fromEntries(fields);
}

/** What models write for "not given". */
export function isBlank(value: unknown): boolean {
  return value === null || value === "";
}

/** The known key that `key` stands for: the same in another spelling, as `filePath` is, or one of the tool's aliases. */
function nameFor(key: string, value: unknown, known: string[], aliases: Walk["aliases"]): string | undefined {
  const respelled = onlyMatch(key, known);
  if (respelled) return respelled;
  const alias = aliases[onlyMatch(key, Object.keys(aliases)) ?? ""];
  return typeof alias === "object" ? Number(value) > alias.above ? alias.key : undefined : alias;
}

function strayKey({ aliases }: Walk, key: string, known: string[], path: string): string {
  const alias = !path && Object.hasOwn(aliases, key) && aliases[key];
  const hint = typeof alias === "object" ? ` Did you mean "${alias.key}"?` : didYouMean(key, known);
  return `there is no "${path}${key}".${hint || (path && ` The keys there are ${known.join(", ")}.`)}`;
}

/** The one candidate that differs from `word` only in case and in what parts its words. */
function onlyMatch(word: string, candidates: readonly unknown[]): string | undefined {
  const plain = (text: string) => text.toLowerCase().replace(/(?<=[a-z])[-_ ](?=[a-z])/g, "");
  const matches = candidates.filter((each) => typeof each === "string" && plain(each) === plain(word));
  return matches.length === 1 ? matches[0] as string : undefined;
}

/** A value of a type that the schema does not take, as the one type that it takes, if nothing is lost on the way. */
function converted(value: unknown, branches: JsonSchema[]): unknown {
  if (isBlank(value) || branches.some((branch) => !branch.type && !isCombination(branch))) return value;
  const types = new Set(branches.flatMap(({ type }) => type ?? []).map((type) => type === "integer" ? "number" : type));
  if (types.has(Array.isArray(value) ? "array" : typeof value)) {
    const choices = branches.flatMap((branch) => branch.enum ?? []);
    const isFree = branches.some((branch) => branch.type === "string" && !branch.enum);
    return typeof value === "string" && !isFree ? onlyMatch(value, choices) ?? value : value;
  }
  if (typeof value === "string") {
    if (types.has("number") && DECIMAL.test(value)) return Number(value);
    if (types.has("boolean") && /^(true|false)$/i.test(value)) return value.toLowerCase() === "true";
    if (/^\s*[[{]/.test(value) && (types.has("array") || types.has("object"))) return decoded(value, branches);
  }
  if (types.has("string") && Number.isSafeInteger(value)) return String(value);
  if (types.has("boolean") && (value === 0 || value === 1)) return value === 1;
  return types.has("array") ? [value] : value;
}

/** A list or an object that was sent as JSON text. */
function decoded(text: string, branches: JsonSchema[]): unknown {
  try {
    return converted(JSON.parse(text), branches);
  } catch {
    return text;
  }
}

/** A schema, with all that it refers to and all that it combines. One that cannot be followed takes anything. */
function branchesOf(schema: unknown, root: JsonSchema, depth = 0): JsonSchema[] {
  if (!isRecord(schema)) return [];
  if (!isCombination(schema)) return [schema];
  const parts = [schema.anyOf, schema.oneOf, schema.allOf].filter(Array.isArray).flat();
  if (typeof schema.$ref === "string") parts.push(referent(schema.$ref, root));
  if (depth > MAX_SCHEMA_DEPTH || !parts.every(isRecord)) return [{ additionalProperties: true }];
  return [schema, ...parts.flatMap((part) => branchesOf(part, root, depth + 1))];
}

function referent(pointer: string, root: JsonSchema): unknown {
  if (!/^#(\/|$)/.test(pointer)) return undefined;
  return pointer.split("/").slice(1).reduce<unknown>((node, key) => Object(node)[key], root);
}

function isCombination({ $ref, anyOf, oneOf, allOf }: JsonSchema): boolean {
  return Boolean($ref || anyOf || oneOf || allOf);
}

/** Any object will do. */
function isFreeForm(branch: JsonSchema): boolean {
  return branch.type === "object" && !branch.properties && !isCombination(branch);
}

/** False for a member of a union that is tagged as another kind than `value`. */
function mayFit({ properties }: JsonSchema, value: Fields): boolean {
  return !isRecord(properties) || Object.entries(properties).every(([key, schema]) => {
    const tag = isRecord(schema) ? schema.const : undefined;
    return tag === undefined || isBlank(value[key] ?? null) || value[key] === tag;
  });
}
