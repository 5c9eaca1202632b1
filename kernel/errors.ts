import { closest, distance } from "fastest-levenshtein";

/** An expected failure. The message gives the action, the value and the way out; programs branch on `code`. */
export class TenonError extends Error {
  override name = "TenonError";

  constructor(readonly code: string, message: string, options?: ErrorOptions) {
    super(message, options);
  }
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  if ("message" in error && typeof error.message === "string") return error.message;
  const fields = Object.entries(error).map(([key, item]) => `${key}: ${typeof item === "object" ? "…" : String(item)}`);
  return `{${fields.join(", ")}}`;
}

/** The code of anything thrown, or `UNKNOWN`. */
export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === "string" ? code : "UNKNOWN";
}

/** ` Did you mean "x"?` when `word` looks like a slip for one of `known`, else the empty string. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0 || word.length > 200) return "";
  const lower = known.map((name) => name.toLowerCase());
  const nearest = closest(word.toLowerCase(), lower);
  const near = distance(word.toLowerCase(), nearest) <= (word.length < 5 ? 1 : 2);
  return near ? ` Did you mean "${known[lower.indexOf(nearest)]}"?` : "";
}
