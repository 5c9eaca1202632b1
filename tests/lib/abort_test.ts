import assert from "node:assert/strict";
import { pacer } from "../../lib/abort/mod.ts";

Deno.test("input that is waiting is heard within a few pauses of paced work", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const [client, server] = await Promise.all([Deno.connect(listener.addr), listener.accept()]);
  let isHeard = false;
  const reading = server.read(new Uint8Array(1)).then(() => isHeard = true);
  await client.write(Uint8Array.of(1));
  const pace = pacer();
  let pauses = 0;
  for (; !isHeard; pauses++) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    await pace();
  }
  await reading;
  client.close();
  server.close();
  assert.ok(pauses < 20, `${pauses}`);
});
