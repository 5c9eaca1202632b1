import type { Context } from "tenon";
import * as z from "zod";
import type {} from "./mod.ts";

export const name = "shell/bash";
export const Config = z.strictObject({ program: z.string().min(1).default("bash") });

/** Linux takes 128 KiB in one argument, and a here-document can be longer. */
const PIECE = /.{1,30000}/gsu;

export function apply(ctx: Context<[]>, { program }: z.infer<typeof Config>): void {
  const bash = [program, "--noprofile", "--norc"];
  ctx.provide("shell", {
    language: "bash",
    command(command) {
      const pieces = command.match(PIECE) ?? [];
      const script = pieces.length > 1 ? ['IFS=; eval "unset IFS; set --; $*"', "bash", ...pieces] : [command];
      return { argv: [...bash, "-c", "--", ...script], env: { BASH_ENV: "" } };
    },
    interactive: (marker) => ({
      argv: [...bash, "+H", "-i"],
      env: { BASH_ENV: "", HISTFILE: "", PS1: "\\W\\$ ", PROMPT_COMMAND: `printf %s '${marker}'` },
    }),
  });
}
