/** Rules, and the trust that a project's settings need. */
import type { Context } from "tenon";
import * as z from "zod";
import type {} from "../../bridges/project/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { CONFIGURED, type ListedRule } from "../../core/approval/mod.ts";
import { conversation } from "../../core/conversation/mod.ts";
import { method, need } from "./_api.ts";
import type { Feed } from "./_feed.ts";
import { originInWords } from "./_plugins.ts";

const About = z.object({ id: z.string() });
const Where = z.object({ folder: z.string() });

export function policyMethods(ctx: Context<["app"]>, feed: Feed) {
  /** A subagent has the rules of its parent. */
  async function open(id: string): Promise<Agent> {
    const { origin, parentSession } = (await need(ctx, "sessions").read(id)).header;
    return origin === "subagent" ? open(parentSession!) : conversation(ctx).open({ resume: id });
  }

  function headingOf({ origin, isSaved }: ListedRule): string {
    if (isSaved) return `You allowed these for ${origin}`;
    const written = origin === CONFIGURED && ctx.app.rows().find(({ id }) => id === "approval")?.origins;
    // Of the layers that have changed the row, the last one's config stands. No flag writes a rule.
    return `From ${originInWords(ctx, (written && written.findLast((layer) => !layer.startsWith("--"))) || origin)}`;
  }

  return {
    rules: method(About, async ({ id }) => {
      const rules = await need(ctx, "approval").rules(await open(id));
      return rules.map((rule) => ({ ...rule, heading: headingOf(rule) }));
    }),
    removeRule: method(About.extend({ text: z.string(), origin: z.string() }), async ({ id, ...rule }) => {
      await need(ctx, "approval").removeRule(await open(id), rule);
      feed.changed("host");
    }),

    /** Null if no project's settings are read. */
    project: method(Where, async ({ folder }) => {
      const review = await ctx.get("project")?.review(folder);
      if (!review) return null;
      const files = review.files.map(({ name, status, summary, details, fingerprint, problem }) => (
        { name, status, summary, details, fingerprint, problem }
      ));
      return { project: review.project, digest: review.digest, isUndecided: review.isUndecided, files };
    }),
    /** `digest` is of what the person was shown. If the files have changed since, it fails, and the page shows them. */
    decideTrust: method(
      Where.extend({ digest: z.string(), decision: z.enum(["trust", "decline", "revoke"]) }),
      async ({ folder, digest, decision }) => {
        const project = need(ctx, "project");
        await (decision === "revoke" ? project.revoke(folder) : project[decision](folder, digest))
          .finally(() => feed.changed("host"));
      },
    ),
  };
}
