/** A provider's part in `tenon doctor`. Listing its models proves the endpoint and the key, and costs nothing. */
import { codeOf, didYouMean, messageOf } from "tenon";
import type { Checkup } from "../../core/doctor/mod.ts";
import { connect } from "./_client.ts";
import { failureOf } from "./_failure.ts";
import type { ProviderContext } from "./_provider.ts";
import { describeModel, type Provider } from "./_settings.ts";

/** vLLM, OpenRouter and llama.cpp each state the window in a place of their own. */
interface Listed {
  id: string;
  max_model_len?: number;
  context_length?: number;
  meta?: { n_ctx?: number };
}

export async function checkProvider(ctx: ProviderContext, provider: Provider, checkup: Checkup): Promise<void> {
  const { report, signal, config: { provider: name, model } } = checkup;
  if (name !== provider.name) return;
  const { url, apiKeyEnv } = provider;
  const connection = await connect(provider, ctx.credentials).catch((error) => {
    const fix = `export ${apiKeyEnv}=..., or put ${apiKeyEnv}: "..." in credentials.yml (mode 600) in Tenon's home.`;
    if (!codeOf(error).endsWith("_CREDENTIAL")) throw error;
    report({ subject: "key", status: "fail", message: messageOf(error), fix });
  });
  if (!connection) return;
  const { client, key } = connection;
  report({ subject: "key", status: "ok", message: key ? `${apiKeyEnv} is set.` : `${url.host} is asked without one.` });

  let listed: Listed[];
  try {
    listed = [...(await client.get<{ data: Listed[] }>("/models", { signal })).data];
  } catch (error) {
    const { code, message } = failureOf(error, provider, key);
    const unlisted = error instanceof TypeError || code.startsWith("HTTP_4");
    return report({
      subject: "endpoint",
      status: unlisted ? "warn" : "fail",
      message: unlisted ? `${url.host} lists no models at ${url.pathname.replace(/\/?$/, "/models")}.` : message,
      fix: code === "AUTH"
        ? undefined
        : "Check that the server runs, the base URL (often ending in /v1) and any proxy.",
    });
  }
  report({ subject: "endpoint", status: "ok", message: `${url.origin}${url.pathname} answers.` });

  const found = listed.find(({ id }) => id.replace(/^models\/|:latest$/g, "") === model || id === model);
  const ids = listed.map(({ id }) => id);
  const window = describeModel(provider, model).contextWindow!;
  const served = found ?? (listed.length === 1 ? listed[0] : undefined);
  const actual = served?.max_model_len ?? served?.context_length ?? served?.meta?.n_ctx ?? Infinity;
  if (actual < window) {
    const message = `The server's window is ${actual} tokens, but Tenon takes it for ${window}.`;
    report({ subject: "window", status: "warn", message, fix: `Add --context-window ${actual}.` });
  }
  report(
    found ? { subject: "model", status: "ok", message: `${name}/${model}, with a window of ${window} tokens.` } : {
      subject: "model",
      status: "warn",
      message: `The server does not list "${model}".${didYouMean(model, ids)}`,
      fix: `If it is refused, give --model ${name}/ID with one of: ${ids.slice(0, 8).join(", ")}`,
    },
  );
}
