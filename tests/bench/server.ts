/** A scripted model that answers at once, on both wires that the harnesses speak. It reads no request until asked. */
import { framesOf, sse } from "../support/model.ts";

/** `reply(index)` is `{text}` or `{calls}`, as for the tests' model. */
export function serveFast(reply) {
  const model = { url: "", times: [], first: null, last: null, bytes: 0 };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.method !== "POST") return Response.json({ data: [], models: [] });
    model.last = await request.bytes();
    model.first ??= model.last;
    model.bytes += model.last.length;
    const index = model.times.push(performance.now()) - 1;
    const scripted = reply(index, model.last);
    const wire = request.url.endsWith("/responses") ? "responses" : "chat";
    const frames = () => wire === "chat" ? framesOf(scripted, model.last.length) : responsesFrames(scripted, index);
    // A reply that the script reuses is encoded once, so that a long one costs the harness's clock nothing.
    scripted[wire] ??= await sse(frames()).bytes();
    return new Response(scripted[wire], { headers: { "content-type": "text/event-stream" } });
  });
  model.url = `http://127.0.0.1:${server.addr.port}/v1`;
  return Object.assign(model, { [Symbol.asyncDispose]: () => server.shutdown() });
}

function responsesFrames({ text = [], calls = [] }, index) {
  const id = `${Date.now()}_${index}`;
  const message = (content) => ({ type: "message", role: "assistant", id: `msg_${id}`, content });
  const pieces = [text].flat();
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  return [
    { type: "response.created", response: { id } },
    ...calls.map(({ name, args }) => ({
      type: "response.output_item.done",
      item: { type: "function_call", call_id: `call_${id}`, name, arguments: JSON.stringify(args) },
    })),
    ...calls.length ? [] : [
      { type: "response.output_item.added", item: message([]) },
      ...pieces.map((delta) => ({ type: "response.output_text.delta", delta })),
      { type: "response.output_item.done", item: message([{ type: "output_text", text: pieces.join("") }]) },
    ],
    { type: "response.completed", response: { id, usage } },
  ].map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`);
}
