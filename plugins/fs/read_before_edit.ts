/** A model may change only a file that it has seen as it now is. What it saw is kept in memory, so a resume forgets. */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../agents/mod.ts";
import type { Sighting } from "./mod.ts";

export const name = "fs/read_before_edit";

export function apply(ctx: Context<[]>): void {
  const versions = new WeakMap<Agent, Map<string, number | undefined>>();
  // There a person wrote the program.
  const isExempt = (agent: Agent) => agent.session.header.origin === "code";

  ctx.on("fs/observed", ({ agent, path, content }) => {
    if (isExempt(agent)) return;
    if (!versions.has(agent)) versions.set(agent, new Map());
    versions.get(agent)!.set(path, content && versionOf(content));
  });

  function check({ agent, path, name, content }: Sighting): void {
    // Where there is no file, nothing can be lost.
    if (!content || isExempt(agent)) return;
    const seen = versions.get(agent);
    if (!seen?.has(path)) throw new TenonError("FS_NOT_OBSERVED", `Read ${name} before you change it.`);
    if (seen.get(path) !== versionOf(content)) {
      throw new TenonError("FS_STALE_VERSION", `${name} has changed since you read it. Read it again.`);
    }
  }
  ctx.on("fs/write-intent", check);
  ctx.on("fs/edit-intent", check);
}

/** A 53-bit hash. Times would miss a quick change, since SSH counts seconds, and would object to a mere `touch`. */
function versionOf(bytes: Uint8Array): number {
  let [low, high] = [0x811c9dc5, bytes.length];
  for (let index = 0; index < bytes.length; index++) {
    low = Math.imul(low ^ bytes[index], 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ bytes[index], 0x5bd1e995);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
