/** What the conformance suite runs: the built file, calling each tool of the server whose URL is the last argument. */
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

using ws = workspace({
  "mcp.json": JSON.stringify({ mcpServers: { suite: { url: Deno.args.at(-1) } } }),
  "program.ts": `for (const name of Object.keys(tools).filter((name) => name.startsWith("mcp__"))) {
    console.log(await tools[name](name.endsWith("add_numbers") ? { a: 5, b: 3 } : {}));
  }`,
});
const { code, stdout, stderr } = await tenon(ws, ["code", "program.ts", "--mcp-config", "mcp.json"]);
console.log(stdout, stderr);
Deno.exitCode = code;
