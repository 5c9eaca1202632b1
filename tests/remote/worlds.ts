import { product } from "../../bundles/product.ts";
import { boot } from "../support/boot.ts";
import { E2B_KEY, serveE2b } from "../support/e2b.ts";
import { serveSsh } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

export const WORLDS = ["local", "ssh", "e2b"];

/** The other machine has a variable that commands should see, and a secret that they should not. */
export const serve = (kind) => ({ ssh: serveSsh, e2b: serveE2b })[kind]?.({ WORLD: kind, THERE_TOKEN: "secret" });

/**
 * Boots Tenon with its files and processes in that world. `there` is the workspace as the test reaches it, which for a
 * remote world is not the folder that Tenon was started in. `call` is a program's call, and `show` the model's.
 */
export async function world(kind, files = {}, { patch = [], flags = {}, origin } = {}) {
  await using stack = new AsyncDisposableStack();
  const there = stack.use(workspace(files));
  const server = stack.use(await serve(kind));
  const ws = server ? stack.use(workspace()) : there;
  if (kind === "e2b") ws.write(`${ws.home}/credentials.yml`, `E2B_API_KEY: ${E2B_KEY}\n`, { mode: 0o600 });
  const moved = server ? [...product.bundles[kind], { id: kind, config: { ...server.config, cwd: there.cwd } }] : [];
  const ctx = stack.use(await boot({ ws, flags, patch: [...moved, ...patch] }));
  const agent = await ctx.agents.create({ origin });
  const execute = (name, args) => ctx.tools.execute(name, args, { agent, direct: true });
  const owned = stack.move();
  return {
    ctx,
    agent,
    there,
    server,
    execute,
    call: (name, args) => ctx.tools.call(name, args, { agent }),
    show: async (name, args) => (await execute(name, args)).content[0].text,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
