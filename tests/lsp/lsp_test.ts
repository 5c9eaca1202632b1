import assert from "node:assert/strict";
import { session } from "../shell/support.ts";
import { pyright } from "./support.ts";

const files = {
  "shapes.py": '\ufeffdef area(side: int) -> int:\r\n    """Of a square."""\r\n    return side * side\r\n',
  "main.py": 'from shapes import area\n\nprint("😀", area(2))\n',
  "a b/é#1.py": "import shapes\nshapes.area(3)\n",
};

async function open(servers, options = {}, config = {}) {
  const ctx = await session({ files, ...options, patch: [{ id: "lsp", config: { servers, ...config } }] });
  const args = (operation, file_path, line?, character?) => ({ operation, file_path, line, character });
  return Object.assign(ctx, {
    lsp: (...query) => ctx.tools.call("lsp", args(...query), { agent: ctx.agent }),
    shown: async (...query) =>
      (await ctx.tools.execute("lsp", args(...query), { agent: ctx.agent, direct: true })).content[0].text,
  });
}

/** The stand-in server beside this file, for what pyright does not do. */
const standIn = (...args) => ({
  command: "python3",
  args: [`${import.meta.dirname}/stand_in.py`, ...args],
  extensionToLanguage: { py: "python" },
});

Deno.test("pyright, inside the sandbox, finds references, definitions, types and errors", async () => {
  const filler = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`A/${n}/m.py`, ""]));
  await using ctx = await open({ pyright }, { files: { ...files, ...filler } });
  assert.equal(
    await ctx.shown("findReferences", "shapes.py", 1, 5),
    "a b/é#1.py:2:8\nmain.py:1:20\nmain.py:3:13\nshapes.py:1:5",
  );
  const [definition, hover] = await Promise.all([
    ctx.lsp("goToDefinition", "a b/é#1.py", 2, 8),
    ctx.lsp("hover", "main.py", 3, 13),
  ]);
  assert.deepEqual(definition, {
    kind: "locations",
    locations: [{ path: "shapes.py", line: 1, character: 5 }],
    resolvedWorkspaceUri: `file://${ctx.ws.cwd}`,
  });
  assert.match(hover.hover, /def area\(side: int\) -> int[^]*Of a square/);
  assert.equal(await ctx.shown("diagnostics", "main.py"), "No diagnostics.");

  await ctx.sh("sed -i 's/side: int/side: str/' shapes.py");
  assert.match(await ctx.shown("diagnostics", "main.py"), /^main.py:3:18 error: Argument of type "Literal\[2\]"/);
  await ctx.sh("echo 'from shapes import area' >new.py; rm -r 'a b'");
  assert.equal(
    await ctx.shown("findReferences", "shapes.py", 1, 5),
    "main.py:1:20\nmain.py:3:13\nnew.py:1:20\nshapes.py:1:5",
  );

  await ctx.sh("pkill -9 -f 'langserver[.]index'");
  assert.equal(await ctx.shown("goToDefinition", "main.py", 1, 20), "shapes.py:1:5");
  await assert.rejects(
    ctx.tools.call("edit", { file_path: "main.py", old_string: "2", new_string: "3" }, { agent: ctx.agent }),
    {
      code: "FS_NOT_OBSERVED",
    },
  );
});

Deno.test("links to implementations and pushed diagnostics are understood, and a server's edit is refused", async () => {
  await using ctx = await open({ server: standIn() });
  assert.equal(await ctx.shown("goToImplementation", "main.py", 1, 1), "main.py:3:5");
  assert.equal(await ctx.shown("diagnostics", "main.py"), "main.py:1:1 warning: applied: False");
  await assert.rejects(ctx.lsp("hover", "main.py", 1, 1), { code: "LSP_UNSUPPORTED" });
});

Deno.test("a query that cannot be answered says why", async () => {
  await using ctx = await open({ server: standIn() }, {
    files: { ...files, "../outside.py": "", "big.py": "#".repeat(4_000_001) },
  });
  const codes = {
    LSP_UNAVAILABLE: ["hover", "notes.txt", 1, 1],
    LSP_OUTSIDE_WORKSPACE: ["hover", "../outside.py", 1, 1],
    LSP_BAD_POSITION: ["hover", "main.py", 99, 1],
    FS_NOT_FOUND: ["hover", "absent.py", 1, 1],
    FS_TOO_LARGE: ["hover", "big.py", 1, 1],
    INVALID_ARGS: ["hover", "main.py"],
  };
  for (const [code, query] of Object.entries(codes)) await assert.rejects(ctx.lsp(...query), { code });
});

Deno.test("a server that is missing, crashes or hangs is an error that names the cause", async () => {
  const cases = [
    [{ command: "no-such-server" }, {}, /no-such-server: it is not installed/],
    [{ command: "sh", args: ["-c", "echo bad flag >&2; exit 1"] }, {}, /"server" stopped. bad flag/],
    [{ command: "sleep", args: ["600"] }, { timeoutMs: 300 }, /timed out/],
  ];
  for (const [server, config, message] of cases) {
    await using ctx = await open({ server: { ...server, extensionToLanguage: { ".py": "python" } } }, {}, config);
    await assert.rejects(ctx.lsp("hover", "main.py", 1, 1), message);
  }
});

Deno.test("the tool is listed only with a server, and an extension has one owner", async () => {
  await using ctx = await session();
  assert.equal(ctx.tools.get("lsp"), undefined);
  await assert.rejects(open({ a: pyright, b: standIn() }), /Both "a" and "b" serve \.py/);
});
