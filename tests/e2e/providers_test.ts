import assert from "node:assert/strict";
import { call, framesOf, refusal, serveModel, sse } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const NO_RETRIES = "- { id: retry, config: { maxRetries: 0 } }";

/** A loopback port of this test's on which nothing listens any more. */
function closedPort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

Deno.test("a key goes to its own provider alone, and a loopback server needs none", async () => {
  using ws = workspace();
  await using model = serveModel(() => "Hi.");
  const env = { OPENAI_API_KEY: "sk-theirs", OPENAI_ORG_ID: "theirs", OPENAI_CUSTOM_HEADERS: "x-secret: theirs" };
  await tenon(ws, ["hi"], { model, env });
  await tenon(ws, ["--model", "openai/m", "--base-url", `${model.url}/chat/completions`, "hi"], { model });
  assert.deepEqual(model.headers.map((headers) => headers.get("authorization")), ["Bearer sk-scripted", null]);
  assert.ok(!JSON.stringify([...model.headers[0]]).includes("theirs"));
  assert.match(
    (await tenon(ws, ["hi"], { model, env: { DEEPSEEK_API_KEY: "“sk”" } })).stderr,
    /DEEPSEEK_API_KEY holds a/,
  );
});

Deno.test("a conversation held on one's own server is not resumed on the public one", async () => {
  using ws = workspace();
  await using model = serveModel(["Hi."]);
  await tenon(ws, ["--model", "openai/m", "--base-url", model.url, "private"]);
  const { code, stderr } = await tenon(ws, ["-c", "more"]);
  assert.match(
    stderr,
    /ran on http:\/\/127.0.0.1:\d+, and would now go to https:\/\/api.openai.com\. Repeat --model openai\/m/,
  );
  assert.equal(code, 1);
});

const BUILT_IN = "deepseek openai anthropic gemini openrouter azure ollama groq mistral xai moonshot zai".split(" ");

Deno.test("each built-in provider works with its two variables alone, and gets no other's key or headers", async () => {
  using ws = workspace();
  await using model = serveModel(() => "Hi.");
  const env = { ANTHROPIC_CUSTOM_HEADERS: "x-secret: theirs", ANTHROPIC_AUTH_TOKEN: "theirs" };
  for (const name of BUILT_IN) {
    env[`${name.toUpperCase()}_API_KEY`] = `sk-${name}`;
    env[`${name.toUpperCase()}_BASE_URL`] = new URL(name === "anthropic" ? `/${name}` : `/${name}/v1`, model.url).href;
  }
  const results = await Promise.all(BUILT_IN.map((name) => tenon(ws, ["--model", `${name}/m`, "hi"], { env })));
  assert.deepEqual(results, BUILT_IN.map(() => ({ code: 0, stdout: "Hi.\n", stderr: "" })));
  assert.deepEqual(
    model.paths.map((path, index) => `${path} ${model.headers[index].get("authorization")}`).sort(),
    BUILT_IN.map((name) => `/${name}/v1/${name === "anthropic" ? "messages" : "chat/completions"} Bearer sk-${name}`)
      .sort(),
  );
  assert.doesNotMatch(JSON.stringify(model.headers.map((headers) => [...headers])), /theirs/);
});

Deno.test("tenon models lists the providers that are set up, and a missing key offers them without using one", async () => {
  using ws = workspace();
  assert.match((await tenon(ws, ["models"])).stdout, /^No provider is ready\. Set one of DEEPSEEK_API_KEY, /);
  await using model = serveModel([]);
  const pricing = { prompt: "0.0000003", completion: "0.0000012" };
  model.listing = [{ id: "claude-sonnet-5" }, { id: "new", context_length: 9000, pricing }, { id: "odd" }, {
    id: "embed-1",
  }];
  const env = {
    ANTHROPIC_API_KEY: "sk-a",
    ANTHROPIC_BASE_URL: model.url,
    OLLAMA_BASE_URL: `http://127.0.0.1:${closedPort()}`,
  };
  const [anthropic, ollama, ...others] = JSON.parse((await tenon(ws, ["models", "--json"], { env })).stdout);
  assert.deepEqual(anthropic, {
    provider: "anthropic",
    models: [
      {
        id: "claude-sonnet-5",
        contextWindow: 1_000_000,
        price: { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 },
      },
      { id: "new", contextWindow: 9000, price: { input: 0.3, output: 1.2 } },
      { id: "odd" },
    ],
  });
  assert.deepEqual([ollama.models, /Connection refused/.test(ollama.problem), others], [[], true, []]);
  assert.match((await tenon(ws, ["models"], { env })).stdout, /new +9,000 +\$0\.30 +\$1\.20\n\S+odd( +unknown){3}\n/);

  const { code, stderr } = await tenon(ws, ["hi"], { env });
  assert.match(
    stderr,
    /Set DEEPSEEK_API_KEY, or use a provider that is ready: --model anthropic\/ID, --model ollama\/ID/,
  );
  assert.deepEqual([code, model.requests], [1, []]);
});

Deno.test("--max-cost stops a run that has spent it, and is refused at the start where the price is unknown", async () => {
  using ws = workspace();
  await using model = serveModel(() => ({
    ...call("nothing"),
    usage: { prompt_tokens: 100_000, completion_tokens: 0 },
  }));
  const run = (id, ...more) =>
    tenon(ws, ["--model", `anthropic/${id}`, "--base-url", model.url, "--json", ...more, "go"]);
  const resultOf = ({ stdout }) => JSON.parse(stdout.trim().split("\n").at(-1));
  const refused = await run("unheard-of", "--max-cost", "1");
  assert.match(refused.stderr, /the price of anthropic\/unheard-of is unknown/);
  assert.deepEqual([refused.code, model.requests], [2, []]);
  assert.ok(!("costUsd" in resultOf(await run("unheard-of", "--max-steps", "1")).usage));

  const stopped = await run("claude-sonnet-5", "--max-cost", "0.5");
  const { usage, error } = resultOf(stopped);
  assert.deepEqual([stopped.code, usage.costUsd, error], [1, 0.6, "Stopped at the budget of $0.5 (--max-cost)."]);
});

Deno.test("a private authority in SSL_CERT_FILE is trusted, and without it the failure is not retried", async () => {
  using ws = workspace();
  const issue = async (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-out", `${name}.pem`, "-subj", `/CN=${name}`, ...more];
    assert.ok((await new Deno.Command("openssl", { args, cwd: ws.cwd }).output()).success);
  };
  await issue("ca");
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  await issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
  const options = {
    hostname: "127.0.0.1",
    port: 0,
    onListen() {},
    cert: ws.read("server.pem"),
    key: ws.read("server.key"),
  };
  await using server = Deno.serve(options, async (request) => (await request.text(), sse(framesOf({ text: "Hi." }))));
  const args = ["--base-url", `https://127.0.0.1:${server.addr.port}`, "hi"];
  const { code, stderr } = await tenon(ws, args);
  assert.match(stderr, /^tenon: The connection to \S+ failed: .*certificate.* set SSL_CERT_FILE [^\n]*\n$/);
  assert.equal(code, 1);
  const env = { SSL_CERT_FILE: `${ws.cwd}/ca.pem` };
  assert.deepEqual(await tenon(ws, args, { env }), { code: 0, stdout: "Hi.\n", stderr: "" });
});

Deno.test("rows of one's own work as the manual gives them, for built-in providers too, and send their own keys", async () => {
  const recipes = [...Deno.readTextFileSync(`${ROOT}/docs/providers.md`).matchAll(/```yaml\n(- insert:[^`]*)```/g)];
  const own = [
    { provider: "openrouter", baseUrl: "https://openrouter.example/api/v1" },
    { provider: "gemini", baseUrl: "https://gemini.example/openai", contextWindow: 1_000_000, unsignedCall: {} },
    { provider: "azure", baseUrl: "https://azure.example/openai/v1", apiKeyEnv: "AZURE_OPENAI_API_KEY" },
    { provider: "ollama", baseUrl: "http://localhost:11434/v1", contextWindow: 32_768 },
  ].map((config) => ({ id: `llm-${config.provider}`, name: "llm/openai", config }));
  using ws = workspace({ "p.yml": `- insert: ${JSON.stringify(own)}\n${recipes.map(([, text]) => text).join("")}` });
  const providers = [...own.map(({ config }) => config.provider), "vllm", "llama"];
  await using model = serveModel(() => "Hi.");
  const env = { OPENAI_API_KEY: "x", OPENROUTER_API_KEY: "r", GEMINI_API_KEY: "g", AZURE_OPENAI_API_KEY: "a" };
  for (const provider of providers) {
    const result = await tenon(ws, ["--patch", "p.yml", "--model", `${provider}/a/b`, "--base-url", model.url, "hi"], {
      env,
    });
    assert.deepEqual(result, { code: 0, stdout: "Hi.\n", stderr: "" });
  }
  assert.deepEqual(model.headers.map((headers) => headers.get("authorization")), [
    "Bearer r",
    "Bearer g",
    "Bearer a",
    null,
    null,
    null,
  ]);
});

Deno.test("NO_PROXY is honoured, and a failed connection names the host and the root cause", async () => {
  using ws = workspace({ "p.yml": NO_RETRIES });
  await using model = serveModel(["Direct."]);
  await using proxy = serveModel(["Proxied."]);
  const env = { HTTP_PROXY: new URL(proxy.url).origin };
  assert.equal((await tenon(ws, ["hi"], { model, env })).stdout, "Proxied.\n");
  assert.equal((await tenon(ws, ["hi"], { model, env: { ...env, NO_PROXY: "127.0.0.1" } })).stdout, "Direct.\n");

  const host = `127.0.0.1:${closedPort()}`;
  const { code, stderr } = await tenon(ws, ["--patch", "p.yml", "--base-url", `http://${host}/v1?key=hush`, "hi"]);
  assert.match(stderr, new RegExp(`^tenon: The connection to ${host} failed: .*Connection refused`));
  assert.deepEqual([code, stderr.includes("hush")], [1, false]);
});

Deno.test("doctor says what works, and the fix for what does not", async () => {
  using ws = workspace();
  const examine = async (args, options) => {
    const { code, stdout } = await tenon(ws, ["doctor", "--json", ...args], options);
    const mine = JSON.parse(stdout).filter(({ subject }) => /^(key|endpoint|model|window)$/.test(subject));
    return { code, mine, summary: mine.map(({ subject, status }) => `${subject} ${status}`).join(", ") };
  };
  const keyless = await examine([]);
  assert.deepEqual([keyless.code, keyless.summary], [1, "key fail"]);
  assert.match(keyless.mine[0].fix, /export DEEPSEEK_API_KEY/);

  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request) =>
      request.headers.has("authorization")
        ? refusal(401, "No.")
        : Response.json({ data: [{ id: "m", max_model_len: 8192 }] }),
  );
  const local = ["--model", "openai/m", "--base-url", `http://127.0.0.1:${server.addr.port}/v1`];
  assert.equal((await examine(local)).mine.at(-1).message, "openai/m, with a window of 8192 tokens.");
  local.push("--context-window", "32768");
  assert.equal((await examine(local)).summary, "key ok, endpoint ok, window warn, model ok");
  assert.equal((await examine(local, { env: { OPENAI_API_KEY: "bad" } })).summary, "key ok, endpoint fail");
  assert.equal((await examine(["--base-url", `http://127.0.0.1:${closedPort()}`])).summary, "key ok, endpoint fail");
  assert.match(
    (await tenon(ws, ["doctor", ...local])).stdout,
    /^warn +window .*\n +Fix: Add --context-window 8192\.$/m,
  );
  assert.deepEqual(ws.logs(), []);
});

Deno.test("doctor reports a check that never ends, and goes on", async () => {
  using ws = workspace({
    "stuck.ts": 'export function apply(ctx) { ctx.on("doctor/check", () => new Promise(() => {})); }',
    "p.yml":
      "- { id: doctor, config: { timeoutMs: 200 } }\n- insert: [{ id: stuck, name: ./stuck.ts, permissions: inherit }]",
  });
  const { code, stdout } = await tenon(ws, ["doctor", "--json", "--patch", "p.yml"]);
  const { status, message } = JSON.parse(stdout).find(({ subject }) => subject === "stuck");
  assert.deepEqual([code, status, message], [1, "fail", "Its check did not finish in time."]);
});
