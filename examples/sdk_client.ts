// A whole client for `tenon sdk`: deno run -A examples/sdk_client.ts dist/tenon "explain this project"
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const [program, task] = Deno.args;
const tenon = spawn(program, ["sdk"], { stdio: ["pipe", "pipe", "inherit"] });
const send = (frame: object) => tenon.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);

send({ id: 1, method: "initialize", params: { cwd: Deno.cwd(), capabilities: { approvals: true } } });

const sessionId = crypto.randomUUID();
for await (const line of createInterface({ input: tenon.stdout })) {
  const { id, method, params, error } = JSON.parse(line);
  if (error) throw new Error(error.message);
  if (id === 1) {
    send({ id: 2, method: "session/prompt", params: { sessionId, contentBlocks: [{ type: "text", text: task }] } });
  }
  if (params?.sessionId !== sessionId) continue;

  if (method === "approval/request") {
    const allowed = confirm(`Run ${params.toolName} ${JSON.stringify(params.arguments)}?`);
    send({ id, result: { outcome: allowed ? "allowed-once" : "rejected" } });
  } else if (method === "session.event" && params.event.type === "assistant/message") {
    for (const block of params.event.data.message.content) if (block.type === "text") console.log(block.text);
  } else if (method === "session.event" && params.event.type === "turn/end" && params.event.data.reason.error) {
    console.error(params.event.data.reason.error.message);
  } else if (method === "session.status" && params.status === "idle") {
    send({ id: 3, method: "shutdown" });
  }
}
