/**
 * `floor.ts URL LOG [resume]`: the least that a harness on Deno can do. It has no plugins, policy, sandbox, checkpoints or
 * masking, and runs programs in V8. Like Tenon, it flushes its log before an effect, and a file before it takes its name.
 */
const [url, logPath, resume] = Deno.args;
const encode = (text) => new TextEncoder().encode(text);
const log = Deno.openSync(logPath, { create: true, append: true });
const body = new Uint8Array(2 ** 23);
let length = 0;

function send(bytes) {
  body.set(bytes, length);
  length += bytes.length;
}

function add(message) {
  const line = encode(`,${JSON.stringify(message)}\n`);
  log.writeSync(line);
  send(line);
}

/** As many writes overlap as in Tenon. */
const lanes = Array(64).fill(Promise.resolve());
let writeCount = 0;

async function replace(path, content) {
  Deno.mkdirSync(path.slice(0, path.lastIndexOf("/")), { recursive: true });
  using file = Deno.openSync(`${path}.staged`, { write: true, createNew: true });
  file.writeSync(encode(content));
  await file.sync();
  Deno.renameSync(`${path}.staged`, path);
}

const tools = {
  read: ({ path }) => Deno.readTextFileSync(path),
  write({ path, content }) {
    const lane = writeCount++ % lanes.length;
    return lanes[lane] = lanes[lane].then(() => replace(path, content));
  },
  async bash({ command }) {
    return new TextDecoder().decode((await new Deno.Command("bash", { args: ["-c", command] }).output()).stdout);
  },
  program: ({ code }) => new Function("tools", `return (async () => {${code}})()`)(tools),
};

async function ask() {
  body.set(encode("]}"), length);
  const response = await fetch(`${url}/chat/completions`, { method: "POST", body: body.subarray(0, length + 2) });
  const reply = { content: "", name: "", arguments: "" };
  for (const line of (await response.text()).split("\n")) {
    const delta = line.startsWith("data: {") && JSON.parse(line.slice(6)).choices[0]?.delta || {};
    reply.content += delta.content ?? "";
    reply.name += delta.tool_calls?.[0].function.name ?? "";
    reply.arguments += delta.tool_calls?.[0].function.arguments ?? "";
  }
  return reply;
}

send(encode('{"stream":true,"messages":[{"role":"system","content":"Work."}'));
if (resume) send(Deno.readFileSync(logPath));
else log.truncateSync();
add({ role: "user", content: "go" });
let reply = await ask();
for (; reply.name; reply = await ask()) {
  add({ role: "assistant", ...reply });
  if (reply.name !== "read") log.syncDataSync();
  add({ role: "tool", content: await tools[reply.name](JSON.parse(reply.arguments)) });
}
add({ role: "assistant", content: reply.content });
log.syncDataSync();
console.log(reply.content);
