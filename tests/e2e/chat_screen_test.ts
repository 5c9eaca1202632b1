import assert from "node:assert/strict";
import { call, serveModel } from "../support/model.ts";
import { TENON, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { chat, ESC, held, launch, paste, PROMPT } from "../tui/chat.ts";

const plugin = (ws, body) => {
  ws.write(`${ws.home}/mine.ts`, `export const inject = ["commands"];\nexport function apply(ctx) { ${body} }`);
  ws.write(`${ws.home}/tenon.patch.yml`, "- insert: [{ id: mine, name: ./mine.ts, permissions: inherit }]");
};

Deno.test("escape codes are inert in answers, reasoning, arguments, output, approvals and pastes", async () => {
  const codes = `${ESC}]0;owned\x07${ESC}[2J${ESC}[35m\x9b2J\r\u202e`;
  await using t = await chat([
    {
      reasoning: codes,
      text: `${codes} &#27;[35m [a](${codes}) \`${codes}\``,
      ...call("bash", { command: `cat f #${codes}` }),
    },
    call("write", { file_path: codes, content: codes }),
    "Over",
  ], {
    files: { f: codes },
    patch: "- { id: approval, config: { ask: [bash] } }\n- { id: terminal, config: { notify: 'off' } }",
  });
  t.type(`${paste(codes)}\r`);
  await t.waitFor("enter confirms");
  t.type("y\r");
  await t.settled("Over");
  t.type("\x0f");
  await t.waitFor("Reasoning\n  ␛]0;owned␇");
  for (const code of [`${ESC}]`, "\x07", `${ESC}[2J`, `${ESC}[35m`, "\x9b", "\u202e"]) {
    assert.ok(!t.raw().includes(code));
  }
});

Deno.test("CJK wraps by its width, the cursor follows it, and NO_COLOR leaves no colour", async () => {
  const words = "榫卯结构是中国古建筑的主要连接方式".repeat(3);
  await using t = await chat([`${words}\n\n\`x\` 🎉`], { columns: 41, env: { NO_COLOR: "1" } });
  t.type(`木工a${ESC}[D${ESC}[D的`);
  await t.waitFor("› 木的工a");
  await t.shows(() => t.terminal.buffer.active.cursorX === 6);
  t.type("\r");
  assert.ok((await t.settled("`x` 🎉")).includes(words.match(/.{1,19}/g).map((line) => `  ${line}`).join("\n")));
  assert.doesNotMatch(t.raw(), /\[(3|4|9|10)[0-8][;m]/);
});

Deno.test("resizing in the middle of an answer leaves one composer and loses no line", async () => {
  const reply = held(`First part.\n\n${"word ".repeat(30)}\n`, { text: "\nLast part." });
  await using t = await chat([reply]);
  t.type("go\r");
  await t.waitFor("word word");
  t.type("draft");
  for (const columns of [80, 40, 100, 30]) {
    await t.resize(columns, 24);
    await t.waitFor(new RegExp(`\n─ d.{${columns - 4}}\n› draft$`));
  }
  reply.release();
  await t.waitFor(/Last part.\n\n─/);
  const times = (part) => t.text().match(part).length;
  assert.deepEqual([/› go/g, /First part/g, /word/g, /^─/gm].map(times), [1, 1, 30, 1], t.text());
});

Deno.test("warnings and a plugin's logging go above the composer", async () => {
  using ws = workspace();
  await using model = serveModel([]);
  plugin(
    ws,
    'ctx.commands.register({ name: "noise", description: "", execute() { setTimeout(() => { ctx.warn("take care"); console.log("logged", 1); }, 50); } });',
  );
  await using t = await launch(ws, { model });
  await t.waitFor(PROMPT);
  t.type("/noise\rdraft");
  await t.waitFor(/› \/noise\n\n! take care\n\n! logged 1\n\n─.*\n› draft$/);
});

const EXITS = {
  "Ctrl-C twice": ["\x03\x03", 0],
  "Ctrl-D": ["\x04", 0],
  "SIGTERM": ["/die SIGTERM\r", 143],
  "SIGINT": ["/die SIGINT\r", 130],
  "SIGHUP": ["/die SIGHUP\r", 129],
  "SIGQUIT": ["/die SIGQUIT\r", 131],
  "an uncaught error": ["/die throw\r", 1],
  "Deno.exit in a plugin": ["/die exit\r", 7],
};

function assertRestored(t) {
  assert.equal(t.terminal.modes.bracketedPasteMode, false);
  for (const [undo, change] of [["[?25h", "[?25l"], ["[<u", "[>1u"], ["[?7h", "[?7l"]]) {
    assert.ok(t.raw().lastIndexOf(ESC + undo) > t.raw().lastIndexOf(ESC + change), undo);
  }
  assert.ok(!t.text().includes(PROMPT));
}

for (const [way, [keys, code]] of Object.entries(EXITS)) {
  Deno.test(`the terminal is restored after ${way}`, async () => {
    using ws = workspace();
    await using model = serveModel([]);
    plugin(
      ws,
      `ctx.commands.register({ name: "die", description: "", execute({ input }) {
      if (input === "throw") setTimeout(() => { throw new Error("boom"); });
      else input === "exit" ? Deno.exit(7) : Deno.kill(Deno.pid, input);
    } });`,
    );
    const script = 'before=$(stty -g); "$0"; echo "code $?"; [ "$before" = "$(stty -g)" ] && echo same modes';
    await using t = await launch(ws, { model, argv: ["sh", "-c", script, TENON] });
    await t.waitFor(PROMPT);
    t.type(keys);
    await t.done;
    assert.ok(t.text().endsWith(`code ${code}\nsame modes`), t.text());
    if (code === 1) assert.match(t.text(), /boom/);
    assertRestored(t);
  });
}

Deno.test("Ctrl-Z gives the terminal back to the shell, and fg takes it again", async () => {
  using ws = workspace();
  await using model = serveModel(["Back"]);
  const script = 'set -m; before=$(stty -g); "$0"; [ "$before" = "$(stty -g)" ] && echo same modes; read line; fg';
  await using t = await launch(ws, { model, argv: ["sh", "-c", script, TENON] });
  await t.waitFor(PROMPT);
  t.type("draft\x1a");
  await t.waitFor("same modes");
  assertRestored(t);
  t.type("\r");
  await t.waitFor("› draft");
  t.type("\r");
  await t.settled("Back");
});

Deno.test("the chat takes the terminal again after a stop from outside", async () => {
  using ws = workspace();
  await using model = serveModel(["Back"]);
  const script = `set -m; sh -c 'echo $$ >pid; exec "$0"' "$0"; stty sane; echo stopped; read line; fg`;
  await using t = await launch(ws, { model, argv: ["sh", "-c", script, TENON] });
  await t.waitFor(PROMPT);
  Deno.kill(Number(ws.read("pid")), "SIGSTOP");
  await t.waitFor("stopped");
  t.type("\r");
  await t.waitFor(/stopped[^]*›/);
  t.type("hi\r");
  await t.settled("Back");
});

Deno.test("the chat runs under --allow flags, and with optional rows gone", async () => {
  const rows = ["token-meter", "jobs", "plan"].map((id) => `- { id: ${id}, disabled: true }\n`);
  for (const options of [{ args: ["--allow-read=."] }, { patch: rows.join("") }]) {
    await using t = await chat(["Hello"], options);
    t.type("hi\r");
    assert.doesNotMatch(await t.settled("Hello"), /there is no row/);
    t.type("\x04");
    assert.equal((await t.done).exitCode, 0);
    assertRestored(t);
  }
});

Deno.test("without a terminal the chat says what to run instead", async () => {
  using ws = workspace();
  const { code, stderr } = await tenon(ws, ["--profile", "terminal"]);
  assert.equal(code, 2);
  assert.match(stderr, /needs a terminal.*tenon "task"/);
});

Deno.test("long lines of help, of one's own command and at the end of a failure are wrapped, not cut", async () => {
  const long = "echo first; echo $(seq 30) end-of-$((1 + 1))";
  await using t = await chat([call("bash", { command: `${long} >&2; kill $$`, description: "Fail" }), "Done"], {
    columns: 50,
  });
  t.type("/help\r");
  await t.waitFor(/\n {4}\/rewind {6}Go back.*\n {17}message/);
  t.type(`!${long}\r`);
  await t.settled("end-of-2");
  t.type("go\r");
  assert.match(await t.settled("Done"), /✗ bash[^]*end-of-2/);
});

Deno.test("a command that becomes a message is shown once, and a plan comes after the message", async () => {
  const files = { ".claude/commands/review.md": "Review $ARGUMENTS" };
  await using t = await chat(["Reviewed", call("exit_plan_mode", { plan: "The steps" })], { files });
  t.type("/review a\r");
  assert.equal((await t.settled("Reviewed")).split("› /review a").length - 1, 1);
  t.type("\x1b[Zplan it\r");
  assert.match(await t.waitFor("Carry out"), /› plan it[^]*The steps/);
});
