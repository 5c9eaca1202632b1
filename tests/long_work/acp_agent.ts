/** A small ACP agent on the official SDK. Its prompt says what to do. */
import { agent, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

agent({ name: "test" })
  .onRequest(methods.agent.initialize, () => ({ protocolVersion: PROTOCOL_VERSION }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: "s" }))
  .onRequest(methods.agent.session.prompt, async ({ params: { sessionId, prompt: [{ text }] }, client }) => {
    const send = (update) => client.notify(methods.client.session.update, { sessionId, update });
    const say = (text) => send({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
    await say("Let me see.");
    if (text.endsWith("crash")) {
      console.error("out of cheese");
      Deno.exit(3);
    }
    if (text.endsWith("hang")) {
      await Deno.writeTextFile("started", "");
      await new Promise(() => {});
    }
    await send({ sessionUpdate: "tool_call", toolCallId: "t", title: "Write" });
    const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
    const request = { sessionId, toolCall: { toolCallId: "t" }, options };
    const { outcome } = await client.request(methods.client.session.requestPermission, request);
    await say(`${outcome.optionId}, `);
    await say(await Deno.writeTextFile("made", "").then(() => "wrote", () => "could not write"));
    return { stopReason: "end_turn" };
  })
  .connect(ndJsonStream(Deno.stdout.writable, Deno.stdin.readable));
