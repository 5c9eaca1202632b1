/** Sources of packages: folders, tarballs, and a server that speaks npm's protocol. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { globSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { tenon } from "../support/tenon.ts";

/** A bundle whose tool `NAME` returns `answer`. `row` has further keys for its row. */
export function bundle(name, { answer = "one", row = {}, version = "1.0.0" } = {}) {
  return {
    "package.json": JSON.stringify({ name, version }),
    "tenon.patch.yml": JSON.stringify([{ insert: [{ id: name, name: "./plugin.ts", ...row }] }]),
    "plugin.ts": `export const inject = ["tools"];
      export const apply = (ctx) => ctx.tools.register({ name: "${name}", description: "", execute: () => "${answer}" });`,
  };
}

/** Writes `files` in a folder beside the project, and returns its path. */
export function folder(ws, name, files) {
  for (const [path, text] of Object.entries(files)) ws.write(`${ws.root}/${name}/${path}`, text);
  return `${ws.root}/${name}`;
}

/** As `npm pack` makes it. `others` are further headers, as they stand. */
export async function tarball(files, others = []) {
  const entries = Object.entries(files).map(([path, text]) => {
    const body = new TextEncoder().encode(text);
    return { header: { name: `package/${path}`, size: body.length }, body };
  });
  return gzipSync(await packTar([...entries, ...others.map((header) => ({ header: { size: 0, ...header } }))]));
}

/** With `token`, it serves only those who send that. */
export function serveRegistry({ token } = {}) {
  const [listings, archives, requests] = [new Map(), new Map(), []];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const [path, authorization] = [new URL(request.url).pathname, request.headers.get("authorization")];
    requests.push({ path, authorization });
    if (token && authorization !== `Bearer ${token}`) return new Response(null, { status: 401 });
    if (archives.has(path)) return new Response(archives.get(path));
    return listings.has(path) ? Response.json(listings.get(path)) : new Response(null, { status: 404 });
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  return {
    url,
    requests,
    archives,
    env: { npm_config_registry: url },
    publish(name, version, archive, { tag = "latest", dist } = {}) {
      const path = `/${name}/-/${version}.tgz`;
      const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
      const listing = listings.getOrInsert(`/${name.replace("/", "%2f")}`, { name, "dist-tags": {}, versions: {} });
      listing.versions[version] = { name, version, dist: { tarball: url + path, integrity, ...dist } };
      listing["dist-tags"][tag] = version;
      archives.set(path, archive);
    },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

/** Runs `tenon plugin`, which must succeed, and returns its stdout. */
export async function plugin(ws, args, options?) {
  const { code, stdout, stderr } = await tenon(ws, ["plugin", ...args], options);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return stdout;
}

/** Runs `tenon plugin`, which must fail, say `why`, and leave the packages as they were. */
export async function refused(ws, args, why, options?) {
  const before = stored(ws);
  const result = await tenon(ws, ["plugin", ...args], options);
  assert.match(result.stderr, why);
  assert.notEqual(result.code, 0);
  assert.deepEqual(stored(ws), before);
  return result;
}

/** What a program prints, or else its error. */
export async function evaluate(ws, input, options?) {
  const { stdout, stderr } = await tenon(ws, ["code", "-"], { input, ...options });
  return (stderr + stdout).trim();
}

function stored(ws) {
  const paths = globSync(["packages/**", "packages/.new-*"], { cwd: ws.home }).filter((path) => path.includes("/"));
  const index = paths.includes("packages/installed.json") && ws.read(`${ws.home}/packages/installed.json`);
  return { index, paths: paths.filter((path) => path !== "packages/lock").sort() };
}
