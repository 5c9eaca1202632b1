/** Providers and their keys. A key's value goes in and never comes out. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { parseYaml, realPath } from "../../../kernel/boot/mod.ts";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import type {} from "../../core/hmr/mod.ts";
import { KNOWN, type Trial, type Tried, variablesOf } from "../../models/llm/mod.ts";
import { method, need } from "./_api.ts";
import { describeDefaults, saveDefaults } from "./_defaults.ts";
import type { Feed } from "./_feed.ts";
import { rowIn, withoutProvider, withProvider } from "./_home_patch.ts";
import { originInWords } from "./_plugins.ts";
import { changedKeys, checkKey, checkNew, checkUrl, Form, inWords, modelsIn, Named, usage } from "./_provider_form.ts";

const OTHER_KEYS = { EXA_API_KEY: "Exa, for web search", E2B_API_KEY: "E2B, for cloud sandboxes" };
const TRIAL_MS = 10_000;

export function providerMethods(ctx: Context<["app"]>, feed: Feed) {
  const file = `${ctx.app.home}/tenon.patch.yml`;
  const patchText = () => unlessMissing(() => Deno.readTextFileSync(file));
  const keyOf = async (name?: string) =>
    name ? { name, ...await ctx.get("credentials")?.describe(name).catch(() => undefined) } : undefined;

  async function describe(name: string, text: string) {
    const { baseUrl, apiKeyEnv } = need(ctx, "llm").endpoint(name) ?? {};
    const row = rowIn(text, name);
    const isBuiltIn = Object.hasOwn(KNOWN, name);
    const origins = ctx.app.rows().find(({ id }) => id === (row?.id ?? `llm-${name}`))?.origins;
    const others = origins?.filter((origin) => origin !== file && !origin.startsWith("bundle "));
    const models = modelsIn(row?.config ?? {}).map(({ id }) => String(id));
    return {
      name,
      baseUrl,
      isBuiltIn,
      key: await keyOf(apiKeyEnv === "" ? variablesOf(name).key : apiKeyEnv),
      own: row && { baseUrl: String(row.config.baseUrl ?? ""), api: String(row.config.api ?? ""), models },
      /** What sets it besides the home patch, which then cannot change it. */
      setBy: others?.map((origin) => originInWords(ctx, origin)).join(" and ") ||
        (row || isBuiltIn ? undefined : "a plugin or another patch"),
    };
  }

  async function check(trial: Omit<Trial, "signal">): Promise<Partial<Tried> & { problem?: string }> {
    try {
      return await ctx.waterfall("llm/trial", { ...trial, signal: AbortSignal.timeout(TRIAL_MS) }, () => undefined) ??
        { problem: "It cannot be checked from here." };
    } catch (error) {
      return { problem: inWords(error) };
    }
  }

  /** If the tree refuses the new text, the old is put back. */
  async function changePatch(change: (text: string) => string): Promise<void> {
    await Deno.mkdir(ctx.app.home, { recursive: true, mode: 0o700 });
    using _lock = await lockFile(`${file}.lock`);
    const old = patchText();
    if (!Array.isArray(await parseYaml(old ?? "", file) ?? [])) throw usage(`${file} must be a list. Mend it first.`);
    const hmr = ctx.get("hmr");
    await replaceFile(realPath(file), change(old ?? ""));
    if (!hmr) return ctx.warn("The provider is saved. Hot reload is off, so restart Tenon to use it.");
    await hmr.applyNow().catch(async (cause) => {
      await (old === undefined ? Deno.remove(file) : replaceFile(realPath(file), old));
      throw new TenonError("INVALID_CONFIG", `Nothing was changed. ${messageOf(cause)}`, { cause });
    });
  }

  async function save(form: Form): ReturnType<typeof check> {
    const { provider, isNew, api, key } = form;
    const llm = need(ctx, "llm");
    const text = patchText() ?? "";
    const { isBuiltIn, setBy, key: stored } = await describe(provider, text);
    const { config = {} } = rowIn(text, provider) ?? {};
    const keys = changedKeys(form, config);
    const keyName = stored?.name ?? variablesOf(provider).key;
    if (isNew) checkNew(provider, llm.providers());
    if (keys.baseUrl) checkUrl(form.baseUrl!);
    if (key) checkKey(key, (await keyOf(keyName))!);

    const baseUrl = "baseUrl" in keys ? form.baseUrl : undefined;
    const tried = form.unchecked ? {} : await check({ provider, baseUrl, api, key });
    if (tried.problem) return tried;
    if (tried.isKeyless && config.apiKeyEnv === undefined) keys.apiKeyEnv = null;
    // A built-in that takes no key, as Ollama, counts as set up only once a row names it.
    const endpoint = llm.endpoint(provider);
    const isIdle = !key && !(await llm.readyProviders()).includes(provider);
    if (isIdle && endpoint && !endpoint.needsKey) keys.baseUrl ??= endpoint.baseUrl;

    if (isNew || Object.keys(keys).length) {
      if (setBy && !isNew) throw usage(`${provider} is set by ${setBy}. Change it there.`);
      await changePatch((text) => withProvider(text, provider, keys, isBuiltIn));
    }
    if (key) await need(ctx, "credentials").set(keyName, key);
    return tried;
  }

  /** A built-in goes back to how it came. A key that another provider uses stays. */
  async function remove({ provider }: z.infer<typeof Named>): Promise<void> {
    const llm = need(ctx, "llm");
    const { own, key } = await describe(provider, patchText() ?? "");
    if (own) await changePatch((text) => withoutProvider(text, provider));
    const isShared = llm.providers().some((other) =>
      other !== provider && llm.endpoint(other)?.apiKeyEnv === key?.name
    );
    if (key?.source === "store" && !isShared) await need(ctx, "credentials").unset(key.name);
    const { saved } = await describeDefaults(ctx);
    const isGone = !(await llm.readyProviders()).includes(provider);
    if (isGone && saved.model?.startsWith(`${provider}/`)) await saveDefaults(ctx, { model: "" });
  }

  const telling = <T>(work: Promise<T>) => work.finally(() => feed.changed("host"));

  return {
    providers: method(z.object({}), async () => {
      const llm = need(ctx, "llm");
      const ready = await llm.readyProviders();
      // A broken patch is reported elsewhere, and the providers of the last good tree stand.
      const text = await parseYaml(patchText() ?? "", file).then(() => patchText() ?? "", () => "");
      const providers = await Promise.all(llm.providers().map((name) => describe(name, text)));
      const others = Object.entries(OTHER_KEYS).map(async ([name, label]) => ({ label, ...(await keyOf(name))! }));
      return {
        providers: providers.map((provider) => ({ ...provider, isReady: ready.includes(provider.name) })),
        otherKeys: await Promise.all(others),
      };
    }),
    checkProvider: method(Named, check),
    /** With a `problem`, nothing was saved. */
    saveProvider: method(Form, (form) => telling(save(form))),
    removeProvider: method(Named, (named) => telling(remove(named))),
    /** An empty value removes it. */
    setKey: method(z.object({ name: z.string(), value: z.string().trim() }), ({ name, value }) => {
      const credentials = need(ctx, "credentials");
      return telling(value ? credentials.set(name, value) : credentials.unset(name));
    }),
  };
}
