/** `/model`: shows the model and those on offer, or changes it from the next request on. */
import { type Context, didYouMean, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/commands/mod.ts";
import { type CallConfig, LISTING_MS, type Llm, type Offer, parseModel } from "../../core/llm/mod.ts";
import { USUAL_EFFORTS } from "./mod.ts";

export const name = "llm/model_command";
export const inject = ["commands", "llm"] as const;

declare module "tenon" {
  interface Waterfalls {
    /** A chat lets the person choose a model, as `PROVIDER/ID`. `null` is for none. */
    "llm/pick": (about: { agent: Agent; offers: readonly Offer[]; signal: AbortSignal }) => string | null | undefined;
  }
}

/** A gateway may have hundreds. */
const SHOWN_OF_EACH = 15;

export function apply(ctx: Context<typeof inject>): void {
  ctx.commands.register({
    name: "model",
    description: "Show or change the model and its reasoning effort",
    hint: "[[PROVIDER/]ID] [effort]",
    async execute({ agent, input, signal }) {
      const llm = agent.ctx.get("llm")!;
      const offers = input ? [] : await llm.offers(AbortSignal.any([signal, AbortSignal.timeout(LISTING_MS)]));
      const choice = input || await agent.ctx.waterfall("llm/pick", { agent, offers, signal }, () => undefined);
      if (choice === null) return describe(llm, agent.config);
      if (!choice) return [describe(llm, agent.config), ...await onOffer(llm, offers)].join("\n");
      agent.configure(choose(llm, agent, choice.split(/\s+/)));
      agent.session.append("request/selected", agent.config);
      return describe(llm, agent.config);
    },
  });
}

function describe(llm: Llm, { provider, model, reasoningEffort }: CallConfig): string {
  const effort = reasoningEffort ?? llm.resolveModel(provider, model).reasoningEffort;
  return `Model: ${provider}/${model}${effort ? `, effort ${effort}` : ""}`;
}

async function onOffer(llm: Llm, offers: readonly Offer[]): Promise<string[]> {
  const shown = offers.map((offer) => ({ ...offer, models: offer.models.slice(0, SHOWN_OF_EACH) }));
  const unready = llm.providers().filter((name) => !offers.some(({ provider }) => provider === name));
  return [
    offers.length ? (await import("./_offers.ts")).describeOffers(shown) : "",
    offers.some(({ models }) => models.length > SHOWN_OF_EACH) ? '"tenon models" lists more.' : "",
    unready.length ? `Not set up: ${unready.join(", ")}` : "",
  ].filter(Boolean);
}

/** An effort may stand alone. An id without a provider is the present one's, unless only another lists it. */
function choose(llm: Llm, { config }: Agent, words: string[]): Partial<CallConfig> {
  const efforts = llm.resolveModel(config.provider, config.model).efforts ?? USUAL_EFFORTS;
  const [name, reasoningEffort, ...rest] = efforts.includes(words[0])
    ? [`${config.provider}/${config.model}`, ...words]
    : words;
  const lister = [config.provider, ...llm.providers()].find((each) =>
    llm.listModels(each).some(({ id }) => id === name)
  );
  const { provider, model } = parseModel(!lister && name.includes("/") ? name : `${lister ?? config.provider}/${name}`);
  if (rest.length || !model) throw new TenonError("USAGE", "Use: /model [PROVIDER/]ID [effort]");
  if (!llm.providers().includes(provider)) {
    const hint = didYouMean(provider, llm.providers()) || ` There are ${llm.providers().join(", ")}.`;
    throw new TenonError("NO_ADAPTER", `There is no model provider "${provider}".${hint}`);
  }
  const allowed = llm.resolveModel(provider, model).efforts;
  if (reasoningEffort && allowed && !allowed.includes(reasoningEffort)) {
    throw new TenonError("USAGE", `${model} has no effort "${reasoningEffort}"; use one of ${allowed.join(", ")}.`);
  }
  return { provider, model, reasoningEffort };
}
