import * as acp from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { spawn } from "./tenon.ts";

/** The protocol's own client library, connected to `tenon acp`. */
export async function editor(ws, model, { args = [], choose = () => "reject", fill } = {}) {
  const child = spawn(ws, ["acp", ...args], { model });
  const stderr = new Response(child.stderr).text();
  const writer = child.stdin.getWriter();
  const updates = [];
  const { agent } = acp.client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest(
      "session/request_permission",
      async ({ params }) => ({ outcome: { outcome: "selected", optionId: await choose(params) } }),
    )
    .onRequest("elicitation/create", ({ params }) => ({ action: "accept", content: fill(params) }))
    .connect(acp.ndJsonStream(new WritableStream({ write: (bytes) => writer.write(bytes) }), child.stdout));
  await agent.request("initialize", {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientCapabilities: fill && { elicitation: { form: {} } },
  });
  return {
    agent,
    updates,
    of: (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind),
    start: async (mcpServers = []) => (await agent.request("session/new", { cwd: ws.cwd, mcpServers })).sessionId,
    prompt: async (sessionId, text) =>
      (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason,
    async [Symbol.asyncDispose]() {
      await writer.close();
      assert.deepEqual([(await child.status).code, (await stderr).replace(/^tenon: retry .*\n/gm, "")], [0, ""]);
    },
  };
}
