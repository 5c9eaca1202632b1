import assert from "node:assert/strict";
import { after, pacer } from "../../lib/abort/mod.ts";

Deno.test("input that is waiting is heard within a few pauses of paced work", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const [client, server] = await Promise.all([Deno.connect(listener.addr), listener.accept()]);
  const work = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  const counts = [];
  for (let round = 0; round < 10; round++) {
    let isHeard = false;
    server.read(new Uint8Array(1)).then(() => isHeard = true);
    await client.write(Uint8Array.of(1));
    let pauses = 0;
    for (const pace = pacer(); !isHeard; pauses++) {
      work();
      await pace();
    }
    counts.push(pauses);
  }
  client.close();
  server.close();
  assert.ok(Math.max(...counts) < 10, `${counts}`);
});

Deno.test("a timer's function is given no argument, and one that was cleared is not called", async () => {
  const calls = [];
  after(0, () => calls.push("cleared"))();
  calls.push(await new Promise((resolve) => after(5, resolve)));
  assert.deepEqual(calls, [undefined]);
});
