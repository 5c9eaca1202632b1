import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { product } from "../../bundles/product.ts";
import { boot, until } from "../support/boot.ts";
import { E2B_KEY } from "../support/e2b.ts";
import { serve, world } from "./worlds.ts";

for (const kind of ["ssh", "e2b"]) {
  Deno.test(`${kind}: a connection lost mid-command or mid-write is a clear error, and the next call works`, async () => {
    await using here = await world(kind, { "a.txt": "old" });
    const { server, there, call } = here;
    const lost = { code: "CONNECTION_LOST", message: /was lost.*next call reconnects/s };
    const command = assert.rejects(call("bash", { command: "touch started; sleep 600" }), lost);
    await until(() => existsSync(`${there.cwd}/started`));
    await server.cut();
    await command;
    assert.equal((await call("read", { file_path: "a.txt" })).text, "old");

    for (const file_path of ["a.txt", "new.txt"]) {
      server.cutAfterBytes = 1_500_000;
      await assert.rejects(call("write", { file_path, content: "x".repeat(3_000_000) }), lost);
      await until(() => readdirSync(there.cwd).length === 2);
    }
    assert.deepEqual([there.read("a.txt"), readdirSync(there.cwd).sort()], ["old", ["a.txt", "started"]]);
    assert.equal((await call("bash", { command: "echo $WORLD" })).stdout, `${kind}\n`);
  });

  Deno.test(`${kind}: the mode binds file tools, and the model is told what confines commands`, async () => {
    await using here = await world(kind);
    const { ctx, agent, there, call } = here;
    Deno.symlinkSync(there.user, `${there.cwd}/out`);
    await assert.rejects(call("write", { file_path: "out/x", content: "" }), { code: "FS_SANDBOX_DENIED" });
    assert.match((await ctx.systemPrompt.assemble(agent)).context, /(No sandbox|Only its walls) confines? commands/);
    ctx.sandboxPolicy.setMode(agent, "read-only");
    await assert.rejects(call("write", { file_path: "x", content: "" }), { code: "FS_SANDBOX_DENIED" });
    await assert.rejects(call("bash", { command: "touch x" }), { code: "SANDBOX_UNAVAILABLE" });
    assert.deepEqual([readdirSync(there.cwd), readdirSync(there.user)], [["out"], []]);
  });

  Deno.test(`${kind}: half a world fails at boot`, async () => {
    for (const half of ["fs", "subprocess"]) {
      const patch = [{ id: `${kind}-${half}`, disabled: true }, { id: half, disabled: false }];
      await assert.rejects(world(kind, {}, { patch }), /Files and commands must move together/);
    }
  });
}

Deno.test("ssh: reads, writes and commands share one connection", async () => {
  const names = Array.from({ length: 300 }, (_, n) => `${n}.txt`);
  await using here = await world("ssh", Object.fromEntries(names.map((name) => [name, name])));
  const files = await Promise.all(names.map((file_path) => here.call("read", { file_path })));
  assert.deepEqual(files.map(({ text }) => text), names);
  await here.call("write", { file_path: "0.txt", content: "new" });
  assert.equal((await here.call("bash", { command: "cat 0.txt" })).stdout, "new");
  assert.equal(here.server.connections, 1);
});

Deno.test("ssh: more commands at once than the server allows sessions all run", async () => {
  await using here = await world("ssh");
  const spec = { argv: ["cat"], cwd: here.there.cwd, stdin: "piped" };
  const processes = [];
  while (processes.length < 12) processes.push(await here.ctx.subprocess.spawn(spec));
  const outputs = await Promise.all(processes.map(async ({ stdin, stdout, stderr }) => {
    await new Blob(["hi"]).stream().pipeTo(stdin);
    return await new Response(stdout).text() + await new Response(stderr).text();
  }));
  assert.deepEqual(outputs, Array(12).fill("hi"));
});

Deno.test("ssh: no host, a missing folder and an unknown host key each stop the boot with the cause", async () => {
  await using server = await serve("ssh");
  const bootWith = (config) => boot({ patch: [...product.bundles.ssh, { id: "ssh", config }] });
  await assert.rejects(bootWith({}), /host: name the machine/);
  await assert.rejects(bootWith({ ...server.config, cwd: "/no/such" }), /box has no folder \/no\/such/);
  Deno.writeTextFileSync(server.knownHosts, "");
  await assert.rejects(bootWith(server.config), /Cannot connect to box: Host key verification failed/);
});

Deno.test("e2b: one sandbox is made on first use and deleted on unload, and the key goes only to the API", async () => {
  await using here = await world("e2b", { "a.txt": "a" });
  const { server } = here;
  const [, { stdout }] = await Promise.all([
    here.call("read", { file_path: "a.txt" }),
    here.call("bash", { command: "env" }),
  ]);
  assert.deepEqual(server.created, [{ templateID: "base", timeout: 300, allow_internet_access: true }]);
  assert.doesNotMatch(stdout, /e2b_0|sk-scripted/);
  const toSandbox = server.headers.filter((headers) => headers.has("e2b-sandbox-id"));
  assert.ok(toSandbox.length && toSandbox.every((headers) => ![...headers.values()].join().includes(E2B_KEY)));
  await here.ctx.dispose();
  assert.equal(server.isAlive, false);
});

Deno.test("e2b: a sandbox that is gone is reported, not replaced, and counts as cleaned up", async () => {
  await using here = await world("e2b", { "a.txt": "a" });
  await here.call("read", { file_path: "a.txt" });
  here.server.isAlive = false;
  await assert.rejects(here.call("read", { file_path: "a.txt" }), { code: "SANDBOX_GONE" });
  await here.ctx.dispose();
  assert.deepEqual([here.server.created.length, here.ctx.warnings], [1, []]);
});
