/** A tool with a card of its own in the web app. Save either file, and open pages show the new card. */
import type { Context } from "tenon";
import * as z from "zod";
import card from "./card.tsx" with { type: "text" };

export const name = "tool-card";
export const inject = ["tools"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "bar_chart",
    description: "Show the user a bar chart.",
    parameters: z.object({ title: z.string(), bars: z.array(z.object({ label: z.string(), value: z.number() })) }),
    readOnly: true,
    execute: () => "The chart is shown.",
  });
  // Only the web app has a page, and the tool works without one.
  ctx.inject(["webPage"], ({ webPage }) => webPage.add(card));
}
