/** Servers that stand for a project's other hosts: a git remote, and one registry for four package managers. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { zipSync } from "fflate";

export const shell = (cwd, script, env = {}) =>
  execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe", env: { ...process.env, ...env } });

export function listen(handle, hostname = "127.0.0.1") {
  const server = Deno.serve({ hostname, port: 0, onListen() {} }, handle);
  const { port } = server.addr;
  return { port, host: `${hostname}:${port}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

/** Git's own HTTP server, for the bare repositories in `root`. */
export function serveGit(root, hostname?) {
  return listen(async (request) => {
    const { pathname, search } = new URL(request.url);
    const env = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "user",
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
    };
    const reply = execFileSync("git", ["http-backend"], {
      env: { ...process.env, ...env },
      input: await request.bytes(),
    });
    const end = reply.indexOf("\r\n\r\n");
    const headers = reply.subarray(0, end).toString().split("\r\n").map((line) => line.split(": "));
    return new Response(reply.subarray(end + 4), { headers });
  }, hostname);
}

const zip = (files) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, new TextEncoder().encode(text)])));

/** Has the package `answer`, at version 1.0.0, for npm, pip, Go and Cargo. `folder` is for making the archives. */
export function serveRegistry(folder, hostname?) {
  const tar = (name, files) => {
    for (const [path, text] of Object.entries(files)) {
      Deno.mkdirSync(`${folder}/${name}`, { recursive: true });
      Deno.writeTextFileSync(`${folder}/${name}/${path}`, text);
    }
    return execFileSync("tar", ["cz", name], { cwd: folder });
  };
  if (!existsSync(folder)) Deno.mkdirSync(folder);
  const npm = tar("package", {
    "package.json": '{"name":"answer","version":"1.0.0"}',
    "index.js": "module.exports = 42",
  });
  const crate = tar("answer-1.0.0", {
    "Cargo.toml": '[package]\nname = "answer"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"',
    "lib.rs": "pub const VALUE: i32 = 42;",
  });
  const goMod = "module pkg.test/answer\n";
  const digest = (algorithm, bytes, encoding) => createHash(algorithm).update(bytes).digest(encoding);
  const filesAt = (origin) => ({
    "/npm/answer": {
      name: "answer",
      "dist-tags": { latest: "1.0.0" },
      versions: {
        "1.0.0": {
          name: "answer",
          version: "1.0.0",
          dist: { tarball: `${origin}/npm/answer.tgz`, integrity: `sha512-${digest("sha512", npm, "base64")}` },
        },
      },
    },
    "/npm/answer.tgz": npm,
    "/pip/answer/": '<a href="/pip/answer-1.0.0-py3-none-any.whl">answer-1.0.0-py3-none-any.whl</a>',
    "/pip/answer-1.0.0-py3-none-any.whl": zip({
      "answer.py": "VALUE = 42",
      "answer-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0.0\n",
      "answer-1.0.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "answer-1.0.0.dist-info/RECORD": "",
    }),
    "/go/pkg.test/answer/@v/list": "v1.0.0\n",
    "/go/pkg.test/answer/@v/v1.0.0.info": { Version: "v1.0.0" },
    "/go/pkg.test/answer/@v/v1.0.0.mod": goMod,
    "/go/pkg.test/answer/@v/v1.0.0.zip": zip({
      "pkg.test/answer@v1.0.0/go.mod": goMod,
      "pkg.test/answer@v1.0.0/a.go": "package answer\nconst Value = 42\n",
    }),
    "/cargo/config.json": { dl: `${origin}/cargo/{crate}.crate` },
    "/cargo/an/sw/answer": {
      name: "answer",
      vers: "1.0.0",
      deps: [],
      features: {},
      cksum: digest("sha256", crate, "hex"),
    },
    "/cargo/answer.crate": crate,
  });
  return listen((request) => {
    const { origin, pathname } = new URL(request.url);
    const file = filesAt(origin)[pathname];
    if (!file) return new Response(null, { status: 404 });
    return file.constructor === Object
      ? Response.json(file)
      : new Response(file, { headers: { "content-type": "text/html" } });
  }, hostname);
}
