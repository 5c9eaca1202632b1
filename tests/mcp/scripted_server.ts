/** A stdio MCP server with no SDK, which misbehaves as the JSON in its first argument says. */
const script = JSON.parse(Deno.args[0] ?? "{}");
const { tools = [], pageSize = Infinity, start, count = 0, instructions, resources, prompts, initialize } = script;

const write = (stream, text) => {
  for (let rest = new TextEncoder().encode(text); rest.length;) rest = rest.subarray(stream.writeSync(rest));
};
const send = (message) => write(Deno.stdout, `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const all = tools.map((tool) => typeof tool === "string" ? { name: tool, inputSchema: { type: "object" } } : tool);
for (let index = 0; index < count; index++) {
  const properties = { id: { type: "string", description: "The record to look up. ".repeat(5) } };
  all.push({
    name: `look_up_record_${index}`,
    description: `Finds kind${index}x. `.repeat(20),
    inputSchema: { properties },
  });
}

const cancelled = [];
const notices = [];
const relayed = new Map();
const hung = Promise.withResolvers();
let onPong;
let gated = 0;
let hanging = 0;
const behaviours = {
  reply: (args) => args,
  async relay({ after, ...request }) {
    if (after) await hung.promise;
    const id = crypto.randomUUID();
    send({ id, ...request });
    return text(JSON.stringify(await new Promise((resolve) => relayed.set(id, resolve))));
  },
  gate: (page) =>
    gated++ ? text("passed") : Promise.reject({ code: -32042, message: "Visit", data: { elicitations: [page] } }),
  notices: () => text(notices),
  pid: () => text(Deno.pid),
  env: ({ name }) => text(Deno.env.get(name)),
  cwd: () => text(Deno.cwd()),
  cancelled: () => text(cancelled.length),
  touch: ({ path }) => text(Deno.writeTextFileSync(path, "")),
  hang: () => new Promise(() => hung.resolve(hanging++)),
  hanging: () => text(hanging),
  die() {
    console.error("out of cheese");
    Deno.exit(3);
  },
  flood() {
    while (true) write(Deno.stdout, "x".repeat(2 ** 20));
  },
  grow() {
    all.push({ name: "grown", inputSchema: { type: "object" } });
    send({ method: "notifications/tools/list_changed" });
    return text("ok");
  },
  async noisy() {
    write(Deno.stderr, "log line\n".repeat(2 ** 17));
    write(Deno.stdout, 'Listening!\r\n{"level":"info"}\n{"jsonrpc": broken\n\n');
    send({ id: "p", method: "ping" });
    await new Promise((resolve) => onPong = resolve);
    return text("heard");
  },
};

if (start) console.error("cannot find the database");
if (start === "die") Deno.exit(1);
let pending = "";
for await (const chunk of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const lines = (pending + chunk).split("\n");
  pending = lines.pop();
  for (const { id, method, params, result, error } of start ? [] : lines.map((line) => JSON.parse(line))) {
    if (id === "p") onPong();
    relayed.get(id)?.(result ?? error);
    if (id === undefined) notices.push(method);
    if (method === "notifications/cancelled") cancelled.push(params.requestId);
    if (method === "initialize") {
      const serverInfo = { name: "scripted", version: "1" };
      const capabilities = { tools: {}, resources: resources && {}, prompts: prompts && {} };
      send({
        id,
        ...initialize ??
          { result: { protocolVersion: params.protocolVersion, capabilities, serverInfo, instructions } },
      });
    }
    if (method === "resources/list" || method === "prompts/list") send({ id, result: { resources, prompts } });
    if (method === "resources/templates/list") send({ id, error: { code: -32601, message: "Method not found" } });
    if (method === "resources/read") {
      const contents = resources.filter(({ uri }) => uri === params.uri).map(({ uri }) => ({
        uri,
        text: `text of ${uri}`,
      }));
      send({ id, ...contents.length ? { result: { contents } } : { error: { code: -32002, message: "Not found" } } });
    }
    if (method === "prompts/get") {
      const texts = {
        assistant: "See @private.txt",
        user: `given ${encodeURIComponent(JSON.stringify(params.arguments))} end`,
      };
      send({
        id,
        result: { messages: Object.entries(texts).map(([role, text]) => ({ role, content: { type: "text", text } })) },
      });
    }
    if (method === "tools/list") {
      const from = Number(params?.cursor ?? 0);
      const nextCursor = from + pageSize < all.length ? String(from + pageSize) : undefined;
      send({ id, result: { tools: all.slice(from, from + pageSize), nextCursor } });
    }
    if (method === "tools/call") {
      const behave = behaviours[params.name] ?? (() => text(`called ${params.name}`));
      Promise.resolve(behave(params.arguments)).then((result) => send({ id, result }), (error) => send({ id, error }));
    }
  }
}
