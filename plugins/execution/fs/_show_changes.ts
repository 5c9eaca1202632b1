/** Diffs for every tool that says it changes a file: before the call for an approval, and after it for the card. */
import { codeOf, type Context, messageOf } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import { textIn } from "../../core/tools/mod.ts";
import { MAX_BYTES, unlessMissing } from "../../machines/fs/mod.ts";
import { guardedFs, locate, readable } from "../../policy/sandbox/mod.ts";
import { maskBytes } from "../../policy/secrets/mod.ts";

type Ctx = Context<["fs", "sandboxPolicy", "tools"]>;

let diffing: Promise<typeof import("./_diff.ts")> | undefined;
const loadDiff = () => diffing ??= import("./_diff.ts");

/** `exact` are the tools that give their own diff, made under the file's lock. */
export function showChanges(ctx: Ctx, exact: readonly object[]): void {
  ctx.on("fs/preview", async ({ agent, toolName, arguments: args = {}, direct = true }, next) => {
    const tool = ctx.tools.get(toolName, agent);
    const name = textIn("path", tool, args);
    if (!name || !tool?.preview) return next();
    try {
      const content = await tool.preview(args, { agent, direct });
      const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
      // Not masked: it is never logged, and a person must see all that they approve.
      const { unifiedDiff } = await loadDiff();
      return { diff: unifiedDiff(name, await contentForPreview(ctx, agent, name), bytes) };
    } catch (error) {
      // Where the file or the arguments are at fault, the call itself will say so.
      if (!/^(FS_|INVALID_ARGS)/.test(codeOf(error))) ctx.warn(`${toolName} gave no preview: ${messageOf(error)}`);
      return next();
    }
  });

  ctx.on("tools/execute", async (exec, next) => {
    const tool = ctx.tools.get(exec.name, exec.agent);
    const name = tool?.kind === "change" && !exact.includes(tool) && textIn("path", tool, exec.arguments);
    if (!name) return next();
    // `null` for a file that may not or cannot be shown, which is no reason to fail the call.
    const read = () => readable(ctx, exec, name).then((path) => contentAt(ctx, path)).catch(() => null);
    const before = await read();
    const result = await next();
    const after = await read();
    if (before !== null && after !== null) {
      exec.annotate({ diff: await diff(ctx, name, before, after ?? new Uint8Array()) });
    }
    return result;
  });
}

/** A preview is for the person who is asked to lift the policy, so the policy does not bind it. */
export async function contentForPreview(ctx: Ctx, agent: Agent, name: string): Promise<Uint8Array | undefined> {
  return contentAt(ctx, await locate(ctx, ctx.sandboxPolicy.resolve({ agent }), name));
}

function contentAt(ctx: Ctx, path: string): Promise<Uint8Array | undefined> {
  return guardedFs(ctx).readBytes(path, MAX_BYTES).catch(unlessMissing);
}

/** For the log. The sides are masked before they are compared, since a hunk may hold any part of a secret of several lines. */
export async function diff(ctx: Ctx, name: string, old: Uint8Array | undefined, now: Uint8Array): Promise<string> {
  const masker = ctx.get("secrets")?.masker({ filler: "…" });
  const shown = (side: Uint8Array) => masker ? maskBytes(masker, side) : side;
  return (await loadDiff()).unifiedDiff(name, old && shown(old), shown(now));
}
