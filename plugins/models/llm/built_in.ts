/** Serves each built-in provider whose own row no patch or flag has touched, so that a start mounts one row for all. */
import type { Context } from "tenon";
import { denoAllows } from "../../../kernel/boot/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { KNOWN, variablesOf } from "./_known.ts";
import { builtInAdapter, type ProviderAdapter, tryProvider } from "./_provider.ts";

export const name = "llm/built_in";
export const inject = ["app", "llm", "credentials"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const adapters = new Map<string, ProviderAdapter>();
  let names: string[];

  // A row that is disabled, or left out, takes its provider with it. So does a base URL that may not be read.
  function survey(): void {
    const rows = new Set(ctx.app.rows().map(({ id }) => id));
    const isOpen = denoAllows("env");
    names = Object.keys(KNOWN).filter((name) =>
      !rows.has(`llm-${name}`) && (isOpen || denoAllows("env", variablesOf(name).baseUrl))
    );
  }
  survey();
  ctx.on("app/changed", survey);

  const adapterOf = (name: string) => adapters.getOrInsertComputed(name, () => builtInAdapter(ctx, name));
  ctx.llm.registerDefaults({ providers: () => names, adapterOf });
  // Also for a provider that is yet to be added.
  ctx.on("llm/trial", async (trial, next) => await next() ?? tryProvider(ctx, trial, {}));
  ctx.on("doctor/check", (checkup) => {
    const { provider } = checkup.config;
    const isOurs = names.includes(provider) && ctx.llm.endpoint(provider) === adapterOf(provider).endpoint;
    return isOurs && adapterOf(provider).check(checkup);
  });
}
