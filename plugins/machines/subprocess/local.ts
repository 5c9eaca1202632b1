import type { Context } from "tenon";
import { inheritable, localSpawner } from "./mod.ts";

export const name = "subprocess/local";

export function apply(ctx: Context<[]>): void {
  const { spawn, spawnTerminal, close } = localSpawner(() => inheritable(Deno.env.toObject()));
  ctx.effect(() => close);
  ctx.provide("subprocess", { spawn, spawnTerminal });
}
