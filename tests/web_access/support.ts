/** A loopback server that notes each request as `{url, headers, body}`. */
export function serve(handle, options = {}) {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, ...options }, async (request) => {
    const text = await request.text();
    const seen = { url: new URL(request.url), headers: request.headers, body: text && JSON.parse(text) };
    requests.push(seen);
    return handle(seen);
  });
  const { port } = server.addr;
  const close = () => Promise.race([server.shutdown(), server.unref()]);
  return { port, url: `http://127.0.0.1:${port}`, requests, [Symbol.asyncDispose]: close };
}
