import { boot } from "../support/boot.ts";

/**
 * Boots with an agent and the tools `echo` (read-only), `save` (notes its arguments in `saved`) and `broken`.
 * `ctx.program(code)` resolves to the text that the model would read.
 */
export async function bootCode({ limits, patch = [], ...options } = {}) {
  const ctx = await boot({ ...options, patch: [...limits ? [{ id: "code-runtime", config: limits }] : [], ...patch] });
  const saved = [];
  ctx.tools.register({ name: "echo", description: "Echo.", readOnly: true, execute: (args) => args });
  ctx.tools.register({ name: "save", description: "Save.", execute: (args) => saved.push(args) });
  ctx.tools.register({ name: "broken", description: "Fail.", execute: () => Promise.reject(new Error("It broke.")) });
  const agent = await ctx.agents.create();
  const result = (code, options) => ctx.tools.execute("run_code", { code }, { agent, direct: true, ...options });
  const program = async (code, options) => (await result(code, options)).content[0].text;
  return Object.assign(ctx, { agent, saved, result, program });
}

/** Registers a read-only tool that answers once `open()` is called, or fails when its call is aborted. */
export function gate(ctx, name) {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  ctx.tools.register({
    name,
    description: "Wait.",
    readOnly: true,
    execute(_, { signal }) {
      signal.addEventListener("abort", () => opened.reject(signal.reason));
      reached.resolve();
      return opened.promise;
    },
  });
  return { reached: reached.promise, open: opened.resolve };
}
