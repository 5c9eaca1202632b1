import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { PRELUDE, quote, Sections } from "../../plugins/machines/remote/_script.ts";
import { Sftp } from "../../plugins/machines/ssh/_sftp.ts";

const made = (parts) => fc.array(fc.constantFrom(...parts)).map((chosen) => chosen.join(""));

function chunked(bytes, size) {
  const count = Math.ceil(bytes.length / size);
  return ReadableStream.from(Array.from({ length: count }, (_, n) => bytes.slice(n * size, (n + 1) * size)));
}

Deno.test("a stream is cut at its marks however it is chunked", async () => {
  const sections = fc.array(made(["\x1e", "m", "\x1ema", "é", "\n"]), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(sections, fc.integer({ min: 1, max: 9 }), async (texts, size) => {
      const stream = new Sections(chunked(new TextEncoder().encode(texts.join("\x1emark")), size), "\x1emark");
      for (const text of texts) assert.equal(await stream.text(), text);
      assert.ok(stream.hasEnded);
    }),
    { seed: 1, numRuns: 200 },
  );
});

Deno.test("a quoted word is one line, and sh reads it back unchanged", async () => {
  const words = await fc.sample(made([..."'\"\\$`\n\r\t !*&;(é", "$&", "$newline"]), { seed: 1, numRuns: 500 });
  const script = `${PRELUDE} printf '%s\\0' ${words.map(quote).join(" ")}`;
  assert.ok(!script.includes("\n"));
  assert.deepEqual(`${execFileSync("sh", ["-c", script])}`.split("\0"), [...words, ""]);
});

Deno.test("whatever an SFTP server sends, no request is left waiting once it has hung up", async () => {
  const packet = fc.tuple(
    fc.constantFrom(2, 101, 105),
    fc.integer({ min: 3, max: 5 }),
    fc.uint8Array({ maxLength: 12 }),
  )
    .map(([type, id, body]) => [0, 0, 0, body.length + 5, type, 0, 0, 0, id, ...body]);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(packet, fc.array(fc.nat(255)))), async (packets) => {
      const output = chunked(Uint8Array.from(packets.flat()), 7);
      const sftp = new Sftp(new WritableStream(), output, () => Promise.resolve(new Error("ended")));
      await Promise.allSettled([sftp.ready, sftp.request("stat", "/")]);
      await assert.rejects(Promise.all([6, 7].map(() => sftp.request("stat", "/"))));
    }),
    { seed: 1, numRuns: 300 },
  );
});
