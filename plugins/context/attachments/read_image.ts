/** The `read_image` tool, which an agent has only while its model takes images. */
import type { Context, Disposer } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { PATH_ALIASES } from "../../machines/fs/mod.ts";
import { guardedFs, readable } from "../../policy/sandbox/mod.ts";
import { MAX_IMAGE_BYTES } from "./mod.ts";

export const name = "attachments/read_image";
export const inject = ["llm", "tools", "fs", "sandboxPolicy"] as const;

export function apply(ctx: Context<typeof inject>): void {
  // A child, so that the tree still boots with the store patched out.
  ctx.inject(["attachments"], (ctx) => {
    const offered = new WeakMap<Agent, Disposer>();

    async function follow(agent: Agent): Promise<void> {
      const { images = false } = ctx.get("llm")!.resolveModel(agent.config.provider, agent.config.model);
      if (images === offered.has(agent)) return;
      if (images) {
        const fiber = ctx.plugin({ apply: register }, undefined, { scope: agent.ctx.scope });
        offered.set(agent, agent.ctx.effect(() => fiber.dispose));
        await fiber;
      } else {
        await offered.get(agent)!();
        offered.delete(agent);
      }
    }
    ctx.on("agent/session-start", ({ agent }) => follow(agent));
    ctx.on("agent/pre-step", ({ agent }, next) => follow(agent).then(next), { prepend: true });
  });
}

function register(ctx: Context<["tools", "fs", "sandboxPolicy", "attachments"]>): void {
  ctx.tools.register({
    name: "read_image",
    kind: "read",
    roles: { path: "file_path" },
    description: "Look at a PNG, JPEG, WebP or GIF.",
    parameters: z.object({ file_path: z.string() }),
    aliases: PATH_ALIASES,
    readOnly: true,
    output: { render: (_args, { path, width, height }) => `${path}, ${width}x${height}` },
    async execute({ file_path }, exec): Promise<{ path: string; width: number; height: number }> {
      const data = await guardedFs(ctx).readBytes(await readable(ctx, exec, file_path), MAX_IMAGE_BYTES, exec.signal);
      const attachment = await ctx.attachments.saveImage({ data, name: file_path });
      exec.attachImage(attachment);
      return { path: file_path, width: attachment.width, height: attachment.height };
    },
  });
}
