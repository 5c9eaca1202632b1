/**
 * What the conformance suite runs: the built file, calling each tool of the server whose URL is the last argument. It
 * does what a person would: signs in when it is told to, and leaves a form's defaults as they are.
 */
import { readLines } from "../../lib/text/mod.ts";
import { call, serveModel } from "../support/model.ts";
import { environment, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { browserIn, consent } from "./people.ts";

const PROGRAM = `for (const name of Object.keys(tools).filter((name) => name.startsWith("mcp__"))) {
  console.log(await tools[name](name.endsWith("add_numbers") ? { a: 5, b: 3 } : {}));
}`;
const CONFIG = ["--mcp-config", "mcp.json"];

const scenario = Deno.env.get("MCP_CONFORMANCE_SCENARIO");
const { client_id, client_secret } = JSON.parse(Deno.env.get("MCP_CONFORMANCE_CONTEXT") ?? "{}");
// The name is only sent to the suite's own server, which compares it.
const clientMetadataUrl = scenario === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : null;
const suite = { url: Deno.args.at(-1), oauth: { client_id, client_secret, clientMetadataUrl } };
using ws = workspace({ "mcp.json": JSON.stringify({ mcpServers: { suite } }), "program.ts": PROGRAM });
const env = { PATH: browserIn(ws, environment(ws).PATH) };

async function signIn() {
  const child = spawn(ws, ["mcp", "login", "suite", ...CONFIG], { env, stdin: "null" });
  await readLines(child.stderr, async (line) => {
    console.error(line);
    if (line.startsWith("http")) await (await fetch(await consent({ url: line }))).text();
  });
  return (await child.status).success;
}

async function runProgram() {
  const { code, stdout, stderr } = await tenon(ws, ["code", "program.ts", ...CONFIG], { env });
  console.log(stdout, stderr);
  return code === 0 && !stderr;
}

async function fillForms() {
  await using model = serveModel([call("run_code", { code: PROGRAM }), "done"]);
  const child = spawn(ws, ["sdk", ...CONFIG], { env, model });
  const input = child.stdin.getWriter();
  const send = (frame) => input.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`));
  await send({ id: "hello", method: "initialize", params: { capabilities: { questions: true } } });
  await readLines(child.stdout, (line) => {
    const { id, method } = JSON.parse(line);
    const contentBlocks = [{ type: "text", text: "go" }];
    if (id === "hello") send({ id: "run", method: "session/run", params: { sessionId: "s", contentBlocks } });
    if (method === "question/request") send({ id, result: { answers: [{ id: "choice", selected: ["Send"] }] } });
    if (id === "run") input.close();
  });
  return (await child.status).success;
}

async function worksAfterSignIn() {
  return await signIn() && await runProgram();
}

const worked = scenario.startsWith("elicitation")
  ? await fillForms()
  : scenario.startsWith("auth/")
  ? await worksAfterSignIn() || await worksAfterSignIn()
  : await runProgram();
Deno.exitCode = worked ? 0 : 1;
