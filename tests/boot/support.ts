import { boot } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

/** A module that registers the tool `probe`, whose body is `body`, and then does `more`. */
export const probe = (body, more = "") =>
  `export const inject = ["tools"];
  export function apply(ctx, config) {
    ctx.tools.register({ name: "probe", description: "", execute: async (args, exec) => { ${body} } });
    ${more}
  }`;

/** Runs whatever it is sent, so that one process serves for many tries. */
export const EVALUATE = probe(`return await eval("(async () => " + args.code + ")()");`);

export const attempt = async (ctx, code) => {
  const { error, value } = await ctx.tools.execute("probe", { code });
  return error?.message ?? value;
};

/**
 * Boots with the module `plugin/main.ts` as the row `mine`, named by the home patch. `permissions` may be a function of
 * the workspace, and `prepare` may add to the workspace first.
 */
export async function bootWith(source, { permissions, config, files, prepare, ...options } = {}) {
  const ws = workspace({ "plugin/main.ts": source, ...files });
  const granted = typeof permissions === "function" ? permissions(ws) : permissions;
  const row = { id: "mine", name: `${ws.cwd}/plugin/main.ts`, config, permissions: granted };
  const writePatch = (...operations) => ws.write(`${ws.home}/tenon.patch.yml`, JSON.stringify(operations));
  writePatch({ insert: [row] });
  prepare?.(ws);
  const ctx = await boot({ ...options, ws }).catch((error) => {
    ws[Symbol.dispose]();
    throw error;
  });
  const dispose = ctx[Symbol.asyncDispose];
  return Object.assign(ctx, {
    row,
    writePatch,
    status: (id = "mine") => ctx.app.rows().find((each) => each.id === id),
    [Symbol.asyncDispose]: () => dispose().then(ws[Symbol.dispose]),
  });
}

export function isAlive(pid) {
  try {
    Deno.kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}
