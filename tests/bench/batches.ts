/** Programs and the tools that they call, on large inputs. */
import assert from "node:assert/strict";
import { listen, shell } from "../support/hosts.ts";
import { serveSsh } from "../support/sshd.ts";
import { environment, TENON } from "../support/tenon.ts";
import { tenon } from "./harnesses.ts";
import { each, figure, medians, proseFiles, timed } from "./measure.ts";
import { converse } from "./peers.ts";
import { serveFast } from "./server.ts";
import { confined } from "./starts.ts";

/** Runs `body` under `tenon code`. `ms` is its own time, without the process's start. */
async function program(ws, body, expected, { flags = [], cwd, model } = {}) {
  const file = ws.write(
    "job.ts",
    `const start = Date.now(); const value = await (async () => { ${body} })();
    return { value, ms: Date.now() - start };`,
  );
  const { stdout, mib } = await timed(ws, { argv: [TENON, "code", ...flags, file], env: environment(ws, model), cwd });
  const { value, ms } = JSON.parse(stdout);
  assert.equal(value, expected);
  return { ms, mib };
}

function withNotes(ws, count) {
  for (const [path, text] of Object.entries(proseFiles(count))) ws.write(path, text);
}

const readAll = (calls) =>
  `let n = 0; for (let i = 0; i < ${calls}; i++) n += (await tools.read({ file_path: "notes/" + i % 300 + ".md" })).offset; return n;`;

const TREE = Deno.env.get("TENON_BENCH_TREE");

/** The floor of a search: listing every folder with Deno's own calls, and perhaps reading every file. */
function walk(folder, reads) {
  for (const { name, isDirectory, isFile } of Deno.readDirSync(folder)) {
    if (isDirectory) walk(`${folder}/${name}`, reads);
    else if (isFile && reads) Deno.readFileSync(`${folder}/${name}`);
  }
}

/** Beside ripgrep, whose count of lines is the expected answer. */
const search = (body, ...args) => async (ws, runs) => {
  if (!TREE) return "set TENON_BENCH_TREE to a large source tree, and install ripgrep";
  const ripgrep = () =>
    timed(ws, { argv: ["rg", "--hidden", "-g!.git", ...args, "."], env: { PATH: Deno.env.get("PATH") }, cwd: TREE });
  const linesOf = ({ stdout }) => stdout.split("\n").length - 1;
  // `glob` lists links to files too.
  const links = () => timed(ws, { argv: ["/usr/bin/find", ".", "-type", "l", "-xtype", "f"], cwd: TREE });
  const lines = linesOf(await ripgrep()) + (args.includes("--files") ? linesOf(await links()) : 0);
  const bare = () => each(1, () => walk(TREE, !args.includes("--files")));
  const [own, theirs, floor] = await medians(runs, () => program(ws, body, lines, { cwd: TREE }), ripgrep, bare);
  const ratio = figure(own.ms / theirs.ms);
  return `${figure(lines)} results in ${figure(own.ms)} ms, ${ratio} times ripgrep's ${theirs}; a bare walk ${floor}`;
};
const grep = (pattern) => search(`return (await tools.grep(${JSON.stringify({ pattern })})).matches.length`, pattern);

export const BATCHES = {
  async "Inner calls, one by one"(ws, runs) {
    withNotes(ws, 300);
    const [few, many] = await medians(runs, ...[3000, 30_000].map((calls) => () => program(ws, readAll(calls), calls)));
    return `3,000 reads ${few}; 30,000 reads ${many}`;
  },

  async "Pure computation: `fib(30)` in a program"(ws, runs) {
    const body = "const fib = (n) => n < 2 ? n : fib(n - 1) + fib(n - 2); return fib(30);";
    const [own, v8] = await medians(runs, () => program(ws, body, 832_040), () => each(1, new Function(body)));
    return `${figure(own.ms)} ms, ${figure(own.ms / v8.ms)} times V8's ${figure(v8.ms)} ms`;
  },

  async "10,000 rows through `tools.llm`, with a schema"(ws, runs) {
    await using model = serveFast(() => ({ text: '{"n":1}' }));
    const body = `const schema = { type: "object", properties: { n: { type: "integer" } } };
      const all = await Promise.all(Array.from({ length: 10_000 }, (_, n) => tools.llm({ prompt: "row " + n, schema })));
      return all.reduce((sum, { value }) => sum + value.n, 0);`;
    return (await medians(Math.min(runs, 3), () => program(ws, body, 10_000, { model })))[0];
  },

  async "A call that a confined plugin guards"(ws, runs) {
    withNotes(ws, 300);
    const [bare, guarded] = await medians(
      runs,
      ...[0, 1].map((count) => () => program(ws, readAll(5000), 5000, { flags: confined(ws, count) })),
    );
    return `${figure((guarded.ms - bare.ms) / 5000)} ms more`;
  },

  async "300 reads from a program over loopback SSH"(ws, runs) {
    withNotes(ws, 300);
    await using sshd = await serveSsh();
    ws.write(`${ws.home}/profiles/box/profile.yml`, "bundles: [base, headless, ssh]");
    ws.write(
      `${ws.home}/profiles/box/tenon.patch.yml`,
      JSON.stringify([{ id: "ssh", config: { ...sshd.config, cwd: ws.cwd } }]),
    );
    return (await medians(runs, () => program(ws, readAll(300), 300, { flags: ["--profile=box"] })))[0];
  },

  "`glob` of every file in a large tree": search(
    'return (await tools.glob({ pattern: "**/*" })).paths.length',
    "--files",
  ),
  "`grep` for a word in that tree": grep("deadlock"),
  "`grep` for a regex in that tree": grep("[A-Z][a-z]+Error\\(.*timeout"),

  async "An edit in a 20 MB file"(ws, runs) {
    const edit = 'await tools.edit({ file_path: "big.txt", old_string: "needle", new_string: "thread" }); return 1;';
    return (await medians(runs, () => {
      ws.write("big.txt", `${"a line of hay\n".repeat(1_500_000)}needle\n`);
      return program(ws, edit, 1);
    }))[0];
  },

  async "100 MB of command output, sandboxed"(ws, runs) {
    const calls = [tenon.bash("yes 'a line of output' | head -c 100000000; echo $((6*7))ok")];
    return (await medians(Math.min(runs, 3), () => converse(tenon, ws, { calls, expect: ["42ok"] })))[0];
  },

  async "Sandbox: downloads through the proxy"(ws, runs) {
    const megabyte = new Uint8Array(1e6);
    await using site = listen(({ url }) => {
      const count = Number(new URL(url).pathname.slice(1));
      return new Response(ReadableStream.from(Array(count).fill(megabyte)));
    }, "127.0.0.2");
    const get = (command, expected, flag) => () =>
      program(ws, `return (await tools.bash({ command: "${command} | wc -c" })).stdout.trim()`, expected, {
        flags: [flag],
      });
    const both = async (
      command,
      expected,
    ) => (await medians(runs, ...[`--network=${site.host}`, "--network"].map((flag) => get(command, expected, flag))));
    const [large, largeDirect] = await both(`curl -sp ${site.host}/100`, "100000000");
    const [huge] = await medians(1, get(`curl -sp ${site.host}/1000`, "1000000000", `--network=${site.host}`));
    const [many, manyDirect] = await both(`curl -s '${site.host}/0?[1-500]'`, "0");
    return `100 MB ${large}, directly ${figure(largeDirect.ms)} ms; 1,000 MB ${huge}; ` +
      `500 requests ${figure(many.ms)} ms, directly ${figure(manyDirect.ms)} ms`;
  },

  async "Sandbox: a rename in a repository"(ws, runs) {
    const script = "import os\nopen('a', 'w')\nfor _ in range(5000): os.rename('a', 'b'); os.rename('b', 'a')";
    ws.write("renames.py", script);
    const run = () => program(ws, 'return (await tools.bash({ command: "python3 renames.py" })).exitCode', 0);
    const [outside] = await medians(runs, run);
    shell(ws.cwd, "git init -q");
    const [inside] = await medians(runs, run);
    return `${figure((inside.ms - outside.ms) / 10_000)} ms more`;
  },

  async "Sandbox: the first command, with five cache layers"(ws, runs) {
    const run = () => program(ws, 'return (await tools.bash({ command: "true" })).exitCode', 0);
    const [bare] = await medians(runs, run);
    for (const cache of [".npm", ".cargo", "go/pkg", ".cache/go-build", ".cache/pip"]) {
      ws.write(`${ws.user}/${cache}/a`, "");
    }
    const [layered] = await medians(runs, run);
    return `${figure(layered.ms)} ms, and ${figure(bare.ms)} with none`;
  },

  async "Rules: a command under 1,000 of them"(ws, runs) {
    const deny = Array.from({ length: 1000 }, (_, n) => n % 2 ? `Bash(tool${n} *)` : `Read(./private/${n}/**)`);
    const patch = ws.write("rules.yml", JSON.stringify([{ id: "approval", config: { deny } }]));
    const body = 'for (let n = 0; n < 50; n++) await tools.bash({ command: "true" }); return 1';
    const [bare, ruled] = await medians(
      runs,
      ...[[], ["--patch", patch]].map((flags) => () => program(ws, body, 1, { flags })),
    );
    return `${figure((ruled.ms - bare.ms) / 50)} ms more`;
  },

  async "What code mode saves: requests and KB sent"(ws) {
    withNotes(ws, 300);
    const reads = Array.from({ length: 300 }, (_, n) => tenon.read(`notes/${n}.md`));
    const counting = tenon.program(`const { paths } = await tools.glob({ pattern: "**/*.md" });
      const files = await Promise.all(paths.map((file_path) => tools.read({ file_path })));
      return files.reduce((sum, { text }) => sum + text.split(/\\s+/).filter(Boolean).length, 0);`);
    const oneAtATime = reads.slice(0, 10).map(({ args }) =>
      tenon.program(`return (await tools.read(${JSON.stringify(args)})).text`)
    );
    const cost = async (mode, calls) => {
      const { model } = await converse(tenon, ws, { calls, flags: [`--tools=${mode}`] });
      return `${figure(model.times.length)} and ${figure(model.bytes / 1000)}`;
    };
    return `300 files: ${await cost("both", [counting])} as a program, ${await cost("native", [
      reads,
    ])} as calls in one reply, ` +
      `${await cost("native", reads)} as one call a reply. Ten reads that each depend on the last: ` +
      `${await cost("both", oneAtATime)} as programs, ${await cost("native", reads.slice(0, 10))} as calls`;
  },
};
