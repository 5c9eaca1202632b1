/** One initialised session with a server, over either kind of transport. */
// @ts-types="@modelcontextprotocol/sdk/client/index"
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
// @ts-types="@modelcontextprotocol/sdk/client/streamableHttp"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  type ElicitRequestParams,
  ElicitRequestSchema,
  type ElicitResult,
  ListRootsRequestSchema,
  McpError,
  type Root,
} from "@modelcontextprotocol/sdk/types.js";
import { type Context, messageOf } from "tenon";
import { atMost } from "../../../lib/abort/mod.ts";
import { hostAndPort } from "../../../lib/hosts/mod.ts";
import { tail } from "../../../lib/text/mod.ts";
import type { Spawner } from "../../machines/subprocess/mod.ts";
import { explain, laterRevision, masked, statusOf } from "./_errors.ts";
import { boundedFetch } from "./_fetch.ts";
import { LineTransport, TOO_LARGE } from "./_lines.ts";
import { Authorization, Refusal, usesOAuth } from "./_oauth.ts";
import type { HttpEndpoint, McpServer, StdioEndpoint } from "./mod.ts";

/** How long a server has to end its session by itself. */
const FAREWELL_MS = 500;

/** Tenon's side of a link. */
export interface Host extends Pick<Spawner, "spawn"> {
  ctx: Context<["app"]>;
  warn(message: string): void;
  /** How the user signs in to the server, as a clause. */
  howToSignIn: string;
  elicit(request: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult>;
  /** Nothing if the server is not to be told any. */
  roots(server: McpServer): Promise<Root[] | undefined>;
}

export class Link {
  readonly client: Client;
  /** Resolves, to the reason, when the link has been lost or closed. */
  readonly lost: Promise<string>;
  /** Set from that moment on. */
  problem?: string;
  /** For a server that may ask for OAuth. */
  readonly authorization?: Authorization;
  #host: Host;
  #server: McpServer;
  #hasRoots = false;
  #announce: (problem: string) => void;
  #opening?: Promise<void>;
  #release?: () => Promise<void>;
  #closing?: Promise<void>;
  #stderr = "";

  constructor(host: Host, server: McpServer) {
    this.#host = host;
    this.#server = server;
    const capabilities = { elicitation: { form: {}, url: {} } };
    this.client = new Client({ name: "tenon", version: host.ctx.app.version }, { capabilities });
    this.client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => host.elicit(params, signal));
    ({ promise: this.lost, resolve: this.#announce } = Promise.withResolvers<string>());
    if (usesOAuth(server)) this.authorization = new Authorization(host.ctx, server, host.howToSignIn);
  }

  /** It has no deadline of its own: `close` ends the wait. */
  async open(): Promise<void> {
    const server = this.#server;
    if (await this.#host.roots(server)) {
      this.#hasRoots = true;
      this.client.registerCapabilities({ roots: { listChanged: true } });
      this.client.setRequestHandler(
        ListRootsRequestSchema,
        async () => ({ roots: await this.#host.roots(server) ?? [] }),
      );
    }
    if (this.problem) return;
    const opened = server.transport === "stdio" ? this.#opening = this.#spawn(server) : this.#dial(server);
    await opened.catch((error) => Promise.reject(laterRevision(error) ?? error));
  }

  rootsChanged(): void {
    // A server that does not hear it is one that is going, and its successor asks.
    if (this.#hasRoots) this.client.sendRootsListChanged().catch(() => {});
  }

  /** Fails every request under way, and resolves once the server's process is gone. The first `problem` stands. */
  close(problem: string): Promise<void> {
    if (this.problem === undefined) {
      const lastWords = masked(this.#host.ctx, this.#stderr).trim().split("\n").slice(-8).join("\n  ");
      this.#announce(
        this.problem = lastWords ? `${problem}. Its last lines on stderr:\n  ${lastWords}` : `${problem}.`,
      );
    }
    return this.#closing ??= (async () => {
      if (!this.#release) await this.#opening?.catch(() => {});
      await (this.#release?.() ?? this.client.close());
    })();
  }

  async #spawn({ command, args = [], env, cwd = this.#host.ctx.app.cwd }: StdioEndpoint): Promise<void> {
    const child = await this.#host.spawn({ argv: [command, ...args], cwd, env, stdin: "piped" });
    if (this.problem) return await child.terminate();

    const [stdin, encoder] = [child.stdin!.getWriter(), new TextEncoder()];
    // A write fails when the server has gone, and its exit then says more.
    const transport = new LineTransport(child.stdout, (line) => stdin.write(encoder.encode(line)).catch(() => {}));
    const exited = child.done.then(
      ({ exitCode, signal }) => signal ? `it was killed by ${signal}` : `it exited with status ${exitCode}`,
      messageOf,
    );
    this.#release = async () => {
      await this.client.close();
      stdin.close().catch(() => {});
      await atMost(FAREWELL_MS, exited);
      await child.terminate();
    };
    const drained = (async () => {
      for await (
        const text of child.stderr.pipeThrough(new TextDecoderStream() as TransformStream<Uint8Array, string>)
      ) {
        this.#stderr = tail(this.#stderr + text, 2000);
      }
    })().catch(() => {});

    const initialized = this.client.connect(transport, NO_TIMEOUT);
    transport.ended!
      .then(async () => await atMost(2000, drained.then(() => exited)) ?? "it closed its output", messageOf)
      .then((problem) => this.close(problem));
    await initialized;
  }

  async #dial({ transport: kind, url: href, headers }: HttpEndpoint): Promise<void> {
    const url = URL.parse(href);
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("its url must start with http:// or https://");
    this.#host.ctx.app.grants?.check("net", hostAndPort(url));
    const send = boundedFetch(() => this.close(TOO_LARGE));
    const options = { requestInit: { headers: headersOf(headers) }, fetch: this.authorization?.around(send) ?? send };
    const connectSse = async (): Promise<void> => {
      const { SSEClientTransport } = await import("@modelcontextprotocol/sdk/client/sse.js");
      await this.client.close();
      if (!this.problem) await this.client.connect(new SSEClientTransport(url, options), NO_TIMEOUT);
    };
    if (kind === "sse") await connectSse();
    else {
      const transport = new StreamableHTTPClientTransport(url, options);
      this.#release = async () => {
        await atMost(FAREWELL_MS, transport.terminateSession().catch(() => {}));
        await this.client.close();
      };
      await this.client.connect(transport, NO_TIMEOUT).catch(async (error) => {
        // Entries seldom say which HTTP transport they mean, and this is how a server of the older one answers.
        if (![400, 404, 405].includes(statusOf(error)!) || laterRevision(error)) throw error;
        await connectSse().catch(() => Promise.reject(error));
      });
    }

    // HTTP has no end that says the server is gone, so after any trouble, ask it.
    let probe: Promise<unknown> | undefined;
    this.client.onerror = () => {
      probe ??= this.client.ping()
        .catch((error) =>
          error instanceof McpError || error instanceof Refusal ? undefined : this.close(explain(this.#host.ctx, error))
        )
        .finally(() => probe = undefined);
    };
  }
}

export const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

function headersOf(given: HttpEndpoint["headers"]): Headers {
  try {
    return new Headers(given);
  } catch {
    throw new Error('its "headers" hold a character that HTTP does not allow'); // The cause would quote the secret.
  }
}
