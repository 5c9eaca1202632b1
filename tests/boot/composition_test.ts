import assert from "node:assert/strict";
import * as z from "zod";
import { boot } from "../../kernel/boot/app.ts";
import { dump } from "../../kernel/boot/dump.ts";
import { parseYaml } from "../../kernel/boot/mod.ts";
import { workspace } from "../support/workspace.ts";

/** A small product, so that these tests hold whatever `base` comes to contain. */
function setUp(files = {}) {
  const ws = workspace(files);
  const log = [];
  const warnings = [];
  const plugins = {
    note: {
      Config: z.object({
        text: z.string().default("none"),
        limit: z.number().optional(),
        apiKey: z.string().optional(),
      }),
      apply(ctx, config) {
        log.push([ctx.name, config]);
        return () => log.push([ctx.name, "stopped"]);
      },
    },
    give: { Config: z.object({ value: z.string() }), apply: (ctx, { value }) => void ctx.provide("thing", value) },
    take: { inject: ["thing"], apply: (ctx) => void log.push([ctx.name, ctx.thing]) },
    fail: { apply: () => Promise.reject(new Error("No luck")) },
  };
  const product = {
    catalog: Object.fromEntries(
      Object.entries(plugins).map(([name, plugin]) => [name, { load: () => Promise.resolve(plugin) }]),
    ),
    bundles: { base: [{ insert: [{ id: "notes", name: "note", config: { text: "bundle", limit: 5 } }] }] },
    profiles: { main: ["base"] },
    flags: { text: { set: (text) => ({ notes: { text } }) } },
  };
  const launch = (options) => ({
    ...{ home: ws.home, cwd: ws.cwd, profile: "main", flags: [], args: [], warn: (text) => warnings.push(text) },
    patches: Object.keys(files).filter((name) => /^\w+\.yml$/.test(name)).map((name) => `${ws.cwd}/${name}`),
    ...options,
  });
  const run = async (options?) => {
    const { root } = await boot(product, launch(options));
    const started = Object.fromEntries(log);
    await root.dispose();
    log.length = 0;
    return started;
  };
  return { ...ws, log, warnings, run, dump: (options?) => dump(product, launch(options)) };
}

const text = (value) => `- { id: notes, config: { text: ${value} } }`;

Deno.test("each layer wins over those before it, and replaces a config whole", async () => {
  using t = setUp({ "a.yml": text("first"), "b.yml": text("second") });
  assert.deepEqual(await t.run({ patches: [] }), { notes: { text: "bundle", limit: 5 } });
  t.write(`${t.home}/profiles/main/tenon.patch.yml`, text("profile"));
  assert.deepEqual(await t.run({ patches: [] }), { notes: { text: "profile" } });
  t.write(`${t.home}/tenon.patch.yml`, text("home"));
  assert.deepEqual(await t.run({ patches: [] }), { notes: { text: "home" } });
  assert.deepEqual(await t.run(), { notes: { text: "second" } });
});

Deno.test("a flag changes only the keys that it names", async () => {
  using t = setUp();
  assert.deepEqual(await t.run({ flags: [["text", "flag"]] }), { notes: { text: "flag", limit: 5 } });
});

Deno.test("a profile and a bundle of one's own are folders", async () => {
  using t = setUp();
  const folder = `${t.home}/profiles/mine`;
  t.write(`${folder}/profile.yml`, "bundles: [base, ./extra 套]");
  t.write(`${folder}/extra 套/tenon.patch.yml`, "- insert: [{ id: own, name: ./own.ts, permissions: inherit }]");
  t.write(`${folder}/extra 套/own.ts`, 'export const apply = (ctx): void => ctx.warn("own ran");');
  assert.deepEqual(Object.keys(await t.run({ profile: "mine" })), ["notes"]);
  assert.deepEqual(t.warnings, ["own ran"]);
  await assert.rejects(t.run({ profile: "mian" }), /no profile "mian"/);
  t.write(`${folder}/profile.yml`, "bundles: [bsae]");
  await assert.rejects(t.run({ profile: "mine" }), /no bundle "bsae"/);
});

Deno.test("groups nest, isolate services, take insertions and disable their rows; order does not matter", async () => {
  using t = setUp({
    "a.yml": `
- insert:
    - { id: outside, name: take }
    - { id: root, name: give, config: { value: root } }
    - { id: box, group: true, isolate: { thing: shared }, config: [{ id: inside, name: take }] }
    - { id: twin, group: true, isolate: { thing: shared }, config: [{ id: deep, group: true }] }
    - { id: off, group: true, config: [{ id: never, name: fail }] }
    - { id: elsewhere, name: fail, when: { os: [windows] } }
- { id: deep, insert: [{ id: boxed, name: give, config: { value: wrong } }] }
- { id: boxed, config: { value: boxed } }
- { id: off, disabled: true }
- { id: notes, disabled: true }`,
  });
  assert.deepEqual(await t.run(), { outside: "root", inside: "boxed" });
});

Deno.test("!env gives a variable or its default, and stays unexpanded in a dump", async () => {
  using t = setUp({ "a.yml": "- { id: notes, config: { text: !env PATH, limit: !env [TENON_UNSET, 7] } }" });
  assert.deepEqual(await t.run(), { notes: { text: Deno.env.get("PATH"), limit: 7 } });
  assert.match(await t.dump(), /text: !env PATH\n +limit: !env \[TENON_UNSET, 7\]/);
});

for (
  const [patch, expected] of [
    ["- id: notes\n  config: {", /a\.yml:2: invalid YAML/],
    ["- id:\u00a0notes\n  config: {}", /a\.yml:1: .*a no-break or full-width space/],
    ["# Saved with CR\r- id: notes\r  confg: {}", /a\.yml:3: .*unknown key "confg"/],
    ["- id: notes\n  disabled: true\n\tconfig: {}", /indented with a tab/],
    ["```yaml\n- id: notes\n```", /a\.yml:1: .*Markdown fence/],
    ["- { id: Ｎotes., config: {} }", /no such row\. Did you mean "notes"/],
    ["id: notes", /a\.yml:1: a patch must be a list/],
    ["", /is empty; for no changes write \[\]/],
    ["# nothing yet\n", /is empty/],
    ["- config: {}", /every row needs an id/],
    ["- id: notes\n  confg: {}", /a\.yml:2: row "notes": unknown key "confg"\. Did you mean "config"/],
    ["- id: notes\n  config: { limt: 1 }", /a\.yml:1: row "notes": .*unknown key "limt"\. Did you mean "limit"/],
    ["- { id: notes, config: { limit: many } }", /row "notes": .*limit: .*expected number/],
    ['- { id: notes, disabled: "true" }', /disabled: expected true or false/],
    ["- { id: notes, disabled: !env OFF }", /disabled: expected true or false/],
    ["- { id: notes, config: { text: !!js 1 + 1 } }", /the only tag is !env/],
    ["- { id: notes, config: { text: !env TENON_UNSET } }", /TENON_UNSET is not set/],
    ["- { id: ntoes, disabled: true }", /no such row to disable\. Did you mean "notes"/],
    ["- { id: notes, name: give }", /To swap a plugin, disable its row/],
    ["- { id: notes, insert: [] }", /no such group/],
    ["- { id: notes, permissions: { read: [.] } }", /"permissions" is for modules of your own/],
    ["- insert: [{ id: notes, name: note }]", /this id is taken \(bundle base\)/],
    ["- insert: [{ id: x, name: nte }]", /no built-in plugin "nte"\. Did you mean "note"/],
    ["- insert: [{ id: x, name: ./gone.ts }]", /row "x": Cannot read .*gone\.ts/],
    ["- insert: [{ id: x, name: ./x.ts, permissions: { raed: [.] } }]", /unknown key "raed"/],
    ["- insert: [{ id: x, name: take, config: { a: 1 } }]", /"take" takes no config/],
    ["- insert:\n  - { id: x, name: fail }", /a\.yml:2: row "x": No luck/],
    ["- insert: [{ id: x, name: take }]", /row "x": nothing provides "thing"/],
    ["- { id: notes, inject: [thing] }", /row "notes": nothing provides "thing"/],
    [
      "- insert: [{ id: x, name: give, config: { value: x } }, { id: y, name: give, config: { value: y } }]",
      /row "y": Cannot provide "thing": "x" already does/,
    ],
  ]
) {
  Deno.test(`the boot fails loudly, and undoes what started, on ${JSON.stringify(patch)}`, async () => {
    using t = setUp({ "a.yml": patch });
    await assert.rejects(t.run(), { code: "INVALID_CONFIG", message: expected });
    assert.ok(Object.values(Object.fromEntries(t.log)).every((last) => last === "stopped"));
  });
}

Deno.test("a missing --patch file is an error, and an override of an unknown row a warning", async () => {
  using t = setUp({ "a.yml": "- { id: web, config: {} }" });
  await assert.rejects(t.run({ patches: [`${t.cwd}/gone.yml`] }), /Cannot read .*gone\.yml: No such file/);
  await t.run();
  assert.deepEqual(t.warnings, [`${t.cwd}/a.yml:1: there is no row "web" in this profile; skipped.`]);
});

Deno.test("a patch with a BOM, CRLF and comments reads as the clean one does", async () => {
  using t = setUp({
    "a.yml": "\ufeff# Mine\r\n- id: notes # this one\r\n  config:\r\n    text: |-\r\n      a\r\n      b\r\n",
  });
  assert.deepEqual(await t.run(), { notes: { text: "a\nb" } });
});

Deno.test("a dump is YAML that names each row's layers and scope, hides secrets and imports nothing", async () => {
  using t = setUp({
    "a.yml": `- { id: notes, config: { apiKey: sk-123, text: "https://me:pw@example.com?k=v" } }
- insert: [{ id: box, group: true, config: [{ id: own, name: ./gone.ts, permissions: { read: [docs] } }] }]`,
  });
  const dumped = await t.dump();
  assert.deepEqual(dumped.match(/# ==.*/g).slice(0, 2), [
    `# == bundle base, changed by ${t.cwd}/a.yml`,
    `# == ${t.cwd}/a.yml`,
  ]);
  assert.deepEqual(await parseYaml(dumped, "dump"), [
    {
      id: "notes",
      name: "note",
      config: { apiKey: "<redacted>", text: "https://<redacted>@example.com?k=<redacted>" },
      permissions: {},
    },
    {
      id: "box",
      group: true,
      config: [{ id: "own", name: `${t.cwd}/gone.ts`, permissions: { read: [`${t.cwd}/docs`] } }],
    },
  ]);
  assert.deepEqual(t.log, []);
});

Deno.test("the default dump works while the user's patches are broken", async () => {
  using t = setUp({ "a.yml": "{" });
  t.write(`${t.home}/tenon.patch.yml`, "{");
  assert.match(await t.dump({ bundlesOnly: true }), /text: bundle/);
});
