/** Where a sign-in comes back: to a port on the loopback or, if the browser is on another machine, pasted by hand. */
import { messageOf } from "tenon";
import { atMost } from "../../../lib/abort/mod.ts";
import { isLoopback } from "../../../lib/hosts/mod.ts";
import type { OAuthOptions, Person } from "./mod.ts";

const PATIENCE_MS = 15 * 60_000;
const PASTE = "If the browser is on another machine, it ends on a page that does not load: paste that page's address.";

export class Redirect implements AsyncDisposable {
  readonly uri: string;
  /** Tells the answer to this sign-in from anything else that reaches the port. */
  readonly state: string = crypto.randomUUID();
  #server: Deno.HttpServer<Deno.NetAddr>;
  #arrival = Promise.withResolvers<URLSearchParams>();

  constructor({ callbackPort, redirectUri }: OAuthOptions) {
    const fixed = redirectUri ?? (callbackPort && `http://localhost:${callbackPort}/callback`);
    const url = URL.parse(fixed || "http://127.0.0.1:0/callback");
    if (url?.protocol !== "http:" || !isLoopback(url.hostname)) {
      throw new Error(
        'its "redirectUri" must be an http address on this machine, such as http://localhost:8080/callback',
      );
    }
    const [hostname, port] = [url.hostname === "[::1]" ? "::1" : "127.0.0.1", Number(url.port || 80)];
    try {
      this.#server = Deno.serve({ hostname, port, onListen() {} }, (request) => this.#respond(request));
    } catch (error) {
      throw new Error(`cannot listen on ${url.host} for the browser's answer: ${messageOf(error)}`);
    }
    this.uri = fixed || `http://127.0.0.1:${this.#server.addr.port}/callback`;
  }

  /** The query of the answer, whichever way it comes first. */
  async wait(person: Person, name: string, url: string): Promise<URLSearchParams> {
    const over = new AbortController();
    const pasted = async (question: string): Promise<URLSearchParams> => {
      const [{ custom }] = await person.ask([{ id: "redirect", header: "MCP", question, url }], over.signal);
      if (!custom) throw new Error("it was cancelled");
      return this.#answerIn(custom) ?? await pasted(`That is not the address that this sign-in ends on.\n${PASTE}`);
    };
    try {
      const ways = [this.#arrival.promise, pasted(`Sign in to "${name}" at ${new URL(url).host}.\n${PASTE}`)];
      const answer = await atMost(PATIENCE_MS, Promise.race(ways));
      if (answer) return answer;
      throw new Error("no answer came in 15 minutes");
    } finally {
      over.abort();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  #respond(request: Request): Response {
    const answer = this.#answerIn(request.url);
    if (!answer) return new Response("This is not the sign-in that Tenon is waiting for.", { status: 400 });
    this.#arrival.resolve(answer);
    return new Response("Tenon has the answer. You can close this page.");
  }

  #answerIn(address: string): URLSearchParams | undefined {
    const query = new URLSearchParams(address.trim().replace(/^[^?]*\?|#.*/g, ""));
    return query.get("state") === this.state ? query : undefined;
  }
}
