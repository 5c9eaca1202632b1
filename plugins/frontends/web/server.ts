/** `tenon web`: an HTTP server that lets in only whoever holds this launch's token. Other plugins give it routes. */
import { type Context, messageOf, Registry, TenonError } from "tenon";
import * as z from "zod";
import { print } from "../../../kernel/boot/mod.ts";
import { conversation, startOptions } from "../../core/conversation/mod.ts";
import { openBrowser } from "../../machines/subprocess/mod.ts";
import { Gate, isLoopback, refusal } from "./_gate.ts";
import type { Handler, WebServer } from "./mod.ts";

export const name = "web/server";
export const inject = ["app"] as const;
export const Config = z.object({
  host: z.string().default("127.0.0.1").describe("The address to listen on"),
  port: z.int().min(0).max(65535).default(3080).describe("0 picks a free one"),
  open: z.boolean().default(true).describe("Open the page in the default browser"),
  trustedHosts: z.array(z.string().toLowerCase()).default([]).describe("Other names, as host[:port], that reach it"),
  continue: z.boolean().optional().describe("Open this folder's last conversation"),
  resume: z.string().optional().describe("Open the conversation with this id"),
  fork: z.string().optional().describe("Open a copy of the conversation with this id"),
});

const HEADERS = {
  "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' blob: data:; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

/** One for the process, so that open pages outlive a change to this row. */
const gate = new Gate();
let hasOpened = false;

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const routes = new Registry<Handler>("route");
  const sockets = new Set<WebSocket>();

  function route(request: Request, { remoteAddr }: Deno.ServeHandlerInfo<Deno.NetAddr>): ReturnType<Handler> {
    const url = URL.parse(request.url);
    if (url?.protocol !== "http:" || url.host !== URL.parse(`http://${request.headers.get("host")}`)?.host) {
      return refusal(403, "The Host header does not name this server.");
    }
    const stopped = gate.stop(request, url, config.trustedHosts);
    if (stopped) return stopped;
    const folders = [...url.pathname.matchAll(/\//g)].map(({ index }) => url.pathname.slice(0, index + 1)).reverse();
    const handler = [url.pathname, ...folders, "fallback"].map((path) => routes.get(ctx.scope, path)).find(Boolean);
    const local = isLoopback(url.hostname) && isLoopback(remoteAddr.hostname);
    return handler?.(request, { local }) ?? refusal(404, "There is nothing here.");
  }

  async function respond(request: Request, info: Deno.ServeHandlerInfo<Deno.NetAddr>): Promise<Response> {
    const response = await Promise.try(route, request, info).catch((error) => refusal(500, messageOf(error)));
    if (response.status !== 101) { for (const pair of Object.entries(HEADERS)) response.headers.set(...pair); }
    return response;
  }

  ctx.provide("webServer", (caller): WebServer => ({
    register: (path, handler) => routes.add(caller, path, handler),
    registerFallback: (handler) => routes.add(caller, "fallback", handler),
    registerUpgrade: (path, connect) =>
      routes.add(caller, path, (request) => {
        if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") return refusal(426, "Open a WebSocket.");
        const url = new URL(request.url);
        const { socket, response } = Deno.upgradeWebSocket(request);
        const close = caller.effect(() => (sockets.add(socket), () => sockets.delete(socket) && socket.close()));
        socket.addEventListener("open", () => connect(socket, url));
        socket.addEventListener("close", close);
        return response;
      }),
  }));

  ctx.app.run(async (signal) => {
    const server = listen(config, signal, respond);
    const session = hasOpened ? undefined : await firstSession(ctx, config);
    const { hostname, port } = server.addr;
    const host = /^(0\.0\.0\.0|::)$/.test(hostname) ? "127.0.0.1" : hostname.replace(/.*:.*/, "[$&]");
    const urlWith = (token: string) =>
      `http://${host}:${port}/?${new URLSearchParams({ token, ...session && { session } })}`;
    print(`${urlWith(gate.token)}\n`);
    if (config.open && !hasOpened) await openBrowser(ctx, urlWith(gate.issueTicket()));
    hasOpened = true;
    signal.addEventListener("abort", () => sockets.forEach((socket) => socket.close()));
    await server.finished;
    return 0;
  });
}

/** The id of the session that `-c`, `--resume` or `--fork` names. */
async function firstSession(ctx: Context<["app"]>, start: z.infer<typeof Config>): Promise<string | undefined> {
  const options = await startOptions(ctx, start);
  return options.resume || options.fork ? (await conversation(ctx).open(options)).id : undefined;
}

function listen(
  { host: hostname, port }: z.infer<typeof Config>,
  signal: AbortSignal,
  handler: Deno.ServeHandler<Deno.NetAddr>,
): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ hostname, port, signal, onListen() {} }, handler);
  } catch (cause) {
    const problem = cause instanceof Deno.errors.AddrInUse ? "it is in use" : messageOf(cause);
    const message = `Cannot listen on ${hostname}:${port}: ${problem}. Name another with --port N, or 0 for any.`;
    throw new TenonError("USAGE", message, { cause });
  }
}
