/** The entry of a worker thread. It keeps one instance ready, so that a program does not wait for its own. */
import { createInstance, type Instance } from "./_instance.ts";
import type { FromWorker, Limits, ToWorker } from "./_protocol.ts";
import { Run } from "./_run.ts";

const thread = self as unknown as Pick<Worker, "postMessage" | "onmessage">;
const runs = new Map<number, Run>();
let limits: Limits;
/** Free memory of a reset instance still holds its last program's data, so only that session may have it. */
let spare: { instance: Promise<Instance>; usedBy?: string } | undefined;

thread.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ("limits" in data) {
    limits = data.limits;
    spare = { instance: createInstance(limits.memoryMb) };
  } else if ("answers" in data) {
    runs.get(data.id)?.resume(data.answers);
  } else {
    const { id, start } = data;
    const fits = spare && (spare.usedBy ?? start.session) === start.session;
    const instance = fits ? spare!.instance : createInstance(limits.memoryMb);
    spare = undefined;
    const run = new Run(start, limits, (progress) => {
      thread.postMessage({ id, ...progress } satisfies FromWorker);
      if (!progress.end) return;
      runs.delete(id);
      spare ??= start.session && !progress.end.failure
        ? {
          instance: instance.then((used) => used.reset() ? used : createInstance(limits.memoryMb)),
          usedBy: start.session,
        }
        : { instance: createInstance(limits.memoryMb) };
    });
    runs.set(id, run);
    run.start(instance);
  }
};
