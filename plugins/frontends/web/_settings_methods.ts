/** The methods that only a page on this machine may call. */
import type { Context } from "tenon";
import * as z from "zod";
import { parseModel } from "../../core/llm/mod.ts";
import { USUAL_EFFORTS } from "../../models/llm/mod.ts";
import { method, need } from "./_api.ts";
import { Defaults, describeDefaults, saveDefaults } from "./_defaults.ts";
import type { Feed } from "./_feed.ts";
import { describePlugins } from "./_plugins.ts";
import { policyMethods } from "./_policy_methods.ts";
import { providerMethods } from "./_provider_methods.ts";

export function settingsMethods(ctx: Context<["app"]>, feed: Feed) {
  ctx.on("app/reloaded", () => feed.changed("host"));

  return {
    ...providerMethods(ctx, feed),
    ...policyMethods(ctx, feed),
    patchProblems: method(z.object({}), () => ctx.app.problems()),
    plugins: method(z.object({}), () => describePlugins(ctx)),
    /** `usual` is the model that stands when none is saved. `efforts` are those of whichever stands. */
    defaults: method(z.object({}), async () => {
      const described = await describeDefaults(ctx);
      const usual = need(ctx, "agents").defaultConfig();
      const { provider, model } = described.saved.model ? parseModel(described.saved.model) : usual;
      const { efforts } = need(ctx, "llm").resolveModel(provider, model);
      return {
        ...described,
        usual: `${usual.provider}/${usual.model}`,
        efforts: efforts ?? USUAL_EFFORTS,
        areEffortsGuessed: !efforts,
      };
    }),
    setDefaults: method(Defaults, async (changes) => {
      await saveDefaults(ctx, changes);
      feed.changed("host");
    }),
  };
}
