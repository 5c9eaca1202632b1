/** Providers and defaults through the web app's API, against a server that wants a key. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { parse } from "yaml";
import { rowIn, withoutProvider, withProvider } from "../../plugins/frontends/web/_home_patch.ts";
import { KEY, serveKeyed } from "./keyed.ts";
import { serve } from "./support.ts";

const patchOf = ({ ws }) => ws.read(`${ws.home}/tenon.patch.yml`);
const idsOf = async (web) => (await web.api("models")).map(({ id }) => id);
const defaultsOf = async (web) => {
  const { model, effort, preset } = (await web.api("host")).defaults;
  return { model, effort, preset };
};

Deno.test("a provider is saved only once its server has taken the key and listed its models", async () => {
  await using server = serveKeyed();
  await using web = await serve([], { patch: "# Mine.\n", env: () => ({ MILL_API_KEY: "sk-of-the-mill" }) });
  const before = patchOf(web);
  const add = (form) =>
    web.api("saveProvider", { provider: "shop", isNew: true, baseUrl: server.url, key: KEY, ...form });

  const { problem } = await add({ key: "sk-mistyped" });
  assert.match(problem, /^The key was refused.* answered 401: No such key: \[key\]\.$/);
  assert.match((await add({ key: "" })).problem, /or one is needed/);
  assert.match((await add({ baseUrl: server.url.replace("/v1", "/vl") })).problem, /lists no models.*ends in \/v1/);
  await assert.rejects(add({ baseUrl: "localhost:8080" }), /must start with http/);
  await assert.rejects(add({ provider: "My Shop" }), /lowercase letters/);
  await assert.rejects(add({ provider: "mill" }), /MILL_API_KEY is set in the environment/);
  await assert.rejects(add({ provider: "deepseek" }), /named deepseek already/);
  await assert.rejects(add({ key: `"${KEY}"` }), /Paste the key alone/);
  assert.deepEqual([patchOf(web), existsSync(`${web.ws.home}/credentials.yml`)], [before, false]);

  assert.deepEqual((await add({ models: ["unlisted"] })).models, ["oak", "ash"]);
  assert.deepEqual((await idsOf(web)).filter((id) => id.startsWith("shop/")), [
    "shop/unlisted",
    "shop/oak",
    "shop/ash",
  ]);
  assert.ok(!(JSON.stringify(await web.api("providers")) + patchOf(web)).includes(KEY));

  assert.match((await web.api("saveProvider", { provider: "shop", key: "sk-mistyped" })).problem, /refused/);
  assert.deepEqual((await web.api("checkProvider", { provider: "shop" })).models, ["oak", "ash"]);
  await web.api("setDefaults", { model: "shop/oak" });
  await web.api("removeProvider", { provider: "shop" });
  assert.deepEqual(parse(patchOf(web)), parse(before));
  assert.match(patchOf(web), /# Mine\./);
  assert.ok(!web.ws.read(`${web.ws.home}/credentials.yml`).includes(KEY));
  assert.equal((await defaultsOf(web)).model, "deepseek/deepseek-flash");
});

Deno.test("an edit is checked with the row's own headers, keeps its tags, and goes through a linked patch", async () => {
  await using server = serveKeyed();
  await using web = await serve([], { env: () => ({ SHOP_TOKEN: `Bearer ${KEY}` }) });
  const { ws } = web;
  const config = `{ provider: shop, baseUrl: ${server.url}/old, headers: { authorization: !env SHOP_TOKEN } }`;
  const real = ws.write(
    `${ws.user}/dotfiles/tenon.yml`,
    `- insert: [{ id: mine, name: llm/openai, config: ${config} }]\n`,
  );
  Deno.removeSync(`${ws.home}/tenon.patch.yml`);
  Deno.symlinkSync(real, `${ws.home}/tenon.patch.yml`);
  await web.api("command", { id: await web.api("create"), line: "/reload" });

  assert.match((await web.api("checkProvider", { provider: "shop" })).problem, /lists no models/);
  assert.deepEqual((await web.api("saveProvider", { provider: "shop", baseUrl: server.url })).models, ["oak", "ash"]);
  assert.equal(ws.read(real), `- insert: [ { id: mine, name: llm/openai, config: ${config.replace("/old", "")} } ]\n`);
  assert.ok((await idsOf(web)).includes("shop/oak"));

  for (
    const [broken, error] of [["- [", /tenon\.patch\.yml:1: invalid YAML/], [
      "- { id: tools, config: 5 }",
      /Nothing was changed/,
    ]]
  ) {
    ws.write(real, broken);
    await assert.rejects(
      web.api("saveProvider", { provider: "next", isNew: true, baseUrl: server.url, key: KEY }),
      error,
    );
    assert.equal(ws.read(real), broken);
  }
});

const PATCHES = {
  "nothing": "",
  "an empty list": "[]\n",
  "only comments": "# one\n# two\n",
  "an empty list among comments": "# one\n[] # two\n# three\n",
  "JSON": '[{"id": "time", "disabled": false}]',
  "a BOM, CRLF and no last line break": "\ufeff# one\r\n- id: time # two\r\n  disabled: false",
  "an indented list in a marked document": "---\n  # one\n  - id: time\n    disabled: false\n...\n",
  "comments inside the provider's row":
    "# one\n- insert:\n    # two\n    - id: mine # three\n      name: llm/openai\n      config:\n        # four\n        provider: shop\n        baseUrl: old # five\n",
  "a config shared by an alias":
    "- { id: llm-groq, config: &shared { maxRetries: 1 } } # one\n- insert: [{ id: llm-shop, name: llm/provider, config: *shared }]\n",
  "a config that another row shares":
    "- insert: [{ id: llm-shop, name: llm/provider, config: &shared { baseUrl: old } }]\n- { id: llm-groq, config: *shared } # one\n",
  "a URL from the environment":
    "- insert:\n  - id: llm-shop\n    name: llm/provider\n    config:\n      baseUrl: !env URL # one\n",
  "a row that is changed later, and disabled":
    "- insert: [{ id: llm-shop, name: llm/provider, config: { baseUrl: first } }]\n- { id: llm-shop, disabled: true, config: {} } # one\n",
};

Deno.test("a provider's row is set and removed in any patch, and all else in it stays", () => {
  const commentsIn = (text) => text.match(/# \w+/g)?.sort() ?? [];
  const othersIn = (text) =>
    (parse(text, { logLevel: "silent" }) ?? []).filter((row) => !/shop/.test(JSON.stringify(row)));
  for (const [kind, patch] of Object.entries(PATCHES)) {
    const added = withProvider(patch, "shop", { baseUrl: "http://new" }, false);
    const removed = withoutProvider(added, "shop");
    assert.equal(rowIn(added, "shop").config.baseUrl, "http://new", kind);
    assert.doesNotMatch(added, /disabled: true|!env/, kind);
    assert.deepEqual([othersIn(added), parse(removed)], [othersIn(patch), othersIn(patch)], kind);
    assert.deepEqual([commentsIn(added), commentsIn(removed)], [commentsIn(patch), commentsIn(patch)], kind);
    assert.equal(added.includes("\r\n"), patch.includes("\r\n"), kind);
  }
});

Deno.test("flags come before the saved defaults for one launch, and overwrite none of them", async () => {
  const saved = { model: "deepseek/deepseek-v4-pro", effort: "low", preset: "code" };
  const launch = (flag) =>
    serve([], {
      args: ["--no-open", flag],
      patch: (ws) => (ws.write(`${ws.home}/web.json`, JSON.stringify(saved)), ""),
    });
  await using withModel = await launch("--model=deepseek/scripted");
  await withModel.api("setDefaults", { preset: "minimal" });
  assert.deepEqual(await defaultsOf(withModel), { model: "deepseek/scripted", effort: undefined, preset: "minimal" });
  assert.deepEqual(JSON.parse(withModel.ws.read(`${withModel.ws.home}/web.json`)), { ...saved, preset: "minimal" });
  await using withEffort = await launch("--effort=max");
  assert.deepEqual(await defaultsOf(withEffort), { ...saved, effort: "max" });
});

Deno.test("saved defaults open whole, and what is wrong with them is said and costs none of the rest", async () => {
  await using web = await serve();
  const file = `${web.ws.home}/web.json`;
  const open = async (text) => {
    web.ws.write(file, text);
    return [await defaultsOf(web), (await web.api("defaults")).problems.join()];
  };
  const sample = Deno.readTextFileSync(new URL("web_0_1.json", import.meta.url));
  const whole = { model: "deepseek/deepseek-v4-pro", effort: "max", preset: "code" };
  assert.deepEqual(await open(sample), [whole, ""]);
  assert.deepEqual(await open(`\ufeff// Mine\r\n${sample}`), [whole, ""]);
  assert.deepEqual(await open(sample.replace("max", "most")), [
    { ...whole, effort: undefined },
    'deepseek/deepseek-v4-pro has no effort "most". Choose another default effort in Settings.',
  ]);
  await assert.rejects(web.api("setDefaults", { effort: "medium" }), /has no effort "medium"/);
  await assert.rejects(web.api("setDefaults", { model: "nowhere/oak" }), /no provider/);

  assert.match((await open("{ model"))[1], /The saved defaults are not used.*web\.json:1: invalid JSON/);
  await web.api("setDefaults", { preset: "code" });
  assert.deepEqual([JSON.parse(web.ws.read(file)), web.ws.read(`${file}.damaged`)], [{ preset: "code" }, "{ model"]);
  assert.match((await web.stop())[1], /The saved defaults are not used/);
});
