/** The entry of a worker thread. It keeps one instance ready, so that a program does not wait for its own. */
import { createInstance, type Instance } from "./_instance.ts";
import type { FromWorker, Limits, ToWorker } from "./_protocol.ts";
import { Run } from "./_run.ts";

const thread = self as unknown as Pick<Worker, "postMessage" | "onmessage">;
const runs = new Map<number, Run>();
let limits: Limits;
let spare: Promise<Instance> | undefined;

thread.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ("limits" in data) {
    limits = data.limits;
    spare = createInstance(limits.memoryMb);
  } else if ("answers" in data) {
    runs.get(data.id)?.resume(data.answers);
  } else {
    const { id, start } = data;
    const run = new Run(start, limits, (progress) => {
      thread.postMessage({ id, ...progress } satisfies FromWorker);
      if (!progress.end) return;
      runs.delete(id);
      spare ??= createInstance(limits.memoryMb);
    });
    const instance = spare ?? createInstance(limits.memoryMb);
    spare = undefined;
    runs.set(id, run);
    run.start(instance);
  }
};
