/** Notices a program that asks for commands all at once, and then waits long while they run one by one. */
import type { ParsedArguments, Tool } from "../plugins/core/tools/mod.ts";

const LONG_WAIT_MS = 1000;

export class Queueing {
  #open = new Set<string>();
  /** When each command was asked for that found another ahead of it. */
  #since = new Map<string, number>();
  #longestMs = 0;

  submitted(callId: string): void {
    if (this.#open.size) this.#since.set(callId, performance.now());
    this.#open.add(callId);
  }

  started(callId: string, tool?: Tool, parsed?: ParsedArguments): void {
    const since = this.#since.get(callId);
    // Whoever wrote `parallel: false` knows of the option.
    if (since === undefined || !parsed || "parallel" in parsed.arguments) return;
    const wouldOverlap = tool?.isConcurrencySafe?.({ ...parsed.arguments, parallel: true });
    if (wouldOverlap) this.#longestMs = Math.max(this.#longestMs, performance.now() - since);
  }

  ended(callId: string): void {
    this.#open.delete(callId);
    this.#since.delete(callId);
  }

  advice(): string[] {
    if (this.#longestMs < LONG_WAIT_MS) return [];
    return [
      `Commands run one after another, and one waited ${Math.round(this.#longestMs / 1000)} s for its turn. ` +
      "Give parallel: true to those that may overlap, or parallel: false to keep the order without this note.",
    ];
  }
}
