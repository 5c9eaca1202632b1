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
