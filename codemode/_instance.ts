/** One QuickJS engine in a WebAssembly memory of its own. It is reset or dropped, never disposed. */
import loadModule from "@jitl/quickjs-wasmfile-release-sync/emscripten-module";
import { QuickJSFFI } from "@jitl/quickjs-wasmfile-release-sync/ffi";
import wasm from "@jitl/quickjs-wasmfile-release-sync/wasm" with { type: "bytes" };
import { type QuickJSHandle, QuickJSWASMModule } from "quickjs-emscripten-core";
import { guest, type Send } from "./_guest.ts";
import { SERVICES } from "./_services.ts";

const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
/** With more, the host's own stack overflows first. */
const STACK_BYTES = 256 * 1024;
/** The engine is compiled with a 5 MiB stack, which a snapshot skips. A little less is skipped, to be safe. */
const SKIPPED_STACK_BYTES = 5 * 2 ** 20 - 2 ** 16;
/** More than the allocator keeps beside a block. */
const MARGIN_BYTES = 4096;
const JOBS_BETWEEN_CHECKS = 256;

const compiled = new WebAssembly.Module(wasm);

export interface Instance {
  /** Set by the run that takes the instance. */
  owner?: { send: Send; shouldStop(): boolean };
  /** The memory could not grow, so nothing that the engine does from then on can be trusted. */
  exhausted: boolean;
  /** Calls one of the guest's entry points, then runs the jobs that follow from it. */
  enter(name: keyof ReturnType<typeof guest>, ...args: (string | { script: string; file: string })[]): void;
  /**
   * Puts the engine's data and heap back as they were before its first program, which is much quicker than making
   * another. Fails if it was stopped in mid-call, which leaves state outside its memory, or if that memory has grown.
   */
  reset(): boolean;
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
  const heapBase = module._malloc(1) - MARGIN_BYTES;
  const runtime = new QuickJSWASMModule(module, new QuickJSFFI(module)).newRuntime();
  const context = runtime.newContext();
  const evaluate = (script: string, file: string) => context.unwrapResult(context.evalCode(script, file, 0));
  const shouldStop = () => instance.owner?.shouldStop() ?? false;

  let isInside = false;

  const instance: Instance = {
    exhausted: false,
    reset() {
      if (isInside || bytes.length !== INITIAL_MB * 2 ** 20) return false;
      instance.owner = undefined;
      bytes.set(pristine.data);
      bytes.set(pristine.heap, heapBase);
      return true;
    },
    enter(name, ...args) {
      isInside = true;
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
      isInside = false;
    },
  };

  /** Only strings cross, in both directions. */
  const expose = (callback: (...args: string[]) => string | void): QuickJSHandle =>
    context.newFunction("", (...handles) => {
      const result = callback(...handles.map((handle) => context.getString(handle)));
      return result === undefined ? undefined : context.newString(result);
    });
  const send = expose((text, argument) => instance.owner!.send(text, argument));
  const ask = expose((name, ...args) => SERVICES.get(name)!(...args));

  runtime.setMaxStackSize(STACK_BYTES);
  runtime.setInterruptHandler(shouldStop);
  runtime.setModuleLoader(() => ({
    error: new Error("Code that is evaluated cannot import. Do it in the program itself."),
  }));
  const entries = context.unwrapResult(
    context.callFunction(evaluate(`"use strict"; (${guest})`, "tenon"), context.undefined, send, ask),
  );
  // Static data, the stack and the heap lie in that order. A block this large can only come from the heap's top.
  const heapTop = module._malloc(2 ** 20);
  module._free(heapTop);
  const bytes = new Uint8Array(memory.buffer);
  const dataEnd = heapBase - SKIPPED_STACK_BYTES;
  if (dataEnd < 0 || bytes.subarray(dataEnd, dataEnd + MARGIN_BYTES).some(Boolean)) {
    throw new Error("This build of QuickJS has another stack size; correct SKIPPED_STACK_BYTES.");
  }
  const pristine = {
    data: bytes.slice(0, dataEnd),
    heap: bytes.slice(heapBase, heapTop + MARGIN_BYTES),
  };
  return instance;
}
