/** A client for `tenon sdk`, run from the built file. */
import { spawn } from "./tenon.ts";

/** `answers` maps the server's requests to their handlers. `onNotification` replaces the keeping of `notifications`. */
export function connect(ws, { args = ["sdk"], answers = {}, onNotification, ...options } = {}) {
  const child = spawn(ws, args, options);
  const writer = child.stdin.getWriter();
  const stderr = new Response(child.stderr).text();
  const [notifications, replies, watchers] = [[], new Map(), new Set()];
  const write = (text) => writer.write(new TextEncoder().encode(text));
  const send = (frame) => write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);

  const reading = (async () => {
    let partial = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      for (const frame of lines.map((line) => JSON.parse(line))) {
        if (!frame.method) replies.get(frame.id)?.(frame);
        else if (frame.id) {
          Promise.try(answers[frame.method], frame.params).then((result) => send({ id: frame.id, result }));
        } else (onNotification ?? notifications.push.bind(notifications))(frame);
        for (const watcher of watchers) if (watcher.test(frame) && watchers.delete(watcher)) watcher.resolve(frame);
      }
    }
  })();

  const client = {
    child,
    stderr,
    notifications,
    write,
    /** Resolves to the whole reply frame. */
    request: (method, params) =>
      new Promise((resolve) => {
        replies.set(replies.size + 1, resolve);
        send({ id: replies.size, method, params });
      }),
    /** Resolves to the next frame that passes `test`. */
    next: (test) => new Promise((resolve) => watchers.add({ test, resolve })),
    idle: (sessionId) => client.next(({ params }) => params?.status === "idle" && params.sessionId === sessionId),
    /** Sends a prompt and waits until the session is idle. */
    async ask(sessionId, text) {
      const idle = client.idle(sessionId);
      const { error } = await client.request("session/prompt", { sessionId, contentBlocks: [{ type: "text", text }] });
      if (error) throw new Error(error.message);
      await idle;
    },
    events: (sessionId) =>
      notifications.filter(({ params }) => params.event && params.sessionId === sessionId).map(({ params }) =>
        params.event
      ),
    async [Symbol.asyncDispose]() {
      await writer.close().catch(() => {});
      await Promise.all([reading, child.status, stderr]);
    },
  };
  return client;
}
