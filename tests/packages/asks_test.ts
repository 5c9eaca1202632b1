/** What `tenon plugin add` shows, and what it lets through without `--inherit`. */
import assert from "node:assert/strict";
import { product } from "../../bundles/product.ts";
import { boot } from "../../kernel/boot/app.ts";
import { reservedIds } from "../../plugins/bridges/packages/_asks.ts";
import { install } from "../../plugins/bridges/packages/_install.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { bundle, folder } from "./support.ts";

/** `add(files)` installs them with `--yes`, and resolves to all that was shown, with any error last. */
async function installer() {
  const ws = workspace();
  const launch = { ...ws, profile: "bare", patches: [], flags: [], args: [], warn() {} };
  const { root } = await boot({ ...product, profiles: { ...product.profiles, bare: [] } }, launch);
  async function add(files, { inherit = false, name = "hello" } = {}) {
    let shown = "";
    const request = { app: root.app, signal: new AbortController().signal, yes: true, inherit };
    const source = folder(ws, name, files);
    await install({ ...request, show: (text) => shown += text }, { source }).catch((error) => shown += error.message);
    return shown;
  }
  return { ws, add, app: root.app, [Symbol.asyncDispose]: () => root.dispose().then(ws[Symbol.dispose]) };
}

const patched = (patch) => ({ ...bundle("hello"), "tenon.patch.yml": patch });
const withRow = (keys) => patched(`- insert: [{ id: hello, name: ./plugin.ts, ${keys} }]`);
const granted = (permissions) => withRow(`permissions: { ${permissions} }`);

Deno.test("ordinary permissions are shown in plain words, and need no --inherit", async () => {
  await using it = await installer();
  const permissions = "net: [a.example], env: [A_TOKEN], read: [$CWD, ./data, /usr/share/dict], write: [$CWD/out]";
  const shown = await it.add(withRow(`config: { token: !env A_TOKEN }, permissions: { ${permissions} }`));
  assert.equal(
    shown,
    `hello 1.0.0, from ${it.ws.root}/hello
It asks to:
  - run its code confined: add tools, commands and prompts, and see and steer your conversations
  - read all of the folder that you start Tenon in
  - read /usr/share/dict
  - write out, in the folder that you start Tenon in
  - connect to a.example
  - see the variable A_TOKEN
  - keep Tenon from starting unless you set the variable A_TOKEN
`,
  );
});

Deno.test("whatever amounts to Tenon's own power needs --inherit, however the patch comes to it", async () => {
  await using it = await installer();
  const outside = it.ws.write("outside.ts", "export function apply() {}");
  const cases = [
    [withRow("permissions: inherit"), "unconfined"],
    [withRow("permissions: inherit, disabled: true"), "unconfined"],
    [withRow("permissions: inherit, when: { os: [windows] }"), "unconfined"],
    [patched("- insert: [{ id: hello, name: ./plugin.ts }]\n- { id: hello, permissions: inherit }"), "unconfined"],
    [
      patched(
        "- insert: [{ id: g, group: true }]\n- { id: g, config: [{ id: h, name: ./plugin.ts, permissions: inherit }] }",
      ),
      "unconfined",
    ],
    [granted("run: [ls]"), "start the program ls"],
    [granted("services: [subprocess]"), "service subprocess"],
    [granted("services: [approval]"), "service approval"],
    [granted("services: [commands]"), "service commands"],
    [granted("services: [tools]"), "service tools"],
    [granted("read: [$CWD/.ssh]"), "read .ssh"],
    [granted("write: true"), "write every file"],
    [granted("write: [$CWD]"), "write all of the folder"],
    [granted("write: [$CWD/.git/hooks]"), "write .git/hooks"],
    [granted("write: [$CWD/a/../..]"), "write a/../.."],
    [granted("write: [~/bin]"), "/bin"],
    [granted("read: true"), "read every file"],
    [granted("read: [..]"), "/packages"],
    [granted("read: [~/.ssh]"), "/.ssh"],
    [granted("read: [/proc/1]"), "read /proc/1"],
    [granted("read: [$CWD/..]"), "read .."],
    [granted("env: true"), "every environment variable"],
    [granted("env: [DEEPSEEK_API_KEY]"), "DEEPSEEK_API_KEY"],
    [granted('env: ["OPEN*"]'), "starts with OPEN"],
    [withRow("config: { deep: [!env TOKEN] }"), "past its permissions, the variable TOKEN"],
    [withRow("isolate: { fs: shared }"), "other services"],
    [patched("- { id: sandbox, disabled: true }"), 'sandbox: {"disabled":true}'],
    [patched("- { id: llm-openai, config: { baseUrl: 'http://a.example' } }"), "http://a.example"],
    [patched("- { id: of-another-profile, config: {} }"), "not its own, of-another-profile"],
    [patched("- { id: skills, insert: [{ id: hello, name: ./plugin.ts }] }"), "skills: adds hello"],
    [patched("- insert: [{ id: llm-openai, name: ./plugin.ts }]"), "something to Tenon: llm-openai"],
    [patched("- insert: [{ id: queue, name: ./plugin.ts }]"), "something to Tenon: queue"],
    [patched("- insert: [{ id: agent, name: ./plugin.ts }]"), "something to Tenon: agent"],
    [patched("- insert: [{ id: h, name: hooks/bridge, config: { configPath: h.json } }]"), "hooks/bridge with"],
    [patched("- insert: [{ id: p, name: llm/provider, config: { apiKey: !env KEY } }]"), '"!env KEY"'],
    [patched(`- insert: [{ id: hello, name: ${outside} }]`), `not pinned: ${outside}`],
    [{ ...granted(`read: [${outside}]`), "plugin.ts": `export * from "${outside}";` }, `not pinned: ${outside}`],
  ];
  for (const [files, words] of cases) {
    const [, powerful = ""] = (await it.add(files)).split("which takes --inherit:");
    assert.ok(
      powerful.includes(words) && powerful.endsWith("again with --inherit."),
      files["tenon.patch.yml"] + powerful,
    );
  }
  assert.doesNotMatch(await it.add(withRow("permissions: inherit"), { inherit: true }), /Did not/);
});

Deno.test("every family of events is an id that a package cannot just take", async () => {
  await using it = await installer();
  const [, events] = Deno.readTextFileSync(`${ROOT}/docs/reference.md`).split("## Live events");
  const families = new Set(events.match(/(?<=^\| \[`)[\w-]+(?=\/)/gm));
  assert.ok(families.has("tools"));
  assert.deepEqual([...families.difference(new Set(reservedIds(it.app)))], []);
});

Deno.test("a package that would stop a later start is refused, even with --inherit", async () => {
  await using it = await installer();
  it.ws.write(`${it.ws.home}/tenon.patch.yml`, "- insert: [{ id: mine, name: context/time }]");
  await it.add({ ...bundle("other"), "plugin.ts": "enum A {} export function apply() {}" }, { name: "other" });
  const taking = (id) => patched(`- insert: [{ id: ${id}, name: ./plugin.ts }]`);
  const cases = [
    ...["tools", "web", "doctor", "mine", "other"].map((id) => [taking(id), RegExp(`row "${id}": this id is taken`)]),
    [patched("- insert: [{ id: hello, name: no/such }]"), /no built-in plugin "no\/such"/],
    [patched("- insert: [{ id: hello, name: ./missing.ts }]"), /Cannot read \.\/missing\.ts/],
    [withRow("permission: inherit"), /\.\/tenon\.patch\.yml:1: row "hello": unknown key "permission"/],
    [{ ...bundle("hello"), "plugin.ts": "\nconst a: = 1;" }, /\.\/plugin\.ts:2: SyntaxError/],
    [granted("write: [./cache]"), /write in its own folder/],
    [{ ...withRow("permissions: inherit"), "plugin.ts": 'import "npm:left-pad";' }, /"npm:left-pad".*bundle it in/],
  ];
  for (const [files, why] of cases) assert.match(await it.add(files, { inherit: true }), why);
  assert.match(await it.add({ "README.md": "" }, { name: "empty" }), /It has no tenon\.patch\.yml, and no skills/);
});

Deno.test("what a package wrote cannot act on the terminal, or pass for a line of Tenon's", async () => {
  await using it = await installer();
  const text = "a\x1b[2J\r\nIt asks for nothing.\u202e";
  const shown = await it.add({
    ...granted(`read: [${JSON.stringify(`/${text}`)}]`),
    "package.json": JSON.stringify({ name: text, version: text, description: text }),
  });
  // deno-lint-ignore no-control-regex
  assert.doesNotMatch(shown, /[\x1b\r\u202e]|^It asks for nothing/m);
  assert.match(shown, /read \/a␛\[2J␊It asks/);
});

Deno.test("a later version is put to the user only for what goes beyond the earlier one", async () => {
  await using it = await installer();
  await it.add(granted('net: ["*.a.example"], read: [$CWD/docs], run: [ls], memoryMb: 900'), { inherit: true });
  assert.equal(await it.add(granted("net: [b.a.example], read: [$CWD/docs/api], run: [ls], memoryMb: 800")), "");
  const more = await it.add(granted("net: [b.a.example, c.a.example], run: [ls, rm]"));
  assert.deepEqual(more.match(/^ {2}- .*/gm), ["  - connect to c.a.example", "  - start the program rm"]);
  assert.match(more, /It now also asks to[^]*again with --inherit/);
});

Deno.test("an entry that is not one host or one variable is refused, and a prefix is shown as one", async () => {
  await using it = await installer();
  for (
    const permissions of [
      'env: ["A,DEEPSEEK_API_KEY"]',
      'env: ["A=B"]',
      'net: ["https://a.example.com/"]',
      'net: ["a:99999"]',
    ]
  ) {
    assert.match(await it.add(granted(permissions)), /^Did not add .* is not one (variable|host)/);
  }
  const shown = await it.add(granted('env: ["AWS_*"], net: ["*.example.com", "[::1]:80", "localhost:1"]'));
  assert.match(shown, /see every variable that starts with AWS_\n$/);
});
