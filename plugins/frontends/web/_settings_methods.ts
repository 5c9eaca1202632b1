/** The methods that only a page on this machine may call. A key's value goes in and never comes out. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { parseYaml, stringifyYaml } from "../../../kernel/boot/mod.ts";
import { ignoreMissing } from "../../../lib/files/mod.ts";
import { method, need } from "./_api.ts";
import type { Feed } from "./_feed.ts";

const Defaults = z.object({ model: z.string(), effort: z.string(), preset: z.string() }).partial();
const Provider = z.object({
  provider: z.string().regex(/^[a-z][a-z0-9_-]*$/, "use lowercase letters and digits, such as groq"),
  baseUrl: z.url({ protocol: /^https?$/ }),
  models: z.array(z.object({ id: z.string().min(1) })).min(1),
});
const OTHER_KEYS = ["EXA_API_KEY", "E2B_API_KEY"];

export function settingsMethods(ctx: Context<["app"]>, feed: Feed) {
  async function save(name: string, text: string): Promise<void> {
    await Deno.mkdir(ctx.app.home, { recursive: true, mode: 0o700 });
    await Deno.writeTextFile(`${ctx.app.home}/${name}`, text, { mode: 0o600, append: name.endsWith(".yml") });
    feed.changed("host");
  }

  return {
    rows: method(z.object({}), () => ctx.app.rows()),
    providers: method(z.object({}), () => {
      const llm = need(ctx, "llm");
      const providers = llm.providers().map((name) => ({ name, ...llm.endpoint(name) }));
      const others = OTHER_KEYS.map((apiKeyEnv) => ({ name: apiKeyEnv.split("_")[0].toLowerCase(), apiKeyEnv }));
      return Promise.all([...providers, ...others].map(async (each: typeof providers[number]) => ({
        ...each,
        credential: each.apiKeyEnv
          ? await ctx.get("credentials")?.describe(each.apiKeyEnv).catch(() => undefined)
          : undefined,
      })));
    }),
    /** An empty value removes it. */
    setKey: method(z.object({ name: z.string(), value: z.string().trim() }), async ({ name, value }) => {
      await (value ? need(ctx, "credentials").set(name, value) : need(ctx, "credentials").unset(name));
      feed.changed("host");
    }),
    /** Appends a row to the home layer, which hot reload then mounts. */
    addProvider: method(Provider, async (config) => {
      const id = `llm-${config.provider}`;
      const file = `${ctx.app.home}/tenon.patch.yml`;
      const old = await textIn(file);
      if (ctx.app.rows().some((row) => row.id === id) || old.includes(`id: ${id}\n`)) {
        throw new TenonError("USAGE", `There is a row "${id}" already; choose another name, or edit ${file}.`);
      }
      const added = `${old && "\n"}${await stringifyYaml([{ insert: [{ id, name: "llm/openai", config }] }])}`;
      await parseYaml(old + added, file).catch((cause) => {
        throw new TenonError("USAGE", `Cannot append to ${file} as it is laid out; add this yourself:\n${added}`, {
          cause,
        });
      });
      await save("tenon.patch.yml", added);
    }),
    setDefaults: method(Defaults, (defaults) => save("web.json", `${JSON.stringify(defaults, null, 2)}\n`)),
  };
}

/** What was saved for new sessions, less whatever a flag of this launch has set. */
export async function readDefaults(ctx: Context<["app"]>): Promise<z.infer<typeof Defaults>> {
  const file = `${ctx.app.home}/web.json`;
  const saved = await textIn(file).then((text) => Defaults.parse(JSON.parse(text || "{}"))).catch(() => {
    ctx.warn(`${file} cannot be read; save the defaults again in Settings.`);
    return {} as z.infer<typeof Defaults>;
  });
  const origins = ctx.app.rows().flatMap((row) => row.origins).join(" ");
  const { model, effort, preset } = saved;
  return {
    ...model && !/--(model|effort)\b/.test(origins) && { model, effort },
    ...!origins.includes("--preset") && { preset },
  };
}

async function textIn(file: string): Promise<string> {
  return await Deno.readTextFile(file).catch(ignoreMissing) ?? "";
}
