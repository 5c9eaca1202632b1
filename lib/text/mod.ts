/** Text on its way to the model: cut without splitting a character, framed so that it cannot close its frame. */

export { canonicalJson, sha256 } from "./_identity.ts";
export { chunksOf, readLines } from "./_streams.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** The longest start of `text` that fits in `bytes` of UTF-8. */
export function head(text: string, bytes: number): string {
  return text.length * 3 <= bytes ? text : text.slice(0, encoder.encodeInto(text, new Uint8Array(bytes)).read);
}

/** The longest end of `text` that fits in `bytes` of UTF-8. */
export function tail(text: string, bytes: number): string {
  const encoded = encoder.encode(text.slice(Math.max(0, text.length - bytes)));
  let start = Math.max(0, encoded.length - bytes);
  while ((encoded[start] & 0xc0) === 0x80) start++;
  return decoder.decode(encoded.subarray(start));
}

/** At most `length` UTF-16 units, ending in an ellipsis if anything was cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** `text` on one line, clipped. */
export function oneLine(text: string, length: number): string {
  return clip(text.trim().slice(0, length * 8).replace(/\s+/g, " "), length);
}

/** With a full stop unless it ends a sentence already, so that another can follow. */
export function asSentence(text: string): string {
  return text.replace(/[^.?!]$/, "$&.");
}

/** A program's output, and of each line that it redrew only the last state. Of its escape codes, only colours stay. */
export function latestFrame(output: string): string {
  // deno-lint-ignore no-control-regex
  const lines = output.replace(/\x1b\[[\d;?]*[a-ln-zA-Z]/g, "").trimEnd().split("\n");
  return lines.map((line) => line.split("\r").findLast(withoutColours) ?? "").join("\n").toWellFormed();
}

export function withoutColours(output: string): string {
  // deno-lint-ignore no-control-regex
  return output.replace(/\x1b\[[\d;]*[mK]/g, "");
}

/** Untrusted text between tags that it cannot close. */
export function frame(tag: string, text: string, attributes: Record<string, string> = {}): string {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    ` ${key}=${JSON.stringify(value).replaceAll("<", "&lt;")}`
  );
  return `<${tag}${pairs.join("")}>\n${text.replace(new RegExp(`<(?=\\s*/\\s*${tag})`, "gi"), "&lt;")}\n</${tag}>`;
}

/** `1 file`, `1,200 files`. */
export function counted(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}
