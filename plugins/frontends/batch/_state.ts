/** What Tenon's home keeps of a batch between its runs: who it is, so that its tasks find their sessions again. */
import { TenonError } from "tenon";
import * as z from "zod";
import { replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { digestText } from "../../core/sessions/mod.ts";

const Identity = z.object({
  type: z.literal("batch"),
  version: z.literal(1),
  /** Its group in a queue. */
  id: z.string(),
  /** New whenever it starts afresh. */
  run: z.string(),
});

export interface State extends Disposable {
  folder: string;
  /** A path for a file that lasts as long as the lock. */
  scratchFile(): string;
  /** The same as last time, unless `isFresh`. */
  identify(isFresh: boolean): Promise<z.infer<typeof Identity>>;
}

/** Takes the lock of the batch that `name` stands for. The system frees it however the process ends. */
export function openState(home: string, name: string): State {
  const folder = `${home}/batches/${digestText(name)}`;
  const path = `${folder}/batch.json`;
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const lock = Deno.openSync(`${folder}/lock`, { write: true, create: true, mode: 0o600 });
  if (!lock.tryLockSync(true)) {
    lock.close();
    throw new TenonError("BATCH_LOCKED", "Another Tenon is running this batch. Wait for it, or name another --out.");
  }

  function stored(): z.infer<typeof Identity> | undefined {
    const text = unlessMissing(() => Deno.readTextFileSync(path));
    try {
      return text === undefined ? undefined : Identity.parse(JSON.parse(text));
    } catch {
      throw new TenonError(
        "USAGE",
        `${path} is damaged, or from a newer Tenon. Delete it to go on without its sessions.`,
      );
    }
  }

  async function identify(isFresh: boolean): Promise<z.infer<typeof Identity>> {
    const last = stored();
    if (last && !isFresh) return last;
    const identity = {
      type: "batch",
      version: 1,
      id: last?.id ?? crypto.randomUUID(),
      run: crypto.randomUUID(),
    } as const;
    await replaceFile(path, `${JSON.stringify(identity)}\n`);
    return identity;
  }

  const scratch = `${folder}/scratch`;
  const clear = () => unlessMissing(() => Deno.removeSync(scratch, { recursive: true }));
  clear();
  Deno.mkdirSync(scratch);
  return {
    folder,
    identify,
    scratchFile: () => `${scratch}/${crypto.randomUUID()}`,
    [Symbol.dispose]() {
      clear();
      lock.close();
    },
  };
}
