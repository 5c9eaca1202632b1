/** Spill files, kept where the agent's tools can read them. */
import type { Context } from "tenon";
import type {} from "../agents/mod.ts";
import type {} from "../sandbox/mod.ts";
import type { Sink } from "./_remote.ts";
import { spillFolder, type SpillWriter } from "./mod.ts";

export const name = "spill/store";
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const folderOf = (sessionId: string) => spillFolder(ctx.app.home, sessionId);
  /** By session: what removes its files. */
  const removers = new Map<string, () => unknown>();

  async function create(sessionId: string): Promise<Sink> {
    const file = `${crypto.randomUUID().slice(0, 13)}.txt`;
    const subprocess = ctx.get("subprocess");
    if (subprocess?.remote) {
      const { createRemote, removeRemote } = await import("./_remote.ts");
      removers.set(sessionId, () => removeRemote(subprocess, sessionId));
      return createRemote(subprocess, sessionId, file);
    }
    await Deno.mkdir(folderOf(sessionId), { recursive: true, mode: 0o700 });
    removers.set(sessionId, () => Deno.remove(folderOf(sessionId), { recursive: true }));
    const path = `${folderOf(sessionId)}/${file}`;
    const { writable } = await Deno.open(path, { createNew: true, write: true, mode: 0o600 });
    return { stream: writable, stored: () => Promise.resolve(path) };
  }

  const open = (sessionId: string): SpillWriter => writerTo(create(sessionId));
  ctx.provide("spillStore", {
    open,
    saveText(sessionId, text) {
      const writer = open(sessionId);
      writer.write(new TextEncoder().encode(text));
      return writer.close();
    },
  });

  // A fork's history cites the files of its source.
  ctx.inject(["sandboxPolicy"], ({ sandboxPolicy }) => {
    sandboxPolicy.expose(({ session: { header } }) => [header.id, header.parentSession ?? []].flat().map(folderOf));
  });

  ctx.on("session/removed", ({ id }) =>
    Deno.remove(folderOf(id), { recursive: true }).catch((error) => {
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }));

  // A session that is not stored ends with its agent, and so do its files.
  ctx.on("agent/setup", ({ agent: { id, ctx: own } }) => {
    own.effect(() => async () => {
      const remove = removers.get(id);
      removers.delete(id);
      if (own.sessions.ephemeral || !ctx.get("sessionStore")) await remove?.();
    });
  });
}

function writerTo(sink: Promise<Sink>): SpillWriter {
  let bytes = 0;
  let written = sink.then(({ stream }) => stream.getWriter());
  const settled = () => written.then(() => {}, () => {});
  settled();
  return {
    write(chunk) {
      bytes += chunk.length;
      written = written.then((writer) => writer.write(chunk).then(() => writer));
      return settled();
    },
    async close() {
      await (await written).close();
      const path = await (await sink).stored();
      return { locator: path, bytes, retrievalHint: `${bytes} bytes are saved in ${path}; read or grep it for more.` };
    },
  };
}
