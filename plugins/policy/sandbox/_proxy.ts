/** Carries connections across the sandbox's wall: as an HTTP proxy, or port to port. */
import { Buffer } from "node:buffer";
import { once } from "node:events";
import http from "node:http";
import { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { codeOf } from "tenon";
import { hostAndPort, isLoopback, parseHost } from "../../../lib/hosts/mod.ts";
import { askProxy, dial, type Route, routeTo, whyNot } from "./_dial.ts";
import type { Gate } from "./_gate.ts";
import type { Connection, Instance } from "./_instance.ts";

/** Headers that are about one hop. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|upgrade|te)$/i;

export function serveProxy(connection: Connection, gate: Gate, instance: Instance): void {
  /** A server in the sandbox comes before the user's on the same port. */
  async function reach(url: URL): Promise<Route | Duplex> {
    const host = hostAndPort(url);
    const inner = isLoopback(host) && await instance.connect(parseHost(host)!.port!).catch(() => undefined);
    return inner ? streamOf(inner) : await routeTo(gate, url);
  }

  function failure(host: string, error: unknown): { status: number; text: string } {
    if (codeOf(error) === "HOST_DENIED") return { status: 403, text: `${whyNot(error)}\n` };
    const message = `The sandbox allows ${host}, but could not reach it: ${whyNot(error)}.`;
    gate.tell(message);
    return { status: 502, text: `${message}\n` };
  }

  async function tunnel({ url: host = "" }: http.IncomingMessage, client: Duplex, early: Uint8Array): Promise<void> {
    try {
      if (!parseHost(host)?.port) return void client.end("HTTP/1.1 400 Bad Request\r\n\r\n");
      const target = await reach(urlOf("https", host));
      const server = target instanceof Duplex ? target : await dial(target);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      server.write(early);
      join(client, server);
    } catch (error) {
      const { status, text } = failure(host, error);
      client.end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\n\r\n${text}`, () => client.destroy());
    }
  }

  async function forward(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    // A server that listens nowhere drops the connection after each response, and a client must know not to use it again.
    response.shouldKeepAlive = false;
    const url = URL.parse(request.url!);
    if (url?.protocol !== "http:") return void response.writeHead(400).end("This is the sandbox's proxy.\n");
    try {
      const outgoing = await requestTo(await reach(url), url, request);
      response.on("close", () => outgoing.destroy());
      request.pipe(outgoing.on("error", () => {}));
      const [reply] = await once(outgoing, "response") as http.IncomingMessage[];
      response.writeHead(reply.statusCode!, passable(reply.headers));
      await pipeline(reply, response);
    } catch (error) {
      if (response.headersSent || response.destroyed) return void response.destroy();
      const { status, text } = failure(hostAndPort(url), error);
      response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text);
    }
  }

  http.createServer({ requireHostHeader: false }, forward).on("connect", tunnel).emit(
    "connection",
    streamOf(connection),
  );
}

/** Joins a connection to a port of the sandbox's loopback to the same port of the user's machine. */
export async function servePort(connection: Connection, gate: Gate, host: string): Promise<void> {
  try {
    const server = await dial(await routeTo(gate, urlOf("http", host)));
    join(streamOf(connection), server);
  } catch (error) {
    if (codeOf(error) !== "HOST_DENIED") gate.tell(`Nothing answers on the user's ${host}: ${whyNot(error)}.`);
    await connection.close();
  }
}

export function join(a: Duplex, b: Duplex): void {
  for (const [from, to] of [[a, b], [b, a]]) {
    from.pipe(to);
    from.on("error", () => to.destroy());
    // After a clean end, the other side may still have bytes to pass on.
    from.on("close", () => from.readableEnded || to.destroy());
  }
  if (a.destroyed || b.destroyed) [a, b].forEach((side) => side.destroy());
}

export function streamOf(connection: Connection): Duplex {
  return new Duplex({
    highWaterMark: 2 ** 19,
    read() {
      connection.receive().then((bytes) => this.push(bytes ?? null), (error) => this.destroy(error));
    },
    writev: (chunks, done) =>
      void connection.send(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done),
    final: (done) => void connection.send().then(() => done(), done),
    destroy: (error, done) => void connection.close().then(() => done(error)),
  }).on("error", () => {});
}

async function requestTo(target: Route | Duplex, url: URL, from: http.IncomingMessage): Promise<http.ClientRequest> {
  // The host that was judged is the one that is named.
  const options = { method: from.method, headers: { ...passable(from.headers), host: url.host } };
  const path = url.pathname + url.search;
  if (!(target instanceof Duplex) && target.proxy) {
    return askProxy(target.proxy, { ...options, path: url.origin + path });
  }
  const socket = target instanceof Duplex ? target : await dial(target);
  return http.request({ ...options, path, createConnection: () => socket });
}

function passable(headers: http.IncomingHttpHeaders): http.IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function urlOf(scheme: string, host: string): URL {
  return new URL(`${scheme}://${host}`);
}
