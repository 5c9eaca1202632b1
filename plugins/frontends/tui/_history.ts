/** What the person typed before. It is read from the logs, so deleting a session forgets its part. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import { SHELL } from "../../core/conversation/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type { SessionView } from "../../core/sessions/mod.ts";

const SESSIONS = 20;

export class History {
  /** Newest first. */
  #entries: string[] = [];
  #older: AsyncIterator<string>;
  #index = -1;
  #draft = "";

  constructor(ctx: Context<[]>, agent: Agent) {
    this.#older = typedBefore(ctx, agent);
  }

  add(text: string): void {
    this.#entries = [text, ...this.#entries.filter((entry) => entry !== text)];
    this.#index = -1;
  }

  /** Newest first. */
  async all(): Promise<readonly string[]> {
    const older = await Array.fromAsync({ [Symbol.asyncIterator]: () => this.#older });
    return this.#entries = [...new Set([...this.#entries, ...older])];
  }

  /** The entry before or after the one in view. Past the newest lies the text that was being written. */
  async step(by: 1 | -1, current: string): Promise<string | undefined> {
    if (this.#index < 0 || !current) [this.#index, this.#draft] = [-1, current];
    const index = this.#index + by;
    while (index >= this.#entries.length) {
      const { done, value } = await this.#older.next();
      if (done) return undefined;
      if (!this.#entries.includes(value)) this.#entries.push(value);
    }
    if (index < -1) return undefined;
    this.#index = index;
    return this.#entries[index] ?? this.#draft;
  }
}

async function* typedBefore(ctx: Context<[]>, agent: Agent): AsyncGenerator<string> {
  yield* typedIn(agent.session);
  const stored = await ctx.get("sessionStore")?.list() ?? [];
  const others = stored.filter(({ id, cwd, origin }) => id !== agent.id && cwd === agent.cwd && !origin);
  for (const { id } of others.slice(0, SESSIONS)) {
    // A log that cannot be read is reported to whoever resumes it.
    yield* await ctx.get("sessions")?.read(id).then(typedIn, () => []) ?? [];
  }
}

/** A command on its own, such as the `/quit` that ended it, is not worth recalling. */
function typedIn({ events }: SessionView): string[] {
  return events.flatMap(({ type, data }) => {
    if (type === "command/run" && data.name === SHELL) return `!${data.input}`;
    if (type === "command/run") return data.input ? `/${data.name} ${data.input}` : [];
    return type === "user/message" && data.source.kind === "user" && textOf(data.content) || [];
  }).reverse();
}
