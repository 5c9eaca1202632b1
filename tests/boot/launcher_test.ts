import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

Deno.test("a new version clears out those that were not started for 30 days, and no others", async () => {
  using ws = workspace({
    "runtime/deno": "#!/bin/sh\necho ran",
    "cache/tenon/app-old/mod.js": "",
    "cache/tenon/app-recent/mod.js": "",
  });
  const cache = `${ws.cwd}/cache/tenon`;
  for (const [name, days] of [["app-old", 40], ["app-recent", 10]]) {
    const then = new Date(Date.now() - days * 86_400_000);
    Deno.utimeSync(ws.write(`${cache}/${name}.used`, "\n"), then, then);
  }
  Deno.chmodSync(`${ws.cwd}/runtime/deno`, 0o755);
  const { stdout: archive } = await new Deno.Command("tar", { args: ["-czf", "-", "-C", `${ws.cwd}/runtime`, "."] })
    .output();
  const range = `8193 ${archive.length}`;
  const values = {
    RUNTIME: "deno-new",
    APP: "app-new",
    RUNTIME_RANGE: range,
    APP_RANGE: range,
    APP_FILES: 1,
    DENO: "deno",
    FLAGS: "",
  };
  const launcher = Deno.readTextFileSync(`${ROOT}/scripts/launcher.sh`).replace(/@(\w+)@/g, (_, key) => values[key]);
  const file = ws.write("tenon", await new Blob([launcher.padEnd(8192, "\n"), archive]).bytes());

  const { stdout } = await new Deno.Command("sh", { args: [file], env: { XDG_CACHE_HOME: `${ws.cwd}/cache` } })
    .output();
  assert.equal(new TextDecoder().decode(stdout), "ran\n");
  const folders = [...Deno.readDirSync(cache)].filter(({ isDirectory }) => isDirectory).map(({ name }) => name);
  assert.deepEqual(folders.sort(), ["app-new", "app-recent", "deno-new"]);
});

Deno.test("a cache whose files were emptied, cut or deleted repairs itself", async () => {
  using ws = workspace();
  const cache = `${ws.root}/cache`;
  const run = () => tenon(ws, ["code", "-"], { input: "6 * 7", env: { XDG_CACHE_HOME: cache } });
  await run();
  const harms = [
    ["deno-*/deno", Deno.removeSync],
    ["app-*/mod.js", Deno.truncateSync],
    ["app-*/codemode-_worker.js", Deno.removeSync],
    ["app-*/base-*.js", (file) => Deno.truncateSync(file, 100)],
  ];
  for (const [pattern, harm] of harms) {
    harm(globSync(`${cache}/tenon/${pattern}`)[0]);
    assert.deepEqual(await run(), { code: 0, stdout: "42\n", stderr: "" }, pattern);
  }
});
