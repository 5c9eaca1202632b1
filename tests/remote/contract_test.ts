/** What every provider of `fs` and `subprocess` promises. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { until } from "../support/boot.ts";
import { world, WORLDS } from "./worlds.ts";

const ODD = `-it's "a" $(touch x) \`b\` \\ *\n世界 !#`;
const text = (stream) => new Response(stream).text();
const bytes = (text) => new TextEncoder().encode(text);

/** A zombie has ended; in a container nobody may be there to reap it. */
function isRunning(pid) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`.trim()] }).outputSync();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}

const contract = {
  async "resolves links before .., and through what does not exist yet"({ fs, cwd, write }) {
    write("real/deep/a.txt", "a");
    Deno.symlinkSync("real/deep", `${cwd}/link`);
    Deno.symlinkSync("real/new/target", `${cwd}/dangling`);
    Deno.symlinkSync("loop", `${cwd}/loop`);
    const paths = ["link/a.txt", "link/../b", "link/x/y/./z", "dangling", "missing/../link/c", "."];
    assert.deepEqual(
      await Promise.all(paths.map((path) => fs.resolve(path, cwd))),
      ["/real/deep/a.txt", "/real/b", "/real/deep/x/y/z", "/real/new/target", "/real/deep/c", ""].map((p) => cwd + p),
    );
    await assert.rejects(fs.resolve("loop", cwd), ({ code }) => code.startsWith("FS_"));
  },

  async "reads, lists and describes files"({ fs, cwd, write }) {
    const big = Uint8Array.from({ length: 3_000_000 }, (_, index) => index % 251);
    write("a.txt", "\ufeffé\r\n");
    write("empty", "");
    write("sub/big", big);
    write("sub/even", big.subarray(0, 65_536));
    Deno.symlinkSync("a.txt", `${cwd}/link`);
    assert.deepEqual([await fs.readText(`${cwd}/link`), await fs.readText(`${cwd}/empty`)], ["é\r\n", ""]);
    assert.deepEqual(await fs.readBytes(`${cwd}/sub/big`, big.length), big);
    assert.deepEqual(await fs.readBytes(`${cwd}/sub/even`, big.length), big.slice(0, 65_536));
    assert.deepEqual(await new Blob(await Array.fromAsync(fs.stream(`${cwd}/sub/big`))).bytes(), big);
    const { type, size, mtime } = await fs.stat(`${cwd}/link`);
    assert.deepEqual([type, size], ["file", 7]);
    assert.equal(Math.floor(mtime / 1000), Math.floor(Deno.statSync(`${cwd}/a.txt`).mtime / 1000));
    assert.deepEqual([await fs.stat(`${cwd}/none`), await fs.stat(`${cwd}/a.txt/under`)], [undefined, undefined]);
    assert.deepEqual(
      (await fs.listDir(cwd)).map(({ name, type }) => `${name} ${type}`),
      ["a.txt file", "empty file", "link symlink", "sub directory"],
    );
  },

  async "F8: refuses what is missing, too large, binary, a directory or a FIFO"({ fs, cwd, write }) {
    write("binary", "a\0b");
    execFileSync("mkfifo", [`${cwd}/fifo`]);
    const codes = {
      none: "FS_NOT_FOUND",
      binary: "FS_NOT_TEXT",
      ".": "FS_NOT_REGULAR_FILE",
      fifo: "FS_NOT_REGULAR_FILE",
    };
    for (const [name, code] of Object.entries(codes)) await assert.rejects(fs.readText(`${cwd}/${name}`), { code });
    await assert.rejects(fs.readBytes(`${cwd}/binary`, 2), { code: "FS_TOO_LARGE" });
    await assert.rejects(fs.writeText(`${cwd}/fifo`, ""), { code: "FS_NOT_REGULAR_FILE" });
    assert.deepEqual(await fs.grep("a", { cwd }), { items: [], gaps: [] });
  },

  async "a symlink survives a write and shows the new content"({ fs, cwd, write, read }) {
    write("target", "old and long");
    Deno.symlinkSync("target", `${cwd}/soft`);
    await fs.writeText(`${cwd}/soft`, "new");
    assert.deepEqual([read("target"), Deno.readLinkSync(`${cwd}/soft`)], ["new", "target"]);
    assert.deepEqual(readdirSync(cwd).sort(), ["soft", "target"]);
  },

  async "F6: a write keeps the mode, and replaces the file in one step"({ fs, cwd, write }) {
    for (const mode of [0o755, 0o600]) {
      const path = write(`${mode}`, "old", { mode });
      const reader = Deno.openSync(path);
      await fs.writeText(path, "new");
      assert.deepEqual([Deno.statSync(path).mode & 0o777, await text(reader.readable)], [mode, "old"]);
    }
    await fs.writeText(`${cwd}/new/folder/file`, "");
    assert.equal(Deno.statSync(`${cwd}/new/folder/file`).mode & 0o777, 0o666 & ~Deno.umask());
  },

  async "changes to a file take turns, and never clobber a racing creator or follow a new link"(
    { fs, cwd, write, read },
  ) {
    const append = () => fs.update(`${cwd}/log`, (old = []) => Uint8Array.from([...old, 120]));
    await Promise.all([append(), append(), append()]);
    const stale = { code: "FS_STALE_VERSION" };
    await assert.rejects(fs.update(`${cwd}/raced`, () => (write("raced", "theirs"), bytes("ours"))), stale);
    await assert.rejects(
      fs.update(`${cwd}/turned`, () => (Deno.symlinkSync("log", `${cwd}/turned`), bytes("!"))),
      stale,
    );
    assert.deepEqual([read("log"), read("raced"), readdirSync(cwd).sort()], ["xxx", "theirs", [
      "log",
      "raced",
      "turned",
    ]]);
  },

  async "searches with one dialect, and honours .gitignore"({ fs, cwd, write }) {
    write(".gitignore", "build/\n");
    for (const path of ["a.ts", ".hidden/b.ts", "build/c.ts", ".git/d.ts"]) write(path, "one\r\nconst Two = 22;\r\n");
    write("other.ts", "nothing");
    assert.deepEqual((await fs.glob("**/*.ts", { cwd })).items, [".hidden/b.ts", "a.ts", "other.ts"]);
    assert.deepEqual((await fs.glob("*/*", { cwd, ignored: true })).items, [".hidden/b.ts", "build/c.ts"]);
    for (const pattern of ["(?<=const )two|absent", "\\d{2};$"]) {
      assert.deepEqual(
        await fs.grep(pattern, { cwd, ignoreCase: true }),
        { items: [".hidden/b.ts", "a.ts"].map((path) => ({ path, lineNumber: 2, line: "const Two = 22;" })), gaps: [] },
      );
    }
  },

  async "paths, arguments and variables with quotes, spaces and newlines stay data"({ fs, run, cwd, read }) {
    await fs.writeText(`${cwd}/${ODD}/${ODD}\n`, ODD);
    assert.equal(read(`${ODD}/${ODD}\n`), ODD);
    assert.equal(await fs.resolve(`${ODD}/${ODD}\n`, cwd), `${cwd}/${ODD}/${ODD}\n`);
    assert.deepEqual((await fs.grep("\\$\\(touch", { cwd })).items.map(({ path }) => path), [`${ODD}/${ODD}\n`]);
    const argv = ["sh", "-c", 'printf "%s|" "$1" "$2" "$ODD" "$PWD"', "sh", ODD, ""];
    const { stdout } = await run({ argv, cwd: `${cwd}/${ODD}`, env: { ODD } });
    assert.equal(stdout, `${ODD}||${ODD}|${cwd}/${ODD}|`);
    assert.deepEqual(readdirSync(cwd), [ODD]);
  },

  async "a process has its own streams and status, no input and no secrets"({ run }) {
    const argv = ["sh", "-c", 'cat; printf "out\\036$THERE_TOKEN$DEEPSEEK_API_KEY"; printf err >&2; exit 255'];
    assert.deepEqual(await run({ argv }), { exitCode: 255, signal: null, stdout: "out\x1e", stderr: "err" });
    assert.equal((await run({ argv: ["seq", "300000"] })).stdout.length, 1_988_895);
    await assert.rejects(run({ argv: ["no-such-program"] }), { code: "SPAWN_FAILED", message: /no-such-program/ });
    await assert.rejects(run({ argv: ["true"], cwd: "/no/such" }), { code: "CWD_NOT_FOUND", message: /\/no\/such/ });
  },

  async "a process answers while its input is open"({ subprocess, cwd }) {
    const process = await subprocess.spawn({ argv: ["cat"], cwd, stdin: "piped" });
    const [input, output] = [process.stdin.getWriter(), process.stdout.getReader()];
    await input.write(bytes("?"));
    assert.deepEqual([...(await output.read()).value], [63]);
    await input.close();
    const ends = await Promise.all([output.read(), text(process.stderr), process.done]);
    assert.deepEqual(ends, [{ done: true, value: undefined }, "", { exitCode: 0, signal: null }]);
  },

  async "terminate ends the whole group, even a member that ignores SIGTERM"({ subprocess, cwd, read }) {
    const script = `sh -c 'trap "" TERM; echo $$ >pid; exec sleep 600' & echo so far; wait`;
    const process = await subprocess.spawn({ argv: ["sh", "-c", script], cwd });
    const streams = Promise.all([text(process.stdout), text(process.stderr)]);
    const pid = await until(() => existsSync(`${cwd}/pid`) && read("pid"));
    await process.terminate();
    assert.deepEqual([await process.done, await streams], [{ exitCode: null, signal: "SIGTERM" }, ["so far\n", ""]]);
    await until(() => !isRunning(pid));
  },

  async "a terminal has a size, a foreground that takes signals, and a status"({ subprocess, cwd }) {
    const spec = { argv: ["bash", "--norc", "-i"], cwd, env: { PS1: "", HISTFILE: "" }, columns: 91, rows: 17 };
    const terminal = await subprocess.spawnTerminal(spec);
    let screen = "";
    const shown = terminal.output.pipeThrough(new TextDecoderStream()).pipeTo(
      new WritableStream({ write: (text) => void (screen += text) }),
    );
    const type = (line, expected) => terminal.write(`${line}\n`).then(() => until(() => screen.includes(expected)));
    await type("stty size", "17 91");
    assert.match(screen, /stty size\r\n/, "It echoes, and turns a newline into CRLF");
    await terminal.resize({ columns: 50, rows: 9 });
    await type("stty size", "9 50");
    await type("sh -c 'echo $((6 * 7))nd; exec sleep 600'", "42nd");
    await terminal.signal("SIGINT");
    await type("echo status=$?", "status=130");
    await assert.rejects(terminal.signal("SIGKILL"), { code: "TERMINAL_SIGNAL_REFUSED" });
    await terminal.write("exit 3\n");
    assert.deepEqual(await terminal.done, { exitCode: 3, signal: null });
    await shown;
  },
};

for (const kind of WORLDS) {
  Deno.test(`the ${kind} providers keep the contract`, async (t) => {
    let leftovers;
    await using here = await world(kind);
    const { fs, subprocess } = here.ctx;
    const runIn = (cwd) => async (spec) => {
      const process = await subprocess.spawn({ cwd, ...spec });
      const [exit, stdout, stderr] = await Promise.all([process.done, text(process.stdout), text(process.stderr)]);
      return { ...exit, stdout, stderr };
    };
    assert.deepEqual([fs.cwd, fs.remote, !!subprocess.remote], [here.there.cwd, kind !== "local", kind !== "local"]);
    for (const [index, [name, check]] of Object.entries(contract).entries()) {
      const cwd = `${fs.cwd}/${index}`;
      Deno.mkdirSync(cwd);
      const write = (path, ...rest) => here.there.write(`${cwd}/${path}`, ...rest);
      const read = (path) => here.there.read(`${cwd}/${path}`);
      await t.step(name, () => check({ fs, subprocess, cwd, write, read, run: runIn(cwd) }));
    }
    await t.step("a background child that holds the pipes neither delays the result nor is killed by it", async () => {
      const { stdout } = await runIn(fs.cwd)({ argv: ["sh", "-c", "sleep 600 & echo $!"] });
      const argv = ["sh", "-c", "echo $$ >terminal; exec sleep 600"];
      (await subprocess.spawnTerminal({ argv, cwd: fs.cwd, columns: 80, rows: 24 })).output.pipeTo(
        new WritableStream(),
      );
      leftovers = [stdout, await until(() => existsSync(`${fs.cwd}/terminal`) && here.there.read("terminal"))];
      assert.deepEqual(leftovers.map(isRunning), [true, true]);
    });
    await here.ctx.dispose();
    await t.step("unloading ends what was left", () => until(() => !leftovers.some(isRunning)));
  });
}
