import { foldMessages, type Message } from "../llm/mod.ts";
import type { RequestHeader } from "./mod.ts";

/** Two 32-bit lanes. The digest catches accidents, not forgers, who could rewrite it along with the log. */
type Lanes = readonly [number, number];

const SEED: Lanes = [0x811c9dc5, 0x9e3779b9];
const ofMessages = foldMessages(() => SEED, (lanes, { role, content }) => mix(lanes, JSON.stringify([role, content])));
const ofHeaders = new WeakMap<RequestHeader, Lanes>();

/** Sixteen hex digits that stand for a request, at a cost that follows what is new in it. */
export function digestRequest(header: RequestHeader, messages: readonly Message[]): string {
  if (!ofHeaders.has(header)) {
    ofHeaders.set(header, mix(SEED, JSON.stringify([header.config, header.system, header.tools])));
  }
  return hex(mix(ofMessages(messages), ofHeaders.get(header)!.join()));
}

/** Sixteen hex digits that stand for a text. */
export function digestText(text: string): string {
  return hex(mix(SEED, text));
}

function hex(lanes: Lanes): string {
  return lanes.map((lane) => lane.toString(16).padStart(8, "0")).join("");
}

function mix([a, b]: Lanes, text: string): Lanes {
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    a = Math.imul(a ^ unit, 0x01000193);
    b = Math.imul((b << 13 | b >>> 19) ^ unit, 0x5bd1e995);
  }
  return [a >>> 0, b >>> 0];
}
