import { TenonError } from "./errors.ts";

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json | undefined };

const MAX_DEPTH = 500;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * A frozen deep copy that survives JSON unchanged: `undefined` properties are dropped and lone surrogates, which
 * providers reject, become U+FFFD. Throws `NOT_JSON` for anything that JSON would silently alter.
 */
export function snapshot<T>(value: T): T {
  return copy(value, 0) as T;
}

function copy(value: unknown, depth: number): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (typeof value !== "object") throw notJson(typeof value === "number" ? String(value) : `a ${typeof value} value`);
  if (depth > MAX_DEPTH) throw notJson(`a cycle, or nesting deeper than ${MAX_DEPTH},`);
  if (Array.isArray(value)) return Object.freeze(Array.from(value, (item) => copy(item, depth + 1)));

  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) throw notJson(`a ${prototype.constructor?.name} object`);
  const result: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const item = (value as Record<string, unknown>)[key];
    if (item === undefined) continue;
    if (key === "__proto__") Object.defineProperty(result, key, { value: copy(item, depth + 1), enumerable: true });
    else result[key.toWellFormed()] = copy(item, depth + 1);
  }
  return Object.freeze(result);
}

function notJson(what: string): TenonError {
  return new TenonError(
    "NOT_JSON",
    `Expected plain JSON data, but ${what} is not; use objects, arrays and primitives.`,
  );
}

/** Freezes freshly parsed JSON in place. */
export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) value.forEach(deepFreeze);
  else for (const key in value) deepFreeze(value[key]);
  return Object.freeze(value);
}
