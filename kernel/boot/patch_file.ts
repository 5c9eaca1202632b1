/** Reads the YAML that users write: patch files and `profile.yml`. */
import { didYouMean, isRecord, TenonError } from "tenon";
import * as z from "zod";
import type { Layer } from "./compose.ts";
import type { Operation, Row } from "./mod.ts";
import { HOME_VARIABLES } from "./needs.ts";
import { resolve } from "./paths.ts";
import { parse, type Parsed } from "./yaml.ts";

const names = z.array(z.string().min(1));
const grant = z.union([z.literal(true), names], "expected a list").optional();
const systems = z.array(z.enum(["linux", "darwin", "windows"]));

const row = strict({
  id: z.string("every row needs an id").min(1),
  name: z.string().optional(),
  config: z.unknown().optional(),
  disabled: z.boolean("expected true or false").optional(),
  inject: names.optional(),
  isolate: z.record(z.string(), z.union([z.literal(true), z.string()])).optional(),
  group: z.boolean().optional(),
  when: strict({ os: systems }).optional(),
  permissions: z.unknown().optional(),
});
const permissions = strict({
  read: grant,
  write: grant,
  net: grant,
  env: grant,
  run: grant,
  services: names.optional(),
  memoryMb: z.int().min(16).optional(),
  busyMs: z.int().min(100).max(86_400_000).optional(),
});
const insertion = strict({ id: z.string().optional(), insert: z.array(z.unknown()) });
const profile = strict({ bundles: names.min(1) });

export function parsePatch(text: string, file: string): Layer {
  const parsed = parse(text, file);
  if (!Array.isArray(parsed.value)) {
    const problem = parsed.value === null
      ? "is empty; for no changes write []"
      : 'must be a list: start each row with "- "';
    throw new TenonError("INVALID_CONFIG", `${file}:1: a patch ${problem}.`);
  }
  const places = new WeakMap<object, string>();
  const placed = <T extends object>(item: T, path: PropertyKey[]): T => {
    places.set(item, `${file}:${parsed.lineOf(path)}`);
    return item;
  };
  const readRows = (items: unknown[], path: PropertyKey[]) =>
    items.map((item, index) => readRow(item, [...path, index]));
  const readRow = (item: unknown, path: PropertyKey[]): Row => {
    const read = check(row, item, path, file, parsed) as Row;
    if (read.name && /^~?[./]/.test(read.name)) read.name = beside(file, read.name);
    if (read.permissions !== undefined && read.permissions !== "inherit") {
      const grants = check(permissions, read.permissions, [...path, "permissions"], file, parsed);
      for (const kind of ["read", "write"] as const) {
        if (Array.isArray(grants[kind])) {
          grants[kind] = grants[kind].map((granted) => /^\$CWD(\/|$)/.test(granted) ? granted : beside(file, granted));
        }
      }
      read.permissions = grants;
    }
    if (Array.isArray(read.config) && (read.group || read.config.every((child) => isRecord(child) && "id" in child))) {
      read.config = readRows(read.config, [...path, "config"]);
    }
    return placed(read, path);
  };
  const operations = parsed.value.map((item, index): Operation => {
    if (!isRecord(item) || !("insert" in item)) return readRow(item, [index]);
    const { id, insert } = check(insertion, item, [index], file, parsed);
    return placed({ id, insert: readRows(insert, [index, "insert"]) }, [index]);
  });
  return { source: file, operations, places };
}

/** The bundles that a `profile.yml` lists: built-in names, and absolute paths of folders. */
export function parseProfile(text: string, file: string): string[] {
  const parsed = parse(text, file);
  const { bundles } = check(profile, parsed.value, [], file, parsed);
  return bundles.map((name) => /^~?[./]/.test(name) ? beside(file, name) : name);
}

/** A path as a file means it: from the file's own folder, or with `~` from the user's. */
function beside(file: string, path: string): string {
  return resolve(`${file}/..`, path.replace(/^~(?=\/|$)/, (tilde) => Deno.env.get(HOME_VARIABLES[1]) ?? tilde));
}

function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const error = (issue: z.core.$ZodRawIssue): string => {
    if (issue.code !== "unrecognized_keys") return `expected a mapping with the keys ${known.join(", ")}`;
    const [key] = issue.keys;
    return `unknown key "${key}".${didYouMean(key, [...known, "insert"]) || ` Valid keys: ${known.join(", ")}.`}`;
  };
  return z.strictObject(shape, { error });
}

function check<T>(schema: z.ZodType<T>, value: unknown, path: PropertyKey[], file: string, parsed: Parsed): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  const line = parsed.lineOf([...path, ...issue.path, ...issue.code === "unrecognized_keys" ? [issue.keys[0]] : []]);
  const id = isRecord(value) && typeof value.id === "string" ? `row "${value.id}": ` : "";
  const key = issue.path.length ? `${issue.path.join(".")}: ` : "";
  throw new TenonError("INVALID_CONFIG", `${file}:${line}: ${id}${key}${issue.message}`);
}
