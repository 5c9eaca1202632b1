/** What `-c`, `--resume` and `--fork` mean, for every surface that takes them. */
import { type Context, TenonError } from "tenon";
import type { AgentOptions } from "./mod.ts";

export interface Start {
  continue?: boolean;
  resume?: string;
  fork?: string;
}

export async function startOptions(
  ctx: Context<["app"]>,
  { continue: last, resume, fork }: Start,
): Promise<AgentOptions> {
  if ([last, resume, fork].filter(Boolean).length > 1) {
    throw new TenonError("USAGE", "Use only one of -c, --resume and --fork.");
  }
  if (fork) return { fork: { id: fork } };
  if (!last) return { resume };
  const id = await ctx.get("sessionStore")?.lastUsed(ctx.app.cwd);
  if (id) return { resume: id };
  throw new TenonError("USAGE", `There is no conversation to continue in ${ctx.app.cwd}; start one without -c.`);
}
