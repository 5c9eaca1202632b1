import type { Context } from "tenon";
import { inheritable, type LocalSpawner, localSpawner } from "./mod.ts";

export const name = "subprocess/local";

export function apply(ctx: Context<[]>): void {
  let loaded: Promise<LocalSpawner> | undefined;
  const spawner = () => loaded ??= localSpawner(() => inheritable(Deno.env.toObject()));

  ctx.effect(() => async () => await (await loaded)?.close());
  ctx.provide("subprocess", {
    spawn: async (spec) => (await spawner()).spawn(spec),
    spawnTerminal: async (spec) => (await spawner()).spawnTerminal(spec),
  });
}
