import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { backend, session } from "../shell/support.ts";
import { shell } from "../support/hosts.ts";

const offered = (text) => JSON.parse(text.match(/sandbox_access (\[.*?\])/)?.[1] ?? "null");

for (const name of ["bubblewrap", "landlock"]) {
  Deno.test(`${name}: a refused write is explained with its folder, whatever the exit code or the language`, async () => {
    await using ctx = await session({ patch: backend(name), files: { "../my cache/old": "" } });
    const folder = `${ctx.ws.root}/my cache`;
    for (
      const command of [
        "mkdir '../my cache/x' 2>&1 | tail",
        "touch '../my cache/old' '../my cache/new'; true",
        "echo >'../my cache/old'",
        "cd '../my cache'; touch new",
        `python3 -c 'import os; os.makedirs("${folder}/a/b")'`,
        `printf 'failed to create \`${folder}/x\`\n\nCaused by:\n  ' >&2; { echo >'${folder}/x'; } 2>&1 | sed 's/.*: //' >&2`,
      ]
    ) assert.deepEqual(offered(await ctx.direct(command)), [folder], command);
    assert.ok((await ctx.direct("touch '../my cache/x'")).includes(`--add-dir '${folder}'`));
    assert.deepEqual(offered((await ctx.sh("mkdir '../my cache/x'")).sandbox.messages[0]), [folder]);
  });

  Deno.test(`${name}: the folder that was offered opens for that call, and no more than it`, async () => {
    const patch = [...backend(name), { id: "sandbox", config: { hide: ["../keys"] } }];
    await using ctx = await session({ patch, files: { "../keys/a": "A", "../keys/b": "B" } });
    const { root } = ctx.ws;
    const requests = [];
    ctx.on("approval/request", (request) => (requests.push(request), "allowed-once"));
    assert.deepEqual(offered(await ctx.direct("cat ../keys/a")), [`${root}/keys/a`]);
    const grant = { sandbox_access: ["../new", "../keys/a", ".", ""], justification: "why" };
    const command = "echo x >../new/x; cat ../keys/a ../keys/b; echo >../keys/a; touch ../beside";
    assert.equal((await ctx.sh(command, grant)).stdout, "A");
    assert.deepEqual(requests.map(({ reason, grants }) => [reason, grants]), [[
      `it asks to read ${root}/keys/a and to write in ${root}/new, where undo does not reach: why`,
      [`${root}/new`, `${root}/keys/a`],
    ]]);
    assert.equal((await ctx.sh("echo y >../new/x; cat ../keys/a")).stdout, "");
    assert.deepEqual([ctx.ws.read("../new/x"), ctx.ws.read("../keys/a"), existsSync(`${root}/beside`)], [
      "x\n",
      "A",
      false,
    ]);
  });
}

Deno.test("output that only quotes an error, and a failure that is not the sandbox's, get no hint", async () => {
  await using ctx = await session({ files: { log: "open /etc/x: Permission denied\nENOTFOUND\n" } });
  for (const command of ["cat log", "cat missing", "cat /etc/missing", "curl -sS localhost:1"]) {
    assert.doesNotMatch(await ctx.direct(command), /sandbox/, command);
  }
});

Deno.test("a file tool is offered the one file, and no narrow grant opens what is protected or Tenon's own", async () => {
  await using ctx = await session({ files: { "../repo/.git/config": "" } });
  const requests = [];
  ctx.on("approval/request", (request) => (requests.push(request), "allowed-once"));
  const write = (file_path, more?) =>
    ctx.tools.call("write", { file_path, content: "x", ...more }, { agent: ctx.agent });
  const path = `${ctx.ws.root}/a`;
  await assert.rejects(write("../a"), ({ message }) => offered(message)[0] === path);
  await write("../a", { sandbox_access: [path], justification: "why" });
  for (const entry of [ctx.ws.home, `${ctx.ws.home}/sessions`, ".git/hooks", "/"]) {
    await assert.rejects(ctx.sh("true", { sandbox_access: [entry], justification: "why" }), /cannot open/, entry);
  }
  assert.equal(requests.length, 1);
  const wide = { sandbox_access: [ctx.ws.root], justification: "why" };
  assert.equal((await ctx.sh("echo >../repo/.git/config || echo >$TENON_HOME/tenon.patch.yml", wide)).exitCode, 1);
});

Deno.test("a worktree can be added in a new folder that was granted, and the model hears of what is undone", async () => {
  await using ctx = await session({ files: { "../old/.keep": "" } });
  shell(ctx.ws.cwd, "git init -q; git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty");
  ctx.on("approval/request", () => "allowed-once");
  assert.deepEqual(offered(await ctx.direct("git worktree add -d ../new")), [ctx.ws.root]);
  await ctx.sh("git worktree add -d ../new", { sandbox_access: ["../new"], justification: "why" });
  assert.equal(shell(`${ctx.ws.root}/new`, "git log --format=%s"), "a\n");
  const grant = { sandbox_access: ["../old"], justification: "why" };
  assert.match(await ctx.direct("echo 'gitdir: x' >../old/.git", grant), /that was undone/);
});

Deno.test("git is told how to leave out a hidden file that it cannot add", async () => {
  const patch = [{ id: "sandbox", config: { hide: ["key.pem"] } }];
  await using ctx = await session({ patch, files: { "key.pem": "a", "sub/b": "b" } });
  shell(ctx.ws.cwd, "git init -q");
  const [, pathspec] = (await ctx.direct("git add -A", { workdir: "sub" })).match(/give git (\S+)\. /);
  assert.equal((await ctx.sh(`git add -A ${pathspec} && git ls-files`)).stdout, "sub/b\n");
});

Deno.test("a pattern or a variable among the hidden paths stops the start, since it would hide nothing", async () => {
  for (const path of ["*.pem", "private/**", "$HOME/notes"]) {
    await assert.rejects(session({ patch: [{ id: "sandbox", config: { hide: [path] } }] }), /hide.*deny rule/s);
  }
});
