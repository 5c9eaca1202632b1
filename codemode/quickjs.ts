/** Runs each program in a fresh or reset QuickJS instance, compiled to WebAssembly, on a worker thread. */
import type { Context } from "tenon";
import * as z from "zod";
import { Threads } from "./_threads.ts";

export const name = "codemode/quickjs";
export const Config = z.object({
  computeMs: z.int().positive().max(2_147_483_647).default(30_000).describe("Busy time; waiting does not count"),
  memoryMb: z.int().min(16).max(2048).default(256).describe("A program's WebAssembly memory"),
  maxCalls: z.int().positive().default(100_000).describe("Tool calls in one program"),
  outputMb: z.int().positive().max(256).default(16).describe("Logs and the returned value together"),
  maxThreads: z.int().positive().default(32).describe("With more programs at once than this, they share threads"),
});

export function apply(ctx: Context<[]>, { maxThreads, ...limits }: z.infer<typeof Config>): void {
  const threads = new Threads(limits, maxThreads);
  ctx.effect(() => () => threads.close());
  ctx.provide("codeRuntime", { run: (program) => threads.run(program), warm: () => threads.warm() });
}
