import assert from "node:assert/strict";
import { boot } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("the store is private, keeps concurrent writes, and yields to the environment", async () => {
  await using ctx = await boot();
  await Promise.all([ctx.credentials.set("A_KEY", " 123 "), ctx.credentials.set("B_KEY", "b")]);
  await ctx.credentials.unset("B_KEY");
  assert.deepEqual(await ctx.credentials.resolve("A_KEY"), { value: "123", source: "store" });
  assert.equal((await ctx.credentials.describe("B_KEY")).configured, false);
  assert.equal(Deno.statSync(`${ctx.ws.home}/credentials.yml`).mode & 0o777, 0o600);
  await assert.rejects(ctx.credentials.set("DEEPSEEK_API_KEY", "x"), { code: "CREDENTIAL_SHADOWED" });
});

Deno.test("a loose or broken store fails the boot without showing what it holds", async () => {
  using ws = workspace();
  const file = ws.write(`${ws.home}/credentials.yml`, "A_KEY: sk-secret", { mode: 0o644 });
  await assert.rejects(boot({ ws }), /chmod 600/);
  for (const text of ["A_KEY=sk-secret", "A_KEY: [sk-secret", "A_KEY: !sk-secret", "A_KEY: *sk-secret"]) {
    ws.write(file, text, { mode: 0o600 });
    await assert.rejects(boot({ ws }), ({ message }) => message.includes(file) && !message.includes("sk-secret"));
  }
});

Deno.test("K3: a key pasted with quotes, its name or a full-width character is neither stored nor used", async () => {
  await using ctx = await boot();
  const refused = ({ code, message }) => code === "INVALID_CREDENTIAL" && !message.includes("secret");
  const pastes = [
    '"secret"',
    "'secret",
    "A_KEY=secret",
    "export A_KEY=secret",
    "Bearer secret",
    "secret１",
    "a\nsecret",
  ];
  for (const paste of pastes) {
    await assert.rejects(ctx.credentials.set("A_KEY", paste), refused, paste);
    ctx.ws.write(`${ctx.ws.home}/credentials.yml`, `A_KEY: ${JSON.stringify(paste)}`, { mode: 0o600 });
    await assert.rejects(ctx.credentials.resolve("A_KEY"), refused, paste);
    assert.equal((await ctx.credentials.describe("A_KEY")).configured, true);
  }
  for (const key of ["sk-a_b.c", "QUJD==", "not needed"]) {
    await ctx.credentials.set("A_KEY", `\u3000${key}\r\n`);
    assert.equal((await ctx.credentials.resolve("A_KEY")).value, key);
  }
});
