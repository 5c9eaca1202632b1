import assert from "node:assert/strict";
import { stripVTControlCharacters as bare } from "node:util";
import * as fc from "fast-check";
import { lex } from "../../lib/markdown/mod.ts";
import { loadGrammars } from "../../plugins/frontends/tui/_code.ts";
import { Editor } from "../../plugins/frontends/tui/_editor.ts";
import { KeyDecoder } from "../../plugins/frontends/tui/_keys.ts";
import { loadLayout, widthOf } from "../../plugins/frontends/tui/_layout.ts";
import { blocks } from "../../plugins/frontends/tui/_markdown.ts";
import { CURSOR } from "../../plugins/frontends/tui/_screen.ts";
import { MarkdownStream } from "../../plugins/frontends/tui/_stream.ts";

await Promise.all([loadLayout(), loadGrammars()]);
const markdown = (text, width) => blocks(lex(text), width);
const SEEDED = { seed: 8, numRuns: 300 };
const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

function* pieces(text, sizes) {
  for (let at = 0, n = 0; at < text.length;) yield text.slice(at, at += sizes[n++ % sizes.length]);
}

function streamed(text, sizes, width = 40) {
  const stream = new MarkdownStream();
  let longest = 0;
  const lines = [...pieces(text, sizes)].flatMap((piece) => {
    stream.add(piece);
    const final = stream.take(width);
    longest = Math.max(longest, stream.peek(width).join("").length);
    return final;
  });
  return { lines: [...lines, ...stream.peek(width)], longest };
}

const BLOCKS = [
  "# Heading",
  "Plain **bold words that run on past the end of a line** and `code`.\nA second line.",
  "- one\n- two\n  - inner\n  - more\n- two",
  "1. first\n\n   more of it\n2. second\n   ```\n   a\n\n   b\n   ```\n3. third",
  "```ts\nconst a = 1;\n\n\n# no heading\n- no list\n  indented\nlast\n```",
  "~~~\n\n```\n\n~~~",
  "> quoted\n> > deeper",
  "| a | b |\n|-|-:|\n| 木 | 1 |\n| longer | 22 |",
  "---",
  "[a link](https://example.com) and ~5 or ~6",
  '```python\ndef f():\n    """for\n    if\n    while\n    else\n    """\n    return 1\n```',
  "So:\n$$\na*b*c\n- d\n=\ne\n$$",
  "Cited.[^1]\n[^1]: a note\n[^two]: another",
];

Deno.test("Markdown looks the same however it is cut into chunks", async () => {
  const texts = fc.tuple(fc.array(fc.constantFrom(...BLOCKS), { maxLength: 6 }), fc.constantFrom("\n", "\r\n"));
  await fc.assert(
    fc.property(texts, sizes, ([parts, end], sizes) => {
      const text = parts.join("\n\nThen:\n\n").replaceAll("\n", end);
      assert.deepEqual(streamed(text, sizes).lines, markdown(text, 40));
    }),
    SEEDED,
  );
});

Deno.test("no word is lost, and no line is too wide or holds a control character, in any Markdown", async () => {
  const marks = fc.constantFrom(
    ..."\n,\n\n, ,    ,\t,- ,1. ,> ,# ,*,`,\n```\n,|,\n|-|-|\n,木,🎉,\x1b,&#27;".split(","),
  );
  await fc.assert(
    fc.property(fc.array(fc.oneof(marks, fc.constant("w")), { size: "medium" }), sizes, (parts, sizes) => {
      const text = parts.join("");
      const lines = streamed(text, sizes, 20).lines.map((line) => line.replace(/\p{Cc}\[\d+m/gu, ""));
      for (const line of lines) assert.ok(widthOf(line) <= 20 && !/\p{Cc}/u.test(line), JSON.stringify(line));
      const words = (lines) => lines.join("").split("w").length;
      assert.ok(words(lines) >= words(markdown(text, 20)));
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

Deno.test("the part of an answer that is parsed again stays small, whatever its shape", () => {
  const shapes = [["", "w "], ["", "w"], ["```\n", "w\n"], ["```\n", "w "], ["", "- w\n"], ["", "> w\n"], [
    "|a|\n|-|\n",
    "|w|\n",
  ]];
  for (const [head, unit] of shapes) {
    const { lines, longest } = streamed(head + unit.repeat(10_000), [997]);
    assert.equal(lines.join("").split("w").length - 1, 10_000);
    assert.ok(longest < 15_000, `${head}${unit}: ${longest}`);
  }
});

Deno.test("lists, tables and links are laid out", () => {
  assert.deepEqual(markdown([2, 7, 9].map((n) => BLOCKS[n]).join("\n\n"), 60).map(bare), [
    ...["• one", "• two", "  • inner", "  • more", "• two", ""],
    ...["a        b", "──────  ──", "木       1", "longer  22", ""],
    "a link (https://example.com) and ~5 or ~6",
  ]);
});

Deno.test("maths, prices, footnotes, a list from 0 and emphasis in Chinese lose nothing", () => {
  const intact = [
    ...["$2*3*4$", "\\(x_1\\) and \\(y_1\\)", "$$a*b*c$$", "\\[a \\\\ b\\]", "$$\na*b*c\n- d\n=\n$$"],
    ...["$5 or $6", "$HOME/$USER", "[^a-z] matches", "0. zero\n1. one"],
  ];
  const changed = {
    "$5 is **cheap**, and $6": "$5 is cheap, and $6",
    "*a $x*y$ b*": "a $x*y$ b",
    "中文，**加粗：**后面": "中文，加粗：后面",
    "他说**“好”**了": "他说“好”了",
    "Cited.[^1]\n\n[^1]: note": "Cited.[1]\n\n[1] note",
    "[file](src/a.ts)": "file (src/a.ts)",
  };
  for (const [text, shown] of [...intact.map((text) => [text, text]), ...Object.entries(changed)]) {
    assert.equal(bare(markdown(text, 60).join("\n")), shown);
  }
});

const KEYS = {
  "a": "text",
  "木": "text",
  "\r": "enter",
  "\x03": "ctrl+c",
  "\x1b[A": "up",
  "\x1bOH": "home",
  "\x1b[3~": "delete",
  "\x1b[1;5D": "ctrl+left",
  "\x1b\x1b[C": "alt+right",
  "\x1b\r": "alt+enter",
  "\x1b[Z": "shift+tab",
  "\x1b[13;2u": "shift+enter",
  "\x1b[27;2;13~": "shift+enter",
  "\x1b[99;69u": "ctrl+c",
  "\x1b[27u": "escape",
  "\x1b[99999999u": "unknown",
  "\x1b[200~a\r\x1b[A\x03\x1b[201~": "paste",
};

Deno.test("keys are the same however the input is cut, and no input makes text of a control character", async () => {
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...Object.keys(KEYS))), sizes, (typed, sizes) => {
      const decoder = new KeyDecoder();
      const keys = [...pieces(typed.join(""), sizes)].flatMap((piece) => decoder.decode(piece));
      assert.deepEqual(keys.map(({ name }) => name), typed.map((key) => KEYS[key]));
      for (const { name, text } of keys) if (name === "paste") assert.equal(text, "a\n\x1b[A\x03");
    }),
    SEEDED,
  );
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."\x1b[O;:19u~A\0\x7f🎉") }), (noise) => {
      for (const { text } of new KeyDecoder().decode(noise)) assert.doesNotMatch(text, /\p{Cc}/u);
    }),
    SEEDED,
  );
});

Deno.test("the editor keeps characters whole, rows within its width and one cursor in view", async () => {
  const texts = ["a", "word ", "木", "🎉", "\t", "\n"].map((text) => ({ name: "text", text }));
  const names = "left right up down home end backspace delete ctrl+w ctrl+u ctrl+k ctrl+y alt+b alt+f alt+d".split(" ");
  const keys = fc.oneof(fc.constantFrom(...texts), fc.constantFrom(...names.map((name) => ({ name, text: "" }))));
  await fc.assert(
    fc.property(fc.array(keys, { size: "medium" }), (keys) => {
      const editor = new Editor();
      for (const key of keys) {
        editor.press(key);
        const rows = editor.view(9, 3);
        assert.ok(editor.before.isWellFormed() && editor.after.isWellFormed());
        assert.equal(rows.join("").split(CURSOR).length, 2);
        assert.ok(rows.length <= 3 && rows.every((row) => widthOf(row) <= 9), JSON.stringify(rows));
      }
    }),
    SEEDED,
  );
});

Deno.test("a paste without brackets sends nothing however its lines arrive, and a line alone is sent", () => {
  const keysOf = (...chunks) => {
    const decoder = new KeyDecoder();
    const keys = [...chunks.flatMap((chunk) => decoder.decode(chunk)), ...decoder.decide()];
    return keys.map(({ name, text }) => text || `<${name}>`).join("");
  };
  assert.equal(keysOf("one\r", "\r", "two\r"), "one\n\ntwo\n");
  assert.equal(keysOf("one\r\n", "二\r\n"), "one\n二\n");
  assert.equal(keysOf("one", "\r", "two", "\r"), "one\ntwo\n");
  assert.equal(keysOf("one\r"), "one<enter>");
  assert.equal(keysOf("one\r", "\x03"), "one<enter><ctrl+c>");
  assert.equal(keysOf("/new\r", "one\r"), "/new<enter>one<enter>");
  assert.equal(keysOf("/new", "\r", "one"), "/new<enter>one");
  assert.equal(keysOf("a", "b", "\r", "c"), "ab<enter>c");
});
