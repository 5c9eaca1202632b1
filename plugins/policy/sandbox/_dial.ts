/** The harness's end of a command's connection: judged by the gate, then made directly or through the user's proxy. */
import { Buffer } from "node:buffer";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import type { Duplex } from "node:stream";
import { messageOf, TenonError } from "tenon";
import { addressesOf, isPublic, literalAddress, proxyFor } from "../../../lib/addresses/mod.ts";
import { hostAndPort, isLoopback } from "../../../lib/hosts/mod.ts";
import type { Gate } from "./_gate.ts";

/** Through `proxy` if there is one; else to one of `addresses`, since a second look-up may answer differently. */
export interface Route {
  url: URL;
  proxy?: URL;
  addresses: readonly string[];
}

/** Nothing is looked up until the name is allowed: a query alone can carry data out. */
export async function routeTo(gate: Gate, url: URL): Promise<Route> {
  const host = hostAndPort(url);
  await pass(gate, host);
  if (isLoopback(host)) return { url, addresses: ["127.0.0.1", "::1"] };
  const proxy = proxyFor(url);
  const literal = literalAddress(url.hostname);
  if (literal) return { url, proxy, addresses: [literal] };

  const resolver = gate.resolver ?? { resolve: addressesOf };
  // On some networks only the proxy can resolve names.
  const found = await resolver.resolve(url.hostname).catch((error) => proxy ? [] : Promise.reject(error));
  if (found.length === 0 && !proxy) throw new Error("it has no address");
  const inner = found.find((address) => !isPublic(address));
  const open = found.filter(isPublic);
  if (inner === undefined || (open.length && !proxy)) return { url, proxy, addresses: open };
  const address = inner.includes(":") ? `[${inner}]` : inner;
  await pass(gate, address + host.slice(url.hostname.length), `${url.hostname} leads to this private address`);
  return { url, proxy, addresses: [inner] };
}

async function pass(gate: Gate, host: string, reason?: string): Promise<void> {
  const denial = await gate.denial(host, reason);
  if (denial) throw new TenonError("HOST_DENIED", denial);
}

/** A plain stream of bytes to the route's host. */
export function dial(route: Route): Promise<Duplex> {
  const host = hostAndPort(route.url);
  return new Promise((resolve, reject) => {
    if (!route.proxy) {
      const found = route.addresses.map((address) => ({ address, family: net.isIP(address) }));
      const socket = net.connect({
        host: "checked",
        port: Number(host.slice(route.url.hostname.length + 1)),
        lookup: (_name, _options, done) => queueMicrotask(() => done(null, found)),
        autoSelectFamily: true,
        allowHalfOpen: true,
        noDelay: true,
      });
      return socket.on("connect", () => resolve(socket)).on("error", reject);
    }
    askProxy(route.proxy, { method: "CONNECT", path: host, headers: { host } })
      .on("connect", ({ statusCode }, socket, early) => {
        socket.on("error", reject).unshift(early);
        if (statusCode === 200) return resolve(socket);
        socket.destroy(new Error(`the user's proxy answered ${statusCode}`));
      }).on("error", (error) => reject(new Error(`the user's proxy failed: ${whyNot(error)}`))).end();
  });
}

export function askProxy(proxy: URL, options: http.RequestOptions): http.ClientRequest {
  if (!/^https?:$/.test(proxy.protocol)) throw new Error(`the user's proxy is ${proxy.protocol}//, not http://`);
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { ...options.headers, ...proxy.username && { "proxy-authorization": `Basic ${login}` } };
  return (proxy.protocol === "https:" ? https : http).request(proxy.origin, { ...options, headers, agent: false });
}

export function whyNot(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}
