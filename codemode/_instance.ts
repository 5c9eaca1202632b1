/** One QuickJS engine in a WebAssembly memory of its own. It is dropped, never disposed: it may have been cut short. */
import loadModule from "@jitl/quickjs-wasmfile-release-sync/emscripten-module";
import { QuickJSFFI } from "@jitl/quickjs-wasmfile-release-sync/ffi";
import wasm from "@jitl/quickjs-wasmfile-release-sync/wasm" with { type: "bytes" };
import { type QuickJSHandle, QuickJSWASMModule } from "quickjs-emscripten-core";
import { guest, type Send } from "./_guest.ts";
import { SERVICES } from "./_services.ts";
import { NO_MODULES } from "./_source.ts";

const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
/** With more, the host's own stack overflows first. */
const STACK_BYTES = 256 * 1024;
const JOBS_BETWEEN_CHECKS = 256;

const compiled = new WebAssembly.Module(wasm);

export interface Instance {
  /** Set by the run that takes the instance. */
  owner?: { send: Send; shouldStop(): boolean };
  /** The memory could not grow, so nothing that the engine does from then on can be trusted. */
  exhausted: boolean;
  /** Calls one of the guest's entry points, then runs the jobs that follow from it. */
  enter(name: keyof ReturnType<typeof guest>, ...args: (string | { script: string; file: string })[]): void;
}

export async function createInstance(memoryMb: number): Promise<Instance> {
  // QuickJS's own memory limit does not hold; the engine's whole memory is capped instead.
  const memory = new WebAssembly.Memory({ initial: INITIAL_MB * PAGES_PER_MB, maximum: memoryMb * PAGES_PER_MB });
  memory.grow = (pages) => {
    instance.exhausted = true;
    const before = WebAssembly.Memory.prototype.grow.call(memory, pages);
    instance.exhausted = false;
    return before;
  };
  // The package types its loader as a CommonJS module.
  const load = loadModule as unknown as (options: object) => Promise<ConstructorParameters<typeof QuickJSFFI>[0]>;
  const module = await load({
    wasmMemory: memory,
    instantiateWasm: (imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) =>
      done(new WebAssembly.Instance(compiled, imports)),
    printErr() {},
  });
  module.type = "sync";
  const runtime = new QuickJSWASMModule(module, new QuickJSFFI(module)).newRuntime();
  const context = runtime.newContext();
  const evaluate = (script: string, file: string) => context.unwrapResult(context.evalCode(script, file, 0));
  const shouldStop = () => instance.owner?.shouldStop() ?? false;

  const instance: Instance = {
    exhausted: false,
    enter(name, ...args) {
      const handles = args.map((arg) =>
        typeof arg === "string" ? context.newString(arg) : evaluate(arg.script, arg.file)
      );
      if (shouldStop()) return;
      context.unwrapResult(context.callMethod(entries, name, handles)).dispose();
      for (const handle of handles) handle.dispose();
      // In batches: a loop of promises can catch the interrupt and go on.
      while (runtime.hasPendingJob() && !shouldStop()) {
        context.unwrapResult(runtime.executePendingJobs(JOBS_BETWEEN_CHECKS));
      }
    },
  };

  /** Only strings cross, in both directions. */
  const expose = (callback: (...args: string[]) => string | void): QuickJSHandle =>
    context.newFunction("", (...handles) => {
      const result = callback(...handles.map((handle) => context.getString(handle)));
      return result === undefined ? undefined : context.newString(result);
    });
  const send = expose((text) => instance.owner!.send(text));
  const ask = expose((name, ...args) => SERVICES.get(name)!(...args));

  runtime.setMaxStackSize(STACK_BYTES);
  runtime.setInterruptHandler(shouldStop);
  runtime.setModuleLoader(() => ({ error: new Error(NO_MODULES) }));
  const entries = context.unwrapResult(
    context.callFunction(evaluate(`(${guest})`, "tenon"), context.undefined, send, ask),
  );
  return instance;
}
