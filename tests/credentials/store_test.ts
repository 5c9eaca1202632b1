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

Deno.test("a key pasted with quotes, its name or a full-width character is neither stored nor used", async () => {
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

Deno.test("stored records open, only their secrets are masked, and changes to one do not overlap", async () => {
  using ws = workspace();
  ws.write(`${ws.home}/credentials.yml`, Deno.readTextFileSync(new URL("records_v1.yml", import.meta.url)), {
    mode: 0o600,
  });
  await using ctx = await boot({ ws });
  assert.equal(ctx.secrets.mask("rt-7Qx2-Lm90-bb42 eu-west-somewhere"), "[secret MCP_REFRESH_TOKEN] eu-west-somewhere");
  const name = "mcp/oauth/0f3c6f4b1f0b4c5e9d7a2b8c6e1d3f5a";
  assert.equal((await ctx.credentials.record(name, 1)).grant.client.client_id, "tenon");
  assert.equal(await ctx.credentials.record(name, 2), undefined);

  const count = () =>
    ctx.credentials.update("a/count", 1, (stored) => ({ version: 1, secrets: {}, n: (stored?.n ?? 0) + 1 }));
  await Promise.all([count(), count(), count()]);
  assert.equal((await ctx.credentials.record("a/count", 1)).n, 3);
  assert.equal((await ctx.credentials.resolve("A_KEY")).value, "sk-plain");
});
