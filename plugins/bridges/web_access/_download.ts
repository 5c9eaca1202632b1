/** One page over HTTP. `fetch` cannot be told which address to connect to, so this uses `node:http`. */
import { lookup } from "node:dns";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { messageOf, TenonError } from "tenon";
import type { Grants } from "../../../kernel/boot/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { proxyFor } from "../../../lib/addresses/mod.ts";
import { hostAndPort } from "../../../lib/hosts/mod.ts";
import { clip } from "../../../lib/text/mod.ts";
import { checkedAddresses } from "./_addresses.ts";
import type { Resolver } from "../../policy/sandbox/mod.ts";
import type { Page } from "./mod.ts";

interface Options {
  allowPrivate: readonly string[];
  trustProxy: boolean;
  maxBytes: number;
  maxChars: number;
  maxRedirects: number;
  version: string;
  grants?: Grants;
  resolver?: Resolver;
  signal: AbortSignal;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT_TYPES = /^(text\/|application\/([\w.-]+\+)?(x-)?(json|ndjson|xml|javascript|typescript|yaml|toml|sh)$|$)/;

export async function download(start: URL, options: Options): Promise<Page> {
  try {
    for (let url = start, hops = 0;; hops++) {
      const response = await request(url, options);
      try {
        const { location } = response.headers;
        if (!location || !REDIRECTS.includes(response.statusCode!)) return await pageOf(url, response, options);
        if (hops === options.maxRedirects) throw new Error(`it redirects more than ${hops} times.`);
        url = follow(url, location);
      } finally {
        response.destroy();
      }
    }
  } catch (cause) {
    options.signal.throwIfAborted();
    if (cause instanceof TenonError) throw cause;
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new TenonError("WEB_FETCH_FAILED", `Cannot fetch ${start}: ${reason}`, { cause });
  }
}

async function request(url: URL, options: Options): Promise<IncomingMessage> {
  const { grants, version, signal } = options;
  grants?.check("net", hostAndPort(url));
  const proxy = proxyFor(url)?.href;
  const proxyEnv = proxy && { http_proxy: proxy, https_proxy: proxy };
  const addresses = await unlessAborted(addressesOf(url, options, !!proxyEnv), signal);
  signal.throwIfAborted();
  const found = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const { Agent, get } = url.protocol === "https:" ? https : http;
  return new Promise((resolve, reject) =>
    get(url, {
      // A pooled connection could be to an address that this fetch has not checked.
      agent: new Agent({ proxyEnv } as http.AgentOptions),
      lookup(host, wanted, done) {
        if (host !== url.hostname) return lookup(host, wanted, done); // The proxy's own name.
        if (!found.length) return reject(new Error("its host has no address."));
        queueMicrotask(() => wanted.all ? done(null, found) : done(null, found[0].address, found[0].family));
      },
      headers: {
        "user-agent": `tenon/${version}`,
        "accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
        "accept-encoding": "gzip, br",
      },
      signal,
    }, resolve).on("error", reject)
  );
}

/** On some networks only the proxy can resolve names, and then nothing can be checked here. */
function addressesOf(url: URL, options: Options, hasProxy: boolean): Promise<readonly string[]> {
  return checkedAddresses(url, options.allowPrivate, options.resolver).catch((error) => {
    if (!hasProxy || error.code !== "WEB_FETCH_FAILED") throw error;
    if (options.trustProxy) return [];
    const way = 'If only the proxy can resolve names, the user can set trustProxy in the row "web-fetch".';
    throw new TenonError(error.code, `${error.message}\n${way}`, { cause: error });
  });
}

/** What was approved is one origin, so another takes a call of its own. */
function follow(from: URL, location: string): URL {
  const to = new URL(location, from);
  if (to.origin === from.origin && !to.username && !to.password) return to;
  throw new TenonError("WEB_REDIRECTED", `${from} redirects to ${clip(to.href, 2048)}. Fetch that if you want it.`);
}

async function pageOf(url: URL, response: IncomingMessage, { maxBytes, maxChars }: Options): Promise<Page> {
  const contentType = response.headers["content-type"] ?? "";
  const type = contentType.split(";")[0].trim().toLowerCase();
  if (!TEXT_TYPES.test(type)) {
    const problem = `it is ${clip(type, 100)}, not text (HTTP ${response.statusCode})`;
    throw new TenonError("WEB_NOT_TEXT", `Cannot fetch ${url}: ${problem}.`);
  }
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of decompressed(response)) {
    chunks.push(chunk);
    if ((size += chunk.length) > maxBytes) break;
  }
  const isHtml = type.includes("html");
  const text = decode(await new Blob(chunks).slice(0, maxBytes).bytes(), contentType, isHtml);
  if (text.includes("\0")) throw new TenonError("WEB_NOT_TEXT", `Cannot fetch ${url}: it is binary, not text.`);
  const { body, cut } = isHtml
    ? (await import("./_markdown.ts")).toMarkdown(text, url, maxChars)
    : { body: text, cut: false };
  const truncated = cut || size > maxBytes || body.length > maxChars;
  return { url: url.href, statusCode: response.statusCode!, body: clip(body, maxChars), truncated };
}

function decompressed(response: IncomingMessage): Readable {
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "";
  if (!["gzip", "deflate", "br"].includes(encoding)) return response;
  // A failure reaches the reader of the last stream.
  return pipeline(response, encoding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

/** In the charset that the server or the page declares. */
function decode(bytes: Uint8Array, contentType: string, isHtml: boolean): string {
  const meta = isHtml ? new TextDecoder().decode(bytes.subarray(0, 1024)).match(/<meta[^>]+charset[^>]*/i)?.[0] : "";
  return new TextDecoder(`${contentType} ${meta}`.match(/charset=["']?([\w-]+)/i)?.[1]).decode(bytes);
}
