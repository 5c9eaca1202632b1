import { framesOf, refusal, sse } from "../support/model.ts";

export const KEY = "sk-the-right-one";

/** A server under `/v1` that wants `KEY`, and repeats a wrong one as some do. `asked` has the models that it was asked. */
export function serveKeyed() {
  const asked = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    const key = request.headers.get("authorization")?.replace("Bearer ", "");
    if (!/^\/v1\/(models|chat\/completions)$/.test(pathname)) return refusal(404, "Not found");
    if (key !== KEY) return refusal(401, `No such key: ${key}`);
    if (request.method === "GET") return Response.json({ data: ["oak", "ash", "oak-embed"].map((id) => ({ id })) });
    asked.push((await request.json()).model);
    return sse(framesOf({ text: "From the shop." }));
  });
  return { url: `http://127.0.0.1:${server.addr.port}/v1`, asked, [Symbol.asyncDispose]: () => server.shutdown() };
}
