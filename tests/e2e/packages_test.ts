/** A plugin's way from its author to its users. */
import assert from "node:assert/strict";
import { evaluate, plugin, refused, serveRegistry } from "../packages/support.ts";
import { commitAll, git } from "../support/git.ts";
import { environment, finished, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const PROBE = `
  ctx.tools.register({
    name: "probe",
    description: "",
    execute: () => Deno.readTextFile("notes.txt").catch((error: Error) => error.name),
  });
  // For people.`;

Deno.test("a new bundle checks and tests offline, then goes through git and npm into fresh homes", async () => {
  using author = workspace();
  await using registry = serveRegistry();
  await plugin(author, ["new", "my-tools"]);
  await refused(author, ["new", "my-tools"], /is already there/);
  const cwd = `${author.cwd}/my-tools`;
  const deno = (...args) => {
    const env = { ...environment(author), ...registry.env, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1" };
    const options = { args, cwd, env, clearEnv: true, stdout: "piped", stderr: "piped" };
    return finished(new Deno.Command(Deno.execPath(), options).spawn());
  };
  author.write(`${cwd}/plugin.ts`, author.read(`${cwd}/plugin.ts`).replace("// For people.", PROBE));
  author.write(
    `${cwd}/unit_test.ts`,
    `import { textOf, userMessage } from "tenon";
    import { Config } from "./plugin.ts";
    Deno.test("it can be imported", () => void textOf(userMessage(Config.parse({}).greeting).content));`,
  );
  const tested = await deno("task", "test");
  assert.match(tested.stdout, /ok \| 3 passed/, tested.stdout + tested.stderr);
  author.write(`${cwd}/slip.ts`, author.read(`${cwd}/plugin.ts`).replace("config.greeting", "config.greting"));
  assert.deepEqual((await deno("task", "check")).stderr.match(/TS\d+/g), ["TS2551"]);
  assert.deepEqual(registry.requests, []);

  commitAll(cwd);
  git(cwd, "archive", "--prefix=package/", "-o", "../my-tools.tgz", "HEAD");
  registry.publish("my-tools", "0.1.0", Deno.readFileSync(`${author.cwd}/my-tools.tgz`));
  for (const source of [`file://${cwd}`, "npm:my-tools"]) {
    using ws = workspace({ "notes.txt": "private" });
    assert.match(await plugin(ws, ["add", source, "--yes"], { env: registry.env }), /Installed my-tools 0\.1\.0/);
    const asked = registry.requests.length;
    const program = 'return await tools.my_tools_greet({ name: "Ada" }) + " " + await tools.probe()';
    assert.equal(await evaluate(ws, program, { env: registry.env }), "Hello, Ada! NotCapable");
    assert.equal((await tenon(ws, ["/my-tools-greet"], { env: registry.env })).stdout, "Hello, world!\n");
    assert.equal(registry.requests.length, asked);
  }
});
