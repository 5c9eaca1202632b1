/** What every front end does with the choices and the input that a person gives it. */
import { type Context, TenonError } from "tenon";
import type { Content, TextBlock } from "../llm/mod.ts";
import type { Agent, AgentOptions } from "./mod.ts";

export interface Start {
  continue?: boolean;
  resume?: string;
  fork?: string;
}

/** What `-c`, `--resume` and `--fork` mean. */
export async function startOptions(
  ctx: Context<["app"]>,
  { continue: last, resume, fork }: Start,
): Promise<AgentOptions> {
  if ([last, resume, fork].filter(Boolean).length > 1) {
    throw new TenonError("USAGE", "Use only one of -c, --resume and --fork.");
  }
  if (fork) return { fork: { id: fork } };
  if (!last) return { resume };
  const id = await ctx.get("sessionStore")?.lastUsed(workingFolder(ctx));
  if (id) return { resume: id };
  throw new TenonError(
    "USAGE",
    `There is no conversation to continue in ${workingFolder(ctx)}; start one without -c. ` +
      "If the folder was moved, find it with tenon sessions list, and use --resume ID.",
  );
}

/** The live agent of that id. If another process took its idle session further, it is closed, to be resumed afresh. */
export async function currentAgent(ctx: Context<[]>, id: string): Promise<Agent | undefined> {
  const agent = ctx.get("agents")?.get(id);
  if (!agent?.session.isOutdated()) return agent;
  await agent.dispose();
}

/** Where a new session works, which is on another machine when its files are. */
export function workingFolder(ctx: Context<["app"]>): string {
  return ctx.get("fs")?.cwd ?? ctx.app.cwd;
}

/** Refuses a working folder that is not there, before a session is tied to it for good. */
export async function checkFolder(ctx: Context<[]>, cwd: string): Promise<void> {
  const fs = ctx.get("fs");
  if (/^([A-Za-z]:)?[\\/]/.test(cwd) && (!fs || (await fs.stat(cwd))?.type === "directory")) return;
  throw new TenonError(
    "INVALID_PARAMS",
    `Cannot work in "${cwd}": cwd must be the absolute path of a folder that exists.`,
  );
}

/** A prompt as it is logged: its images, which come in base64, are stored and replaced by references. */
export async function contentOf(
  ctx: Context<[]>,
  blocks: readonly (TextBlock | { type: "image"; data: string })[],
): Promise<Content[]> {
  const images = blocks.flatMap((block) => block.type === "image" ? [{ data: Uint8Array.fromBase64(block.data) }] : []);
  const saved = images.length ? await ctx.get("attachments")?.saveImages(images) : [];
  if (!saved) throw new TenonError("INVALID_PARAMS", 'Cannot take an image: the row "attachments" is not mounted.');
  if (blocks.every((block) => block.type === "text" && !block.text.trim())) {
    throw new TenonError("INVALID_PARAMS", "The prompt is blank.");
  }
  return blocks.map((block) =>
    block.type === "image" ? { type: "image", attachment: saved.shift()! } : { type: "text", text: block.text }
  );
}
