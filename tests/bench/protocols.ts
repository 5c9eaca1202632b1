/** What each protocol adds, against its own official client where it has one. */
import * as acp from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import assert from "node:assert/strict";
import { npm } from "../mcp/servers.ts";
import { connect } from "../support/sdk.ts";
import { environment, spawn, TENON } from "../support/tenon.ts";
import { each, figure, medians } from "./measure.ts";
import { serveFast } from "./server.ts";

const ANSWER = { text: "Ok." };

async function mcpClient(server) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ ...server, stderr: "ignore" }));
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  return { call, [Symbol.asyncDispose]: () => client.close() };
}

export const PROTOCOLS = {
  async "A turn through `tenon sdk`"(ws, runs) {
    await using model = serveFast(() => ANSWER);
    await using sdk = connect(ws, { model });
    return (await medians(runs, () => each(50, () => sdk.ask("s", "go"))))[0];
  },

  async "A turn through `tenon acp`"(ws, runs) {
    await using model = serveFast(() => ANSWER);
    await using child = spawn(ws, ["acp"], { model });
    const { agent } = acp.client().onNotification("session/update", () => {}).connect(
      acp.ndJsonStream(child.stdin, child.stdout),
    );
    await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
    const { sessionId } = await agent.request("session/new", { cwd: ws.cwd, mcpServers: [] });
    const turn = () => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "go" }] });
    return (await medians(runs, () => each(50, turn)))[0];
  },

  async "A program through `tenon mcp`, and an MCP call from a program"(ws, runs) {
    const server = npm("server-everything");
    ws.write("mcp.json", JSON.stringify({ mcpServers: { all: server } }));
    await using bare = await mcpClient(server);
    await using tenon = await mcpClient({
      command: TENON,
      args: ["mcp", "--mcp-config=mcp.json"],
      cwd: ws.cwd,
      env: environment(ws),
    });
    const code =
      'let last; for (let i = 0; i < 1000; i++) last = await tools.mcp__all__echo({ message: "hi" }); return last;';
    const [trivial, direct, through] = await medians(
      runs,
      () => each(50, async () => assert.equal(await tenon.call("run_code", { code: "return 42" }), "42")),
      () => each(1000, () => bare.call("echo", { message: "hi" })),
      () => each(1, async () => assert.match(await tenon.call("run_code", { code }), /Echo: hi/)),
    );
    return `${trivial}; a call takes ${figure(through.ms / 1000 - direct.ms)} ms more than the bare SDK's ${direct}`;
  },
};
