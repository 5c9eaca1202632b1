import assert from "node:assert/strict";
import { environment, finished, TENON, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("with no ripgrep and no run permission, file tools work inside their grants and no link widens one", async () => {
  const hay = Array.from({ length: 6000 }, (_, n) => [`src/${n % 40}/${n}.txt`, n % 1000 ? "hay" : "needle"]);
  using ws = workspace({ ...Object.fromEntries(hay), "secret.txt": "needle", "out/old.txt": "needle" });
  Deno.symlinkSync("../secret.txt", `${ws.cwd}/src/link`);
  Deno.symlinkSync("../secret.txt", `${ws.cwd}/out/link`);
  const input = `
    const refused = (call) => call.then(() => "allowed", (error) => error.message.match(/--allow-\\w+/)[0]);
    await tools.write({ file_path: "out/old.txt", content: "new" });
    return [
      (await tools.glob({ pattern: "**", path: "src" })).paths.length,
      (await tools.grep({ pattern: "ne+dle", path: "src" })).matches.length,
      await refused(tools.read({ file_path: "src/link" })),
      await refused(tools.grep({ pattern: "needle", path: "src/link" })),
      await refused(tools.edit({ file_path: "out/old.txt", old_string: "new", new_string: "" })),
      await refused(tools.write({ file_path: "out/link", content: "" })),
    ].join(" ");`;
  const { code, stdout } = await tenon(ws, ["code", "-", "--allow-read=src", "--allow-write=out"], { input });
  assert.deepEqual([code, stdout], [0, "6000 6 --allow-read --allow-read --allow-read --allow-write\n"]);
  assert.deepEqual([ws.read("secret.txt"), ws.read("out/old.txt")], ["needle", "new"]);
});

Deno.test("a full disk leaves a file as it was, even one that is overwritten in place", async () => {
  using ws = workspace({ "disk/mount": "" });
  ws.write(
    "grow.ts",
    `for (const file_path of ["disk/plain", "disk/linked"]) {
    console.log(await tools.write({ file_path, content: "x".repeat(1e6) }).catch((error) => error.message));
  }`,
  );
  const script =
    'echo old | tee disk/plain >disk/linked; ln disk/linked disk/other; "$0" code grow.ts; head -c9 -q disk/*';
  const args = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", `${ws.cwd}/disk`, "sh", "-c", script, TENON];
  const { stdout } = await finished(new Deno.Command("bwrap", { args, cwd: ws.cwd, env: environment(ws) }));
  assert.match(stdout, /^(Cannot write .*No space left.*\n){2}(old\n){3}$/);
});

Deno.test("two processes that edit one file lose nothing that either reported", async () => {
  const lines = (state) => ["a", "b"].flatMap((who) => Array.from({ length: 150 }, (_, n) => `${who}${n} ${state}\n`));
  using ws = workspace({ f: lines("old").join("") });
  const program = (who) =>
    `for (let n = 0; n < 150; n++) {
      await tools.edit({ file_path: "f", old_string: "${who}" + n + " old", new_string: "${who}" + n + " new" });
    }`;
  const runs = await Promise.all(["a", "b"].map((who) => tenon(ws, ["code", "-"], { input: program(who) })));
  assert.deepEqual(runs.map(({ code, stderr }) => [code, stderr]), [[0, ""], [0, ""]]);
  assert.equal(ws.read("f"), lines("new").join(""));
});
