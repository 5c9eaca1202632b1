import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

/** A program's value. Neither the session's folders nor Tenon's code may lie in /tmp, or it gets none of its own. */
async function valueOf(input) {
  const user = Deno.makeTempDirSync({ dir: "/var/tmp" });
  using ws = { user, cwd: `${user}/project`, [Symbol.dispose]: () => Deno.removeSync(user, { recursive: true }) };
  Deno.mkdirSync(ws.cwd);
  const { stdout, stderr } = await tenon(ws, ["code", "-"], { input, env: { XDG_CACHE_HOME: `${user}/.cache` } });
  assert.equal(stderr, "");
  return JSON.parse(stdout);
}

Deno.test("/tmp is the session's own, for commands and file tools alike, and shows the user's files", async () => {
  using users = workspace({ log: "the user's" });
  const name = `/tmp/${crypto.randomUUID()}`;
  const seen = await valueOf(`
    const [name, users] = ${JSON.stringify([name, users.cwd])};
    const sh = (command, workdir) => tools.bash({ command, workdir });
    const read = async (file_path) => (await tools.read({ file_path })).text;
    await tools.write({ file_path: name + "/a", content: "a" });
    const changes = [];
    const seen = {
      cat: (await sh(\`cat a \${users}/log; echo b >\${name}/b; echo t >$TMPDIR/t\`, name)).stdout,
      files: (await tools.glob({ pattern: "*", path: name })).paths.length,
      reads: [await read(name + "/b"), await read(users + "/log"), await read((await sh("printf $TMPDIR/t")).stdout)],
      write: await tools.write({ file_path: users + "/new", content: "" }).catch((error) => error.code),
      changes,
    };
    for (const command of [\`echo >\${users}/log\`, "mv $TMPDIR/.tmp $TMPDIR/x", "mv $TMPDIR /tmp/x"]) {
      changes.push((await sh(command)).exitCode === 0);
    }
    return seen;`);
  assert.deepEqual(seen, {
    cat: "athe user's",
    files: 2,
    reads: ["b\n", "the user's", "t\n"],
    write: "FS_SANDBOX_DENIED",
    changes: [false, false, false],
  });
  assert.deepEqual([existsSync(name), users.read("log")], [false, "the user's"]);
});

Deno.test("a search finds what a command left in its /tmp, by path or by pattern", async () => {
  const texts = await valueOf(`
    await tools.bash({ command: "mkdir -p /tmp/made/deep; echo peg >/tmp/made/deep/a" });
    const globs = [{ pattern: "/tmp/made/**" }, { pattern: "deep/*", path: "/tmp/made" }];
    const found = await Promise.all(globs.map(async (args) => (await tools.glob(args)).paths[0]));
    found.push((await tools.grep({ pattern: "peg", path: "/tmp/made" })).matches[0].path);
    return (await Promise.all(found.map((file_path) => tools.read({ file_path })))).map(({ text }) => text);`);
  assert.deepEqual(texts, ["peg\n", "peg\n", "peg\n"]);
});
