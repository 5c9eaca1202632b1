/** Spill files, kept where the agent's tools can read them. */
import type { Context } from "tenon";
import type {} from "../agents/mod.ts";
import { spillFolder, type SpillWriter } from "./mod.ts";

export const name = "spill/store";
export const inject = ["app"] as const;

/** A new private file. */
interface Sink {
  path: string;
  stream: WritableStream<Uint8Array>;
}

export function apply(ctx: Context<typeof inject>): void {
  const used = new Set<string>();

  async function create(sessionId: string): Promise<Sink> {
    const folder = spillFolder(ctx.app.home, sessionId);
    await Deno.mkdir(folder, { recursive: true, mode: 0o700 });
    used.add(sessionId);
    const path = `${folder}/${crypto.randomUUID().slice(0, 13)}.txt`;
    return { path, stream: (await Deno.open(path, { createNew: true, write: true, mode: 0o600 })).writable };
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

  // A session that is not stored ends here, and its files with it.
  ctx.on("agent/disposed", ({ agent: { id } }) => {
    if (used.delete(id) && !ctx.get("sessionStore")?.locate(id)) {
      Deno.removeSync(spillFolder(ctx.app.home, id), { recursive: true });
    }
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
      const { path } = await sink;
      return { locator: path, bytes, retrievalHint: `${bytes} bytes are saved in ${path}; read or grep it for more.` };
    },
  };
}
