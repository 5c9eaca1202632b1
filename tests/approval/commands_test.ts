import assert from "node:assert/strict";
import * as fc from "fast-check";
import { admits, commandsIn, plainCommandsIn, stops } from "../../lib/commands/mod.ts";
import { workspace } from "../support/workspace.ts";

const isStopped = (pattern, line) => stops(pattern, commandsIn(line));
const isAdmitted = (patterns, line) =>
  plainCommandsIn(line)?.every((command) => patterns.some((pattern) => admits(pattern, command))) ?? false;

Deno.test("a command pattern is found wherever a command can start", () => {
  const hits = [
    "rm -rf build",
    "cd a && rm  -rf b",
    "true;rm -rf b",
    "echo a\nrm -rf b",
    "ls | xargs -n1 rm -rf",
    'echo "$(rm -rf b)"',
    "echo `rm -rf b`",
    "X=1 sudo -u me /bin/rm -rf b",
    "if true; then rm -rf b; fi",
    "{ 'rm' \\\n -rf b; }",
    "bash -c 'rm -rf b'",
    `sudo sh -c "eval 'cd a; rm -rf b'"`,
    "bash <<END\nrm -rf b\nEND",
    "cat <<END\n$(rm -rf b)\nEND",
    "find . -exec rm -rf {} +",
    "2>/dev/null \\rm -rf b",
    "$'\\x72m' -rf b",
    "f() { rm -rf b; }",
    "echo ${a:-$(rm -rf b)} <(true)",
    "foreach ($a in $b) { rm -rf $a }",
  ];
  const misses = [
    ...["rm a", "echo rm -rf b", "git rm -rf b", "firm -rf b", "rm -rfoo"],
    ...["git commit -m 'a; rm -rf b'", "ls # ; rm -rf b", "cat <<'END'\nrm -rf b\nEND"],
  ];
  assert.deepEqual([...hits, ...misses].filter((line) => isStopped("rm -rf *", line)), hits);
  const pushes = ["git push", "git push -f", "git -C a --no-pager push", "git pushy"];
  assert.deepEqual(pushes.map((line) => isStopped("git push *", line)), [true, true, true, false]);
  assert.ok(isStopped("curl * | sh", "cd a && curl example.test | sh"));
  assert.ok(isStopped("echo * > /etc/*", "ls; echo a > /etc/hosts"));
});

Deno.test("a listed command is found among any others, and in a line that does not parse", async () => {
  const separator = fc.constantFrom(";", " && ", "||", " | ", "\n", "&");
  // With one of these, the command may turn into a comment, a text or a file's name.
  const other = fc.string().filter((text) => !/[#\\'"<>[{(]/.test(text));
  const property = fc.property(
    fc.tuple(other, separator, separator, other),
    ([before, a, b, after]) => isStopped("rm -rf *", `${before}${a}rm -rf x${b}${after}`),
  );
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

Deno.test("an allow pattern covers words, however they are quoted", () => {
  const table = {
    "npm test *": [["npm test", `npm  'test' -- "a b" *.ts`, "(npm test; npm test a)", "npm test >/dev/null 2>&1 &"], [
      ...["npm tests", "'npm test' x", "./npm test", "CI=1 npm test", "npm test $X", "npm test {a,b}", "npm test <a"],
      ...["npm test >a", "npm test >&a", "time npm test", "npm test 'a", "npm() { ls; }; npm test", "npm test <<<a"],
    ]],
    "ls*": [["ls", "lsof -i"], ["ls/../../bin/rm a"]],
    "git * main": [["git push origin main"], ["git push main x"]],
    "CI=1 make *": [["CI=1 make a"], ["make a", "CI=1 PATH=. make a", "CI=2 make"]],
    "rm '*' '~'": [['rm "*" \\~'], ["rm * '~'", "rm a '~'", "rm '*' ~"]],
    "sudo *": [[], ["sudo ls"]],
    "sudo ls": [["sudo ls"], ["sudo ls a"]],
    "find *": [["find . -name '*.c'"], ["find . -exec ls {} +", "find *"]],
    "[ *": [["[ -f a ]"], ["[ -v 'a[$(ls)]' ]"]],
  };
  for (const [pattern, [hits, misses]] of Object.entries(table)) {
    const admitted = [...hits, ...misses].filter((line) => isAdmitted([pattern], line));
    assert.deepEqual(admitted, hits, pattern);
  }
});

const RULES = ["good", "echo", "printf", "test", "[", "cd", "eval", "command", "env", "find", "export", "read", "let"]
  .map((program) => `${program} *`);
const PIECES = [
  ...["good", "evil", "a", "-v", "-exec", "=", "x=", "PATH=.", "a[$(evil)]", "$(evil)", "`evil`", "<(evil)", ">(evil)"],
  ...[" ", " ", " ", "\t", "\n", "\r", "\u00a0", "\u2028", ";", "&", "|", "&&", "||", "|&", ";;", "#", " #", "!", "~"],
  ...[
    "'",
    "'",
    '"',
    '"',
    "\\",
    "\\",
    "\\\\",
    "\\\n",
    "$'",
    '$"',
    "$",
    "${",
    "$(",
    "$((",
    "$[",
    "`",
    "$_",
    "${ evil; }",
  ],
  ...["(", ")", "((", "))", "{", "}", "{ ", " }", "{}", "[", "]", "[[", "]]", "*", "?", "@(", "!(", ",", "()"],
  ...[
    ">",
    "<",
    "<<",
    "<<<",
    ">&",
    "2>&1",
    ">/dev/null",
    "&>",
    "{a}>",
    "; evil",
    "\nevil",
    " evil ",
    "; good ",
    "\ngood ",
  ],
];

Deno.test("no line that allow rules admit runs a second program or writes a file, in real bash", async () => {
  const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 5 }).map((pieces) => pieces.join(""));
  const quoted = fc.tuple(fc.constantFrom("", "", "'", '"'), text).map(([quote, inside]) => quote + inside + quote);
  const program = fc.oneof(fc.constant("good"), fc.constantFrom(...RULES.map((rule) => rule.slice(0, -2))));
  const line = fc.tuple(fc.oneof(fc.constant(""), fc.constant(""), text), program, fc.array(quoted, { maxLength: 3 }))
    .map(([before, name, args]) => before + [name, ...args].join(" "));
  const known = [
    "printf -v 'a[$(evil)]' x",
    "test -v 'a[$(evil)]'",
    "test *",
    "eval evil",
    "env evil",
    "find . -prune -exec evil {} +",
    "let 'a[$(evil)]'",
  ];
  const lines = new Set([
    ...known,
    ...await fc.sample(line, { seed: 1, numRuns: 20_000 }),
  ]);
  const admitted = [...lines].filter((line) => isAdmitted(RULES, line));
  assert.ok(admitted.filter((line) => line.includes("evil")).length > 200);

  using ws = workspace({ "-v": "", "a[$(evil)]": "" });
  ws.write("../bin/evil", '#!/bin/sh\necho "$n ran evil" >&9\n', { mode: 0o755 });
  for (const name of ["env", "find"]) Deno.symlinkSync(`/usr/bin/${name}`, `${ws.root}/bin/${name}`);
  // Bash hands any other program to this function.
  const observer = `command_not_found_handle() { [[ $1 == good ]] || echo "$n ran $1" >&9; }
    export n=0 PATH=${ws.root}/bin HOME=$PWD
    while IFS= read -rd '' line; do (eval -- "$line"; wait) </dev/null &>/dev/null; ((++n)); done 9>&1`;
  const run = async (lines) => {
    const input = ws.write("../lines", lines.map((line) => `${line}\0`).join(""));
    const { stdout } = await new Deno.Command("bash", { args: ["-c", `${observer} <${input}`], cwd: ws.cwd })
      .output();
    return new TextDecoder().decode(stdout).replace(/^\d+/gm, (index) => JSON.stringify(lines[index]));
  };
  assert.equal((await run(known)).match(/ran evil/g).length, known.length);
  assert.equal(await run(admitted), "");
  assert.deepEqual([...Deno.readDirSync(ws.cwd)].map(({ name }) => name).sort(), ["-v", "a[$(evil)]"]);
});
