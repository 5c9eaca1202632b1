import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import * as store from "../../plugins/context/spill/store.ts";
import { boot } from "../support/boot.ts";

/** A spill store whose processes are real, and count as another machine's, where `home` is the user's folder. */
async function elsewhere(ctx, home) {
  const { spawn } = ctx.subprocess;
  let spillStore;
  await ctx.plugin(
    {
      async apply(own) {
        await own.plugin({
          apply: (inner) =>
            void inner.provide("subprocess", {
              remote: "Elsewhere.",
              spawn: (spec) => spawn({ ...spec, env: { HOME: home } }),
            }),
        });
        await own.plugin(store);
        spillStore = own.get("spillStore");
      },
    },
    undefined,
    { isolate: { subprocess: true, spillStore: true } },
  );
  return spillStore;
}

Deno.test("where commands run elsewhere, so do spill files, and an ephemeral session's go with it", async () => {
  await using ctx = await boot({ flags: { ephemeral: true } });
  const home = `${ctx.ws.root}/far away`;
  const spillStore = await elsewhere(ctx, home);
  const agent = await ctx.agents.create();
  const text = "界".repeat(1e6);
  const { locator } = await spillStore.saveText(agent.id, text);
  assert.ok(locator.startsWith(`${home}/.cache/tenon/spill/${agent.id}/`));
  assert.deepEqual([Deno.readTextFileSync(locator) === text, Deno.statSync(locator).mode & 0o777], [true, 0o600]);
  await agent.dispose();
  assert.equal(existsSync(locator), false);
});

Deno.test("a remote machine that cannot store the file fails the close, never a write", async () => {
  await using ctx = await boot({ files: { "not a folder": "" } });
  const writer = (await elsewhere(ctx, `${ctx.ws.cwd}/not a folder`)).open("session");
  for (let count = 0; count < 3; count++) await writer.write(new Uint8Array(1e6));
  await assert.rejects(writer.close());
});
