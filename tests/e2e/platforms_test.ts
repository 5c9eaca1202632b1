/** What other systems and the compiled form would do, as far as this machine can stand in for them. */
import assert from "node:assert/strict";
import { cpSync, globSync } from "node:fs";
import { DENO_FLAGS } from "../../scripts/bundle.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { environment, finished, TENON } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const run = (command, args, cwd, env) =>
  finished(
    new Deno.Command(command, { args, cwd, env, clearEnv: true, stdin: "null", stdout: "piped", stderr: "piped" })
      .spawn(),
  );

/**
 * The bundle as the compiled file runs it: `standalone` is true, and `execPath` is the program itself, which takes no
 * flags of Deno's. Its modules have other URLs in each process, so it refuses to be handed one.
 */
function simulateCompiled(ws) {
  const [bundle, file] = [`${ws.root}/bundle`, `${ws.root}/tenon`];
  cpSync(`${ROOT}/dist/bundle`, bundle, { recursive: true });
  for (const path of globSync(`${bundle}/*.js`)) {
    ws.write(
      path,
      ws.read(path).replaceAll("Deno.build.standalone", "true").replaceAll("Deno.execPath()", JSON.stringify(file)),
    );
  }
  const deno = `${Deno.execPath()} run -A --quiet --no-config --no-lock --no-code-cache ${DENO_FLAGS.join(" ")}`;
  const script =
    `#!/bin/sh\ncase "$*" in *file:*) exit 9 ;; esac\nDENO_DIR=${ws.root}/deno exec ${deno} ${bundle}/mod.js "$@"`;
  return ws.write(file, script, { mode: 0o755 });
}

Deno.test("the compiled form starts its sandbox, and the thread in it, by name", async () => {
  using ws = workspace();
  await run("git", ["init", "-q"], ws.cwd, environment(ws));
  const command = "git config user.name me && git config user.name; touch /var/outside";
  await using model = serveModel([call("bash", { command }), "Done."]);
  const { code, stderr } = await run(simulateCompiled(ws), ["go"], ws.cwd, environment(ws, model));
  assert.equal(code, 0, stderr);
  assert.match(toolResults(model)[0], /^me\n[^]*Read-only file system/);
});

Deno.test("the compiled form runs no confined plugin without an OS sandbox, since its imports are not checked", async () => {
  using ws = workspace({
    "mine.ts": "export function apply() {}",
    "patch.yml": "- { id: sandbox-backend, disabled: true }\n- insert: [{ id: mine, name: ./mine.ts }]",
  });
  const { code, stderr } = await run(simulateCompiled(ws), ["--patch=patch.yml", "/rules"], ws.cwd, environment(ws));
  assert.equal(code, 2);
  assert.match(stderr, /row "mine".*needs an OS sandbox.*permissions: inherit/s);
});

Deno.test("where AppArmor stops bubblewrap, doctor names that and the fix", async () => {
  using ws = workspace();
  const refusal = "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1";
  ws.write(`${ws.root}/bin/bwrap`, `#!/bin/sh\n${refusal}`, { mode: 0o755 });
  const script =
    "mount -t tmpfs none /proc/sys/kernel; echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns; " +
    `PATH=${ws.root}/bin:$PATH "$0" doctor`;
  await using model = serveModel([]);
  const args = [Deno.uid() === 0 ? "-m" : "-rm", "sh", "-c", script, TENON];
  const { stdout } = await run("unshare", args, ws.cwd, environment(ws, model));
  assert.match(stdout, /warn +sandbox +landlock.*\n +Fix: AppArmor keeps user namespaces.*\n.*apparmor_parser -r/);
});
