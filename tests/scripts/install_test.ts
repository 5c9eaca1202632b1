import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { sha256 } from "../../lib/text/mod.ts";
import { finished } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const [COMPILED, PACKED] = ["", "-packed"].map((form) => `tenon-v9.0.0-${Deno.build.target}${form}.tar.gz`);

/** Runs the script against a release of these archives, each of which holds its own name. */
async function install(ws, names, { damaged = false } = {}) {
  const files = {};
  let sums = "";
  for (const name of names) {
    ws.write("package/tenon", name);
    files[name] = execFileSync("tar", ["-czf", "-", "-C", `${ws.cwd}/package`, "."]);
    sums += `${await sha256(damaged ? "other bytes" : files[name])}  ${name}\n`;
  }
  const serve = ({ url }) => new Response(url.endsWith("/SHA256SUMS") ? sums : files[url.split("/").at(-1)]);
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, serve);
  const env = {
    PATH: "/usr/bin:/bin",
    HOME: `${ws.root}/my home`,
    TENON_RELEASE_URL: `http://127.0.0.1:${server.addr.port}`,
  };
  const options = { args: [`${ROOT}/scripts/install.sh`], clearEnv: true, env, stdout: "piped", stderr: "piped" };
  return await finished(new Deno.Command("sh", options).spawn());
}

Deno.test("the install script takes the packed form, else the compiled one, and only with the right checksum", async () => {
  using ws = workspace();
  const file = `${ws.root}/my home/.local/bin/tenon`;
  assert.match((await install(ws, [COMPILED])).stdout, /Add .*my home\/.local\/bin to your PATH/);
  assert.deepEqual([ws.read(file), Deno.statSync(file).mode & 0o777], [COMPILED, 0o755]);

  const damaged = await install(ws, [PACKED], { damaged: true });
  assert.deepEqual([damaged.code, ws.read(file)], [1, COMPILED]);
  assert.match(damaged.stderr, /does not match its checksum/);
  assert.match((await install(ws, ["tenon-v9.0.0-other.tar.gz"])).stderr, /no build for/);

  assert.equal((await install(ws, [COMPILED, PACKED])).code, 0);
  assert.equal(ws.read(file), PACKED);
});
