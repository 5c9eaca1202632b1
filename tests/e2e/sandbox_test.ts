/** Everyday work under the default sandbox, through the built file and with the real tools. */
import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { createServer } from "node:http";
import { listen, serveGit, serveRegistry, shell } from "../support/hosts.ts";
import { serveSsh } from "../support/sshd.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const INIT = "git init -q -b main . && git config user.name a && git config user.email a@example.com";
const COMMIT = "git add . && git commit -qm one --allow-empty";
const TOOLS = {
  PATH: Deno.env.get("PATH"),
  RUSTUP_HOME: Deno.env.get("RUSTUP_HOME") ?? `${Deno.env.get("HOME")}/.rustup`,
  // Debian 12 has cargo 1.65, where sparse registries are still unstable.
  RUSTC_BOOTSTRAP: "1",
  CARGO_UNSTABLE_SPARSE_REGISTRY: "true",
  GOTOOLCHAIN: "local",
  GOTELEMETRY: "off",
};

/** Runs the commands in one session, up to the first that fails, and gives what the last one printed. */
async function run(ws, commands, flags = [], options = {}) {
  const input = `let last;
    for (const command of ${JSON.stringify(commands)}) {
      last = await tools.bash({ command });
      if (last.exitCode) return JSON.stringify(last);
    }
    return last.stdout`;
  const { code, stdout, stderr } = await tenon(ws, ["code", "-", ...flags], {
    input,
    ...options,
    env: { ...TOOLS, ...options.env },
  });
  assert.equal(code, 0, stderr);
  return options.withNotes ? [stdout.trim(), stderr] : stdout.trim();
}

const PROJECTS = {
  Python: (registry) => ({
    add: [
      `$(python3 -c 'import sys; print(sys.executable)') -m pip install -q --target deps --index-url http://${registry}/pip --trusted-host ${registry} answer`,
      "echo answer >requirements.txt",
    ],
    test: "PYTHONPATH=deps python3 -Bc 'import answer; print(answer.VALUE)'",
  }),
  Node: (registry) => ({
    add: [`echo {} >package.json; npm install --no-audit --registry http://${registry}/npm answer`],
    test: `npm ci --offline --no-audit --silent --registry http://${registry}/npm && node -p 'require("answer")'`,
  }),
  Go: (registry) => ({
    add: [
      `go mod init app && GOSUMDB=off GOPROXY=http://${registry}/go go get pkg.test/answer`,
      `printf 'package app\\nimport "pkg.test/answer"\\nvar _ = [42]int([answer.Value]int{})' >app.go`,
    ],
    test: "GOPROXY=off go build . && echo 42",
  }),
  Rust: (registry) => ({
    add: [
      `mkdir .cargo; printf '[registries.own]\\nindex = "sparse+http://${registry}/cargo/"' >.cargo/config.toml`,
      `cargo init -q --vcs none --name app && cargo add --registry own answer && cargo fetch`,
      `echo 'fn main() { println!("{}", answer::VALUE) }' >src/main.rs`,
    ],
    test: "cargo run -q --offline",
  }),
};

for (const [language, project] of Object.entries(PROJECTS)) {
  for (const place of ["subfolder", "worktree"]) {
    Deno.test(`${language}, from a ${place}: add a dependency, build, branch, commit and push; the cache lasts`, async () => {
      using ws = workspace({ "app/.keep": "", ".gitignore": "deps\nnode_modules\ntarget\n" });
      await using registry = serveRegistry(`${ws.root}/packages`);
      await using remote = serveGit(ws.root, "127.0.0.2");
      shell(ws.cwd, `git init -q --bare ../remote.git; ${INIT}; ${COMMIT}; git worktree add -q ../linked`);
      shell(ws.cwd, `git remote add origin http://${remote.host}/remote.git`);
      // One user has used these tools before, and the other has not.
      const caches = place === "worktree" ? [".npm", "go/pkg", ".cargo", ".cache/go-build", ".cache/pip"] : [];
      for (const folder of caches) Deno.mkdirSync(`${ws.user}/${folder}`, { recursive: true });

      const { add, test } = project(registry.host);
      const cwd = place === "worktree" ? `${ws.root}/linked/app` : `${ws.cwd}/app`;
      const push = "git switch -qc topic && git add . && git commit -qm dependency && git push -qu origin topic";
      const network = `--network=localhost:${registry.port},${remote.host}`;
      assert.equal(await run(ws, [...add, push, test], [network], { cwd }), "42");
      assert.equal(
        shell(cwd, "git log -1 --format=%s @{u}; git -C " + ws.root + "/remote.git log -1 --format=%s topic"),
        "dependency\n".repeat(2),
      );
      assert.equal(await run(ws, [test], [], { cwd }), "42");
      assert.deepEqual(globSync(caches.map((folder) => `${folder}/*`), { cwd: ws.user }), []);
      shell(ws.root, "chmod -R u+rwX .");
    });
  }
}

Deno.test("the user's caches are read and never written, their keys stay hidden, and each project has its own layer", async () => {
  using ws = workspace({
    "../user/.cargo/registry/a": "user's",
    "../user/.cargo/credentials.toml": "key",
    "../other/.keep": "",
  });
  const look = "cat ~/.cargo/registry/* ~/.cargo/credentials.toml 2>/dev/null; true";
  assert.equal(
    await run(ws, ["echo ' and mine' >>~/.cargo/registry/a; echo new >~/.cargo/registry/b", look]),
    "user's and mine\nnew",
  );
  assert.equal(await run(ws, [look], ["--network"]), "user's and mine\nnew");
  assert.equal(await run(ws, [look], [], { cwd: `${ws.root}/other` }), "user's");
  assert.equal(shell(ws.user, "cat .cargo/registry/*"), "user's");
  const input =
    `await tools.bash({ command: "true" }); (await tools.read({ file_path: "${ws.user}/.cargo/registry/b" })).text`;
  assert.match((await tenon(ws, ["code", "-"], { input })).stdout, /new/);
});

Deno.test("the caches of a project that has long been left are removed", async () => {
  using ws = workspace({ "../user/.tenon/caches/old/own/a": "", "../user/.tenon/caches/recent/own/a": "" });
  shell(ws.home, "chmod 555 caches/old/own; touch -d '40 days ago' caches/old; touch -d '20 days ago' caches/recent");
  await run(ws, ["sleep 0.3"]);
  assert.deepEqual(["old", "recent"].map((name) => existsSync(`${ws.home}/caches/${name}`)), [false, true]);
});

Deno.test("git pushes over SSH to a listed host", async () => {
  using ws = workspace();
  await using server = await serveSsh();
  const config = server.config.args[1];
  const port = Deno.readTextFileSync(config).match(/Port (\d+)/)[1];
  shell(ws.cwd, `git init -q --bare ../remote.git; ${INIT}; ${COMMIT}; git config core.sshCommand 'ssh -F ${config}'`);
  const push = `git push -q box:${ws.root}/remote.git main && echo pushed`;
  assert.match(await run(ws, [push]), new RegExp(`blocked a connection to 127.0.0.1:${port}`));
  assert.equal(await run(ws, [push], [`--network=localhost:${port}`]), "pushed");
  assert.equal(shell(ws.root, "git -C remote.git log --format=%s main"), "one\n");
});

Deno.test("the user's own proxy carries what is allowed, with a login that commands never see", async () => {
  using ws = workspace({
    "resolver.ts": `export function apply(ctx) { ctx.provide("webResolver", { resolve: async () => [] }) }`,
    "resolver.yml": "- insert: [{ id: resolver, name: ./resolver.ts, permissions: inherit }]",
  });
  await using direct = listen(() => new Response("direct"), "127.0.0.2");
  const seen = [];
  await using proxy = createServer((request, response) => {
    seen.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    response.end("proxied ");
  }).on("connect", (request, socket) => {
    seen.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", () => socket.end("HTTP/1.1 200 OK\r\n\r\ntunnelled "));
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  const url = `http://me:p%40ss@127.0.0.1:${proxy.address().port}`;
  const env = { http_proxy: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.0/8" };
  const command =
    `curl -s pkg.test/a; curl -sp pkg.test; curl -s ${direct.host}; curl -sf other.test; env | grep -c p%40ss; true`;
  const flags = ["--patch", "resolver.yml", `--network=pkg.test,${direct.host}`];
  assert.equal(await run(ws, [command], flags, { env }), "proxied tunnelled direct0");
  assert.deepEqual(seen, [`http://pkg.test/a Basic ${btoa("me:p@ss")}`, `pkg.test:80 Basic ${btoa("me:p@ss")}`]);
});

Deno.test("--allow-net bounds commands, with --network and past its list", async () => {
  using ws = workspace();
  await using near = listen(() => new Response("near "));
  await using granted = listen(() => new Response("granted "), "127.0.0.2");
  await using other = listen(() => new Response("other"), "127.0.0.2");
  const flags = [
    "--allow-read",
    "--allow-write=.",
    "--allow-run",
    "--allow-env",
    `--allow-net=${near.host},${granted.host}`,
  ];
  const command = `curl -s ${near.host} ${granted.host} ${other.host}`;
  const refused = `Cannot connect to ${other.host}: this run was not started with --allow-net=${other.host}.`;
  assert.equal(await run(ws, [command], [...flags, "--network"]), `near granted ${refused}`);
  assert.equal(await run(ws, [`curl -s ${other.host}`], [...flags, `--network=${other.host}`]), refused);
});

Deno.test("-C runs as if started there, and --add-dir opens one more folder", async () => {
  using ws = workspace({ "my app/p.yml": "[]", "shared/.keep": "" });
  const flags = ["-C", "my app", "--patch", "p.yml", "--add-dir", "../shared"];
  assert.equal(await run(ws, ["touch a ../shared/a; touch ../b; pwd"], flags), `${ws.cwd}/my app`);
  assert.deepEqual(["my app/a", "shared/a", "b"].map((path) => existsSync(`${ws.cwd}/${path}`)), [true, true, false]);
  for (const flag of ["-C", "--add-dir"]) {
    const { code, stderr } = await tenon(ws, [flag, "missing", "code", "-"], { input: "1" });
    assert.deepEqual([code, /missing: there is no such folder/.test(stderr)], [2, true], stderr);
  }
});

Deno.test("--worktree works on a branch of its own and names it, and one left unchanged is removed", async () => {
  using ws = workspace({ "sub/a": "committed", ".gitignore": "out\n" });
  const outside = await tenon(ws, ["--worktree", "code", "-"], { input: "1" });
  assert.deepEqual([outside.code, /needs a git repository/.test(outside.stderr)], [2, true]);
  shell(ws.cwd, `${INIT}; ${COMMIT}; echo mine >sub/a`);
  const inWorktree = (command) => run(ws, [command], ["--worktree", "-C", "sub"], { withNotes: true });

  const [read, removed] = await inWorktree("cat a");
  assert.deepEqual([read, shell(ws.cwd, "git branch; git worktree list | wc -l")], ["committed", "* main\n1\n"]);
  assert.match(removed, /without your uncommitted changes.*were removed/s);
  assert.match((await inWorktree("touch out"))[1], /The work is on the branch/);
  const [, kept] = await inWorktree("echo new >a && git commit -qam two && echo later >b");
  const [, branch, folder] = kept.match(/on the branch (\S+), with changes not yet committed, in (.*)/);
  assert.deepEqual([shell(ws.cwd, `git show ${branch}:sub/a`), ws.read(`${folder}/sub/b`), ws.read("sub/a")], [
    "new\n",
    "later\n",
    "mine\n",
  ]);
});

Deno.test("each grant that a refusal offers in the user's folder or a worktree's top is one that works", async () => {
  using ws = workspace({ "sub/a": "", "top": "", "../user/.ssh/.keep": "" });
  shell(ws.cwd, `${INIT}; ${COMMIT}; ssh-keygen -qt ed25519 -N '' -f ../user/.ssh/id`);
  ws.write("yes.ts", `export function apply(ctx) { ctx.on("approval/request", () => "allowed-once") }`);
  ws.write("sub/yes.yml", "- insert: [{ id: yes, name: ../yes.ts, permissions: inherit }]");
  const commands = [
    "mkdir -p ~/.tool && touch ~/.tool/a",
    "echo more >>../top",
    "git -c gpg.format=ssh -c user.signingkey=~/.ssh/id.pub commit -S -qam signed",
  ];
  const input = `const seen = [];
    for (const command of ${JSON.stringify(commands)}) {
      const { sandbox } = await tools.bash({ command });
      const sandbox_access = JSON.parse(sandbox.messages[0].match(/sandbox_access (.*?])/)[1]);
      const { exitCode } = await tools.bash({ command, sandbox_access, justification: "why" });
      seen.push(sandbox_access[0].split("/").at(-1).replace(/-.*/, ""), exitCode);
    }
    seen.join(" ")`;
  const { stdout, stderr } = await tenon(ws, ["code", "-", "-C", "sub", "--worktree", "--patch", "yes.yml"], { input });
  assert.equal(stdout, ".tool 0 project 0 .ssh 0\n", stderr);
});

Deno.test("a list of hosts after a space is refused, since the flag alone would open every host", async () => {
  using ws = workspace({ "job.txt": "1" });
  for (const flag of ["--network", "--allow-net"]) {
    const { code, stderr } = await tenon(ws, [flag, "pkg.test,localhost:5432", "fix it"]);
    assert.deepEqual([code, stderr.includes(`${flag}=pkg.test,localhost:5432`)], [2, true]);
  }
  assert.equal((await tenon(ws, ["code", "--network", "job.txt"])).stdout, "1\n");
});
