/** The habits of real servers, as replies. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { userMessage } from "../../plugins/core/llm/mod.ts";
import { ask, logged } from "../support/boot.ts";
import { call, delta, framesOf, refusal, sse } from "../support/model.ts";
import { failureOf, fragment, reply, sent, start } from "./support.ts";

const DONE = "data: [DONE]\n\n";
const lastReply = ({ agent }) => agent.session.latest("assistant/message").data;
const attempts = ({ agent }) => logged(agent.session, "assistant/attempt").map(({ failure }) => failure.code);

for (const index of [undefined, 0]) {
  Deno.test(`parallel calls with the index ${index} and the finish "stop" all run`, async () => {
    await using ctx = await start([
      reply([
        fragment({ index, id: "a" }, "echo", '{"n":'),
        fragment({ index }, undefined, "1}"),
        fragment({ index, id: "b" }, "echo", '{"n":2}'),
        fragment({ index, id: "" }, "echo", '{"n":3}'),
      ]),
      "Done.",
    ]);
    assert.ok((await ask(ctx.agent)).ok);
    assert.deepEqual(ctx.ran, [{ n: 1 }, { n: 2 }, { n: 3 }]);
  });
}

Deno.test("later blank ids and names change nothing, and a call with no id gets one", async () => {
  await using ctx = await start([
    reply([
      fragment({ index: 0, id: "a" }, "echo", ""),
      fragment({ index: 1 }, "echo", '{"n"'),
      fragment({ index: 0, id: "" }, "", '{"n":'),
      fragment({ index: 1, id: null }, null, ":2}"),
      fragment({ index: 0, id: "a" }, "echo", "1}"),
      fragment({ index: 0, id: "a" }, "echo", '{"n":1}'),
    ]),
    "Done.",
  ]);
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual(ctx.ran, [{ n: 1 }, { n: 2 }]);
  assert.match(sent(ctx, "tool").map((result) => result.tool_call_id).join(), /^a,\w+$/);
});

Deno.test("calls that share an id all run, each with its own result", async () => {
  const same = (n) => ({ name: "echo", args: { n }, id: "x" });
  await using ctx = await start([{ calls: [same(1), same(2)] }, { calls: [same(3)] }, "Done."]);
  assert.ok((await ask(ctx.agent)).ok);
  const calls = sent(ctx, "assistant").flatMap((message) => message.tool_calls);
  assert.deepEqual(
    sent(ctx, "tool").map((result) => [result.tool_call_id, result.content]),
    calls.map((made) => [made.id, made.function.arguments]),
  );
  assert.equal(ctx.ran.length, 3);
});

Deno.test("arguments that are empty, absent or an object are read, and go back as JSON text", async () => {
  const given = ["", undefined, { n: 1 }];
  await using ctx = await start([reply(given.map((args, index) => fragment({ index }, "echo", args))), "Done."]);
  await ask(ctx.agent);
  assert.deepEqual(ctx.ran, [{}, {}, { n: 1 }]);
  assert.deepEqual(sent(ctx, "assistant")[0].tool_calls.map((made) => made.function.arguments), [
    "{}",
    "{}",
    '{"n":1}',
  ]);
});

Deno.test("broken, cut-off and non-object arguments do not run, and later requests are valid", async () => {
  const calls = ['{"n":', "[1]", "null", '"text"'].map((args) => ({ name: "echo", args }));
  await using ctx = await start([{ calls }, { calls: calls.slice(0, 1), finish: "length" }, "Done."]);
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual(ctx.ran, []);
  assert.ok(sent(ctx, "tool").every(({ content }) => content.startsWith("Error: ")));
  const replayed = sent(ctx, "assistant").flatMap((message) => message.tool_calls);
  assert.deepEqual(replayed.map((made) => made.function.arguments), Array(5).fill("{}"));
});

Deno.test("a filtered reply is a failure that names the cause", async () => {
  await using ctx = await start([{ text: "Par", finish: "content_filter" }]);
  assert.match((await ask(ctx.agent)).problem, /content_filter/);
  assert.equal(failureOf(ctx).code, "CONTENT_FILTER");
});

Deno.test("an empty reply is retried, and is never a success", async () => {
  await using ctx = await start(() => reply([{ role: "assistant", content: "", reasoning_content: null }]));
  assert.equal((await ask(ctx.agent)).ok, false);
  assert.deepEqual(attempts(ctx), Array(6).fill("EMPTY_RESPONSE"));
});

Deno.test("a reply that is cut short or garbled is dropped and asked for again", async () => {
  const cut = () => sse([delta({ content: "Hal" }), delta(fragment({ index: 0, id: "a" }, "echo", "{}"))]);
  await using ctx = await start([cut, () => sse(["data: {oops\n\n"]), "Whole."]);
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual([attempts(ctx), ctx.ran, sent(ctx, "assistant")], [["STREAM_CLOSED", "MALFORMED_RESPONSE"], [], []]);
});

Deno.test("an error inside a stream counts as the HTTP error that it names", async () => {
  const failing = (error) => sse([delta({ content: "Hal" }), { error, ...delta({}, "error") }, DONE]);
  await using ctx = await start([
    failing({ code: "server_error", message: "Provider disconnected" }),
    failing({ code: 402, message: "Insufficient credits" }),
  ]);
  assert.match((await ask(ctx.agent)).problem, /Insufficient credits/);
  assert.deepEqual(attempts(ctx), ["SERVER", "QUOTA"]);
  assert.match(ctx.warnings[0], /Provider disconnected/);
});

Deno.test("keep-alive lines are skipped, and a stream of nothing else can be cancelled", async () => {
  const release = Promise.withResolvers();
  await using ctx = await start([
    sse([": keep-alive\n\n", "\n\n", ...framesOf({ text: "Hi." })]),
    sse((async function* () {
      yield ": keep-alive\n\n";
      yield delta({ reasoning_content: " " });
      await release.promise;
    })()),
  ]);
  assert.ok((await ask(ctx.agent)).ok);
  ctx.on("agent/stream", () => ctx.agent.cancel({ kind: "user" }));
  await ask(ctx.agent);
  release.resolve();
  assert.equal(ctx.agent.session.latest("turn/end").data.reason.kind, "aborted");
});

Deno.test("a server that falls silent, before or after its headers, times out", async () => {
  const release = Promise.withResolvers();
  const stalled = sse((async function* () {
    yield delta({ content: "Hal" });
    await release.promise;
  })());
  await using ctx = await start([stalled, () => release.promise], { settings: { idleTimeoutMs: 100, maxRetries: 1 } });
  await ask(ctx.agent);
  release.resolve("Late.");
  assert.deepEqual(attempts(ctx), ["TIMEOUT", "TIMEOUT"]);
});

Deno.test("frames with no choices or no delta are harmless, and the first finish reason stands", async () => {
  const late = { choices: [{ index: 0, finish_reason: null, content_filter_results: {} }] };
  await using ctx = await start([sse([{ choices: [] }, delta({ content: "Hi" }), delta({}, "length"), late, DONE])]);
  await ask(ctx.agent);
  assert.equal(ctx.agent.session.latest("turn/end").data.reason.kind, "max-tokens");
});

Deno.test("usage is read after the finish or inside the choice, less cache hits, else estimated", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 7 };
  await using ctx = await start([
    { text: "a", usage: { ...usage, prompt_cache_hit_tokens: 60, completion_tokens_details: { reasoning_tokens: 2 } } },
    sse([{
      choices: [{
        delta: { content: "b" },
        finish_reason: "stop",
        usage: { ...usage, prompt_tokens_details: { cached_tokens: 90 } },
      }],
    }]),
    reply([{ content: "12345678" }]),
  ]);
  for (let turn = 0; turn < 3; turn++) await ask(ctx.agent);
  const [first, second, third] = logged(ctx.agent.session, "assistant/message").map((data) => data.usage);
  assert.deepEqual(first, { inputTokens: 40, outputTokens: 7, cacheReadTokens: 60, reasoningTokens: 2 });
  assert.deepEqual(second, { inputTokens: 10, outputTokens: 7, cacheReadTokens: 90 });
  assert.equal(third.outputTokens, 2);
  assert.ok(Math.abs(third.inputTokens / (ctx.model.bodies[2].length / 4) - 1) < 0.5);
  assert.deepEqual(ctx.model.requests[0].stream_options, { include_usage: true });
});

Deno.test("DeepSeek gets its reasoning back exactly, after a resume too, and a blank where a call had none", async () => {
  await using ctx = await start([
    { reasoning: " Hm,\n思考 ", ...call("echo") },
    call("echo"),
    { reasoning: "Only." },
    "Ok.",
  ]);
  await ask(ctx.agent);
  await ctx.agent.dispose();
  await ask(await ctx.agents.create({ resume: ctx.agent.id }));
  assert.deepEqual(
    sent(ctx, "assistant").map((message) => [message.content, message.reasoning_content]),
    [["", " Hm,\n思考 "], ["", ""], ["", "Only."]],
  );
});

Deno.test("reasoning under either name or both is recorded once, and goes back under its own", async () => {
  const script = [{ reasoning: "a" }, { reasoning: "b", reasoning_content: "b" }].map((thought) =>
    reply([thought, { content: "Hi." }])
  );
  await using ctx = await start([...script, "Ok."], { settings: {} });
  await ask(ctx.agent);
  await ask(ctx.agent);
  assert.deepEqual(lastReply(ctx).message.content, [{ type: "reasoning", text: "b" }, { type: "text", text: "Hi." }]);
  await ask(ctx.agent);
  assert.deepEqual(sent(ctx, "assistant"), [
    { role: "assistant", content: "Hi.", reasoning: "a" },
    { role: "assistant", content: "Hi.", reasoning_content: "b" },
  ]);
});

Deno.test("signed fields go back unchanged to their own model, and to no other", async () => {
  const piece = (text, signature) => ({ type: "reasoning.text", index: 0, text, signature });
  const sealed = { type: "reasoning.encrypted", index: 1, data: "Zm9v" };
  const extra_content = { google: { thought_signature: "c2ln" } };
  const unsignedCall = { extra_content: { google: { thought_signature: "skip" } } };
  await using ctx = await start([
    reply([
      { reasoning_details: [piece("Let me ")] },
      { reasoning_details: [piece("see."), piece("", "sig"), sealed] },
      fragment({ id: "functions.echo:0", extra_content }, "echo", "{}"),
    ]),
    "Done.",
    "Done.",
  ], { settings: { unsignedCall } });
  const made = { type: "function", function: { name: "echo", arguments: "{}" } };
  await ask(ctx.agent);
  assert.deepEqual(sent(ctx, "assistant")[0], {
    role: "assistant",
    content: "",
    reasoning_details: [piece("Let me see.", "sig"), sealed],
    tool_calls: [{ id: "functions.echo:0", ...made, extra_content }],
  });
  ctx.agent.configure({ model: "other" });
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual(sent(ctx, "assistant")[0], {
    role: "assistant",
    content: "",
    tool_calls: [{ id: "call_moved_1", ...made, ...unsignedCall }],
  });
});

Deno.test("a tool call written as raw markup is asked for again, but markup in backticks is an answer", async () => {
  await using ctx = await start([
    "Sure.\n<｜DSML｜tool_calls>\n<｜DSML｜invoke>",
    "It starts with `<｜DSML｜tool_calls>`.",
  ]);
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual(attempts(ctx), ["MALFORMED_RESPONSE"]);
});

Deno.test("each server's words for an overflow are recognised", async () => {
  const messages = [
    "This model's maximum context length is 4096 tokens. However, your messages resulted in 9000 tokens.",
    "Your input exceeds the context window of this model.",
    "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
    "The input token count (9000) exceeds the maximum number of tokens allowed (4096).",
  ];
  await using ctx = await start(messages.map((message) => refusal(400, message)));
  for (const message of messages) {
    const { finish } = await ctx.llm.generate({ ...ctx.agent.config, messages: [userMessage("hi")] });
    assert.equal(finish.failure.code, "CONTEXT_WINDOW_EXCEEDED");
    assert.ok(finish.failure.message.includes(message));
  }
});

Deno.test("an output limit that does not fit is lowered, and stays so", async () => {
  await using ctx = await start(({ max_tokens: cap }) =>
    cap + 7000 <= 8192 ? "Fits." : refusal(
      400,
      `This model's maximum context length is 8192 tokens. However, you requested ${cap + 7000} tokens ` +
        `(7000 in the messages, ${cap} in the completion).`,
    )
  );
  assert.ok((await ask(ctx.agent)).ok);
  assert.ok((await ask(ctx.agent)).ok);
  assert.deepEqual(ctx.model.requests.map((request) => request.max_tokens), [256_000, 1192, 1192]);
});

Deno.test("a server that counts far less than was sent is warned about, once", async () => {
  await using ctx = await start(() => ({ text: "Hi.", usage: { prompt_tokens: 4096 } }), { settings: {} });
  await ask(ctx.agent, "short");
  assert.deepEqual(ctx.warnings, []);
  await ask(ctx.agent, "word ".repeat(6000));
  await ask(ctx.agent);
  assert.equal(ctx.warnings.length, 1);
  assert.match(ctx.warnings[0], /counted 4096 .* OLLAMA_CONTEXT_LENGTH/);
});

Deno.test("Retry-After is waited for, visibly and abortably", async () => {
  await using ctx = await start([
    refusal(429, "Slow down", { "retry-after": "0" }),
    refusal(429, "More", { "retry-after": "90" }),
  ]);
  ctx.on(
    "session/event",
    ({ event }) => event.data.retry === 2 && queueMicrotask(() => ctx.agent.cancel({ kind: "user" })),
  );
  await ask(ctx.agent);
  assert.deepEqual(logged(ctx.agent.session, "llm/retry").map(({ delayMs }) => delayMs), [0, 90_000]);
  assert.equal(logged(ctx.agent.session, "llm/retry-started").length, 1);
  assert.match(ctx.warnings[1], /^retry 2 of 5 in 90.0 s: .* answered 429: More$/);
});

Deno.test("a wait of hours, a spent quota and a refused key stop at once, with the reason", async () => {
  const inHours = new Date(Date.now() + 7_200_000).toUTCString();
  const cases = [
    [refusal(429, "Come back", { "retry-after": inHours }), "RATE_LIMIT", /Come back/],
    [refusal(402, "Insufficient Balance"), "QUOTA", /Insufficient Balance/],
    [refusal(429, "You exceeded your current quota, please check your plan."), "QUOTA", /current quota/],
    [refusal(401, "Wrong key sk-scripted"), "AUTH", /Wrong key \[key\]\. Check the key in DEEPSEEK_API_KEY/],
    [
      Response.json([{ error: { message: "No such model" } }], { status: 404 }),
      "HTTP_404",
      /404: No such model\. Check .* --api responses/,
    ],
    [new Response("", { status: 307, headers: { location: "/elsewhere" } }), "HTTP_307", /redirects to \/elsewhere/],
    [new Response("<p>Hi", { headers: { "content-type": "text/html" } }), "INVALID_REQUEST", /Check the base URL/],
  ];
  await using ctx = await start(cases.map(([response]) => response));
  for (const [, code, words] of cases) {
    assert.match((await ask(ctx.agent)).problem, words);
    assert.equal(failureOf(ctx).code, code);
  }
  assert.deepEqual(ctx.warnings, ["not retrying: deepseek asks for a wait of 120 minutes."]);
});

Deno.test("a quota that lifts within the minute is a rate limit, and waits double up to their cap", async () => {
  const script = [
    refusal(429, "Quota exceeded. Please retry in 0.001s."),
    ...Array(3).fill(() => refusal(503, "Busy")),
    "Hi.",
  ];
  await using ctx = await start(script, { patch: [{ id: "retry", config: { initialDelayMs: 2, maxDelayMs: 10 } }] });
  assert.ok((await ask(ctx.agent)).ok);
  const [asked, second, third, capped] = logged(ctx.agent.session, "llm/retry").map(({ delayMs }) => delayMs);
  assert.deepEqual([asked, second, Math.abs(third - 8) <= 1, capped], [1, 4, true, 10]);
});

Deno.test("a server that ignores `stream` is understood", async () => {
  const body = JSON.stringify({ choices: [{ message: { content: "a\nb" }, finish_reason: "stop" }] }, null, 2);
  await using ctx = await start([new Response(body, { headers: { "content-type": "application/json" } })]);
  await ask(ctx.agent);
  assert.deepEqual(lastReply(ctx).message.content, [{ type: "text", text: "a\nb" }]);
});

Deno.test("20,000 deltas arrive whole, wherever the network cuts the bytes", async () => {
  const text = Array.from({ length: 20_000 }, (_, n) => `${n}é😀`);
  const bytes = await sse(framesOf({ text })).bytes();
  const pieces = Array.from({ length: Math.ceil(bytes.length / 997) }, (_, n) => bytes.slice(n * 997, (n + 1) * 997));
  await using ctx = await start([new Response(ReadableStream.from(pieces))]);
  let live = "";
  ctx.on("agent/stream", ({ chunk }) => void (live += chunk.text ?? ""));
  await ask(ctx.agent);
  assert.deepEqual([live, lastReply(ctx).message.content[0].text], [text.join(""), text.join("")]);
});

Deno.test("whatever frames a server sends, the next request is accepted", async () => {
  const odd = (likely) => fc.oneof({ arbitrary: likely, weight: 4 }, fc.jsonValue({ maxDepth: 1 }));
  const text = odd(fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\ud800", '{"a":"\\ud800"}', "{}", "echo")));
  const fields = (shape) => odd(fc.record(shape, { requiredKeys: [] }));
  const piece = fields({ index: odd(fc.nat(2)), id: text, function: fields({ name: text, arguments: text }) });
  const deltas = fields({
    content: text,
    reasoning: text,
    reasoning_details: odd(fc.array(text)),
    tool_calls: odd(fc.array(piece, { maxLength: 3 })),
  });
  const queue = [];
  await using ctx = await start(() => queue.shift() ?? "Fine.");
  await fc.assert(
    fc.asyncProperty(fc.array(deltas, { maxLength: 5 }), async (list) => {
      const agent = await ctx.agents.create();
      queue.push(reply(list));
      const outcome = await ask(agent);
      assert.deepEqual([outcome.problem, (await ask(agent)).problem, ctx.model.rejected], [undefined, undefined, []]);
      await agent.dispose();
    }),
    { seed: 4, numRuns: 80 },
  );
});

Deno.test("a failure that may pass is retried, whatever words it shares with a spent quota", async () => {
  const failures = [
    [refusal(502, "The load balancer found no healthy upstream"), "SERVER"],
    [refusal(429, "Resource has been exhausted (e.g. check quota)."), "RATE_LIMIT"],
    [refusal(408, "Your request timed out"), "TIMEOUT"],
    [{ finish: "function_call_filter: MALFORMED_FUNCTION_CALL" }, "MALFORMED_RESPONSE"],
    [{ text: "Par", finish: "error" }, "SERVER"],
  ];
  await using ctx = await start([...failures.map(([answer]) => answer), "Whole."]);
  await ask(ctx.agent);
  assert.deepEqual(attempts(ctx), failures.map(([, code]) => code));
});

Deno.test("a refusal that a setting gets past names the setting", async () => {
  const cases = [
    [400, "Please pass a valid API key", /Check the key in DEEPSEEK_API_KEY/],
    [400, "Function tools with reasoning_effort are not supported for m in /v1/chat/completions.", /--api responses/],
    [400, "Invalid 'tools': array too long. Expected an array with maximum length 128.", /--tools code/],
    [403, "Your input was flagged by moderation", /moderation$/],
  ];
  await using ctx = await start(cases.map(([status, message]) => refusal(status, message)));
  for (const [, , hint] of cases) assert.match((await ask(ctx.agent)).problem, hint);
});

Deno.test("thinking that only the total counts is output too", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 900 };
  await using ctx = await start([{ text: "Hi.", usage }]);
  await ask(ctx.agent);
  assert.deepEqual(lastReply(ctx).usage, { inputTokens: 100, outputTokens: 800 });
});

Deno.test("a failure is classified by its status and code, and only then by its words", async () => {
  const coded = (status, code, message) => Response.json({ error: { code, message } }, { status });
  const cases = [
    [{ text: "Par", finish: "insufficient_system_resource" }, "SERVER"],
    [{ text: "Par", finish: "network_error" }, "SERVER"],
    [refusal(503, "The billing service is unavailable"), "SERVER"],
    [refusal(500, "context length service crashed"), "SERVER"],
    [refusal(500, "the request exceeds the available context size"), "CONTEXT_WINDOW_EXCEEDED"],
    [refusal(504, "Timed out while loading the context window"), "SERVER"],
    [refusal(400, "Invalid schema for function 'retrieve_balance'"), "INVALID_REQUEST"],
    [refusal(400, "Invalid schema for function 'get_context_size': missing quota"), "INVALID_REQUEST"],
    [refusal(404, "No model named billing-credits"), "HTTP_404"],
    [coded(429, "rate_limit_exceeded", "Add a payment method at /billing to raise your quota"), "RATE_LIMIT"],
    [coded(429, "insufficient_quota", "No."), "QUOTA"],
    [coded(400, "context_length_exceeded", "No."), "CONTEXT_WINDOW_EXCEEDED"],
    [refusal(400, "Your credit balance is too low to access the API."), "QUOTA"],
    [refusal(429, "Insufficient balance or no resource package. Please recharge."), "QUOTA"],
  ];
  await using ctx = await start(cases.map(([answer]) => answer));
  for (const [, code] of cases) {
    const { finish } = await ctx.llm.generate({ ...ctx.agent.config, messages: [userMessage("hi")] });
    assert.equal(finish.failure.code, code, finish.failure.message);
  }
});

Deno.test("in thinking mode every earlier reply goes back with its reasoning, even if it had none", async () => {
  await using ctx = await start(["One.", "Two."]);
  await ask(ctx.agent);
  await ask(ctx.agent);
  assert.deepEqual(sent(ctx, "assistant"), [{ role: "assistant", content: "One.", reasoning_content: "" }]);
});

Deno.test("content that comes as a list of parts is read, with the reasoning among them", async () => {
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "musing" }] };
  await using ctx = await start([
    reply([{ content: [thinking, { type: "text", text: "forty-" }] }, { content: "two" }]),
  ]);
  await ask(ctx.agent);
  assert.deepEqual(lastReply(ctx).message.content, [{ type: "reasoning", text: "musing" }, {
    type: "text",
    text: "forty-two",
  }]);
});

Deno.test("a leading <think> is reasoning wherever the chunks are cut, and goes back as it came", async () => {
  const cases = [
    ["\n<think>a < b </thin</think>\n\nforty-two", ["a < b </thin", "forty-two"]],
    ["<thinker> is a tag", ["", "<thinker> is a tag"]],
    ["<thi", ["", "<thi"]],
    ["Write <think>x</think> there", ["", "Write <think>x</think> there"]],
  ];
  const queue = [];
  await using ctx = await start(() => queue.shift() ?? "Ok.", { settings: { contextWindow: 100_000 } });
  for (const [text, expected] of cases) {
    for (const size of [1, 2, 5, 100]) {
      queue.push({ text: text.match(new RegExp(`[^]{1,${size}}`, "g")) });
      const live = ["", ""];
      await ctx.llm.generate({ ...ctx.agent.config, messages: [userMessage("hi")] }, (chunk) => {
        if (chunk.text) live[chunk.type === "text-delta" ? 1 : 0] += chunk.text;
      });
      assert.deepEqual(live, expected);
    }
  }
  queue.push("<think>musing</think>forty-two");
  await ask(ctx.agent);
  await ask(ctx.agent);
  assert.deepEqual(sent(ctx, "assistant"), [{ role: "assistant", content: "<think>musing</think>forty-two" }]);
});

Deno.test("a call in any model's raw markup is never an answer, and the failure names the server's setting", async () => {
  const markups = [
    "<function=bash><parameter=command>ls</parameter></function>",
    'Sure.\n<tool_call>\n{"name": "bash", "arguments": {}}\n</tool_call>',
    "<tool_call>bash\n<arg_key>command</arg_key>",
    '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
    '<invoke name="bash">\n<parameter name="command">',
    "<|tool_calls_section_begin|>",
  ];
  await using ctx = await start([...markups, "A <tool_call> tag wraps <function=NAME> in that format."]);
  assert.match((await ask(ctx.agent)).problem, /--tool-call-parser for vLLM, --jinja for llama\.cpp/);
  assert.deepEqual(attempts(ctx), Array(6).fill("MALFORMED_RESPONSE"));
  assert.ok((await ask(ctx.agent)).ok);
});

Deno.test("arguments that are sent again in the last chunk count once, but two whole calls that are alike both run", async () => {
  const streamed = (index) => [
    fragment({ index, id: `c${index}` }, "echo", '{"n":'),
    fragment({ index }, undefined, `${index}}`),
  ];
  await using ctx = await start([
    reply([
      ...[...streamed(0), fragment({ index: 0 }, undefined, '{"n":0}')],
      ...[...streamed(1), fragment({ index: 1 }, "echo", '{ "n": 1 }')],
      ...[fragment({ index: 2, id: "c2" }, "echo", "{}"), fragment({ index: 2 }, undefined, '{"n":2}')],
      ...[fragment({ index: 3 }, "echo", '{"n":3}'), fragment({ index: 3 }, "echo", '{"n":3}')],
    ]),
    "Done.",
  ]);
  await ask(ctx.agent);
  assert.deepEqual(ctx.ran.map(({ n }) => n), [0, 1, 2, 3, 3]);
});

Deno.test("a server that refuses its own reasoning, or the ids of calls, gets the history in a form that it takes", async () => {
  const extra = {
    type: "extra_forbidden",
    loc: ["body", "messages", 2, "reasoning"],
    msg: "Extra inputs are not permitted",
  };
  const refusals = [
    Response.json({ message: { detail: [extra] } }, { status: 422 }),
    refusal(
      400,
      "'messages.2' : for 'role:assistant' the following must be satisfied[property 'reasoning' is unsupported]",
    ),
  ];
  for (const refusesReasoning of refusals) {
    await using ctx = await start(({ messages }, index) => {
      const [past] = messages.filter(({ role }) => role === "assistant");
      if (index === 0) return reply([{ reasoning: "Hm." }, fragment({ id: "call_1" }, "echo", "{}")]);
      if (past.reasoning) return refusesReasoning;
      const { id } = past.tool_calls[0];
      return /^[a-z\d]{9}$/i.test(id)
        ? "Done."
        : refusal(400, `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    }, { settings: { contextWindow: 100_000 } });
    assert.ok((await ask(ctx.agent)).ok);
    assert.ok((await ask(ctx.agent)).ok);
    assert.deepEqual([ctx.model.requests.length, attempts(ctx), ctx.model.rejected], [5, [], []]);
  }
});

Deno.test("a server that wants reasoning in every past reply gets it, blank where there was none", async () => {
  const missing = refusal(400, "thinking is enabled but reasoning_content is missing in assistant tool call message");
  await using ctx = await start([call("echo"), missing, "Done."], { settings: { contextWindow: 100_000 } });
  assert.ok((await ask(ctx.agent)).ok);
  assert.equal(sent(ctx, "assistant")[0].reasoning_content, "");
});
