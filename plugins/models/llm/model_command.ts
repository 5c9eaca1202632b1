/** `/model`: shows the model, or changes it from the next request on. */
import { type Context, didYouMean, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/commands/mod.ts";
import { type CallConfig, type Llm, parseModel } from "../../core/llm/mod.ts";

export const name = "llm/model_command";
export const inject = ["commands", "llm"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.commands.register({
    name: "model",
    description: "Show or change the model and its reasoning effort",
    hint: "[[PROVIDER/]ID] [effort]",
    execute({ agent, input }) {
      const llm = agent.ctx.get("llm")!;
      if (!input) return `${describe(llm, agent.config)}\nOthers: ${choices(llm).join(", ")}`;
      agent.configure(choose(llm, agent, input.split(/\s+/)));
      agent.session.append("request/selected", agent.config);
      return describe(llm, agent.config);
    },
  });
}

function describe(llm: Llm, { provider, model, reasoningEffort }: CallConfig): string {
  const effort = reasoningEffort ?? llm.resolveModel(provider, model).reasoningEffort;
  return `Model: ${provider}/${model}${effort ? `, effort ${effort}` : ""}`;
}

function choices(llm: Llm): string[] {
  return llm.providers().flatMap((provider) => {
    const ids = llm.listModels(provider).map(({ id }) => id);
    return (ids.length ? ids : ["ID"]).map((id) => `${provider}/${id}`);
  });
}

/** An effort may stand alone. An id without a provider is that of whichever provider lists it, else of the present one. */
function choose(llm: Llm, { config }: Agent, words: string[]): Partial<CallConfig> {
  const efforts = llm.resolveModel(config.provider, config.model).efforts;
  const [name, reasoningEffort, ...rest] = efforts?.includes(words[0])
    ? [`${config.provider}/${config.model}`, ...words]
    : words;
  const listed = choices(llm).find((choice) => parseModel(choice).model === name);
  const { provider, model } = parseModel(listed ?? (name.includes("/") ? name : `${config.provider}/${name}`));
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
