/**
 * Who may come in. A browser sends a host's cookies to all its ports, a server that the agent started included. So the
 * token is swapped for two halves, a cookie and a key that only this origin's pages hold, and the API needs both.
 */

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[?::1\]?|::ffff:127\.0\.0\.1)$/;
const MAX_BODY_BYTES = 64 * 1024 * 1024;
const TICKET_MS = 60_000;

export function isLoopback(hostname: string): boolean {
  return LOOPBACK.test(hostname);
}

export class Gate {
  readonly token = secret();
  #cookie = secret();
  #key = secret();
  #ticket?: { value: string; expires: number };

  /** Stands for the token once, and briefly: for a command line, which other processes can read. */
  issueTicket(): string {
    return (this.#ticket = { value: secret(), expires: Date.now() + TICKET_MS }).value;
  }

  /** The answer to a request that may not go on to a route: a refusal, or the swap of a token. */
  stop(request: Request, url: URL, trustedHosts: readonly string[]): Response | undefined {
    const header = (name: string) => request.headers.get(name);
    if (!isLoopback(url.hostname) && !trustedHosts.some((host) => host === url.host || host === url.hostname)) {
      return refusal(403, "This host name is not trusted; start Tenon with --trusted-host NAME.");
    }
    const origin = header("origin");
    if ((origin !== null && URL.parse(origin)?.host !== url.host) || header("sec-fetch-site") === "cross-site") {
      return refusal(403, "Requests from other sites are refused; paste the URL into the address bar.");
    }

    const cookie = `tenon-${url.port}`;
    if (request.method === "GET" && url.pathname === "/" && this.#redeem(url.searchParams.get("token"))) {
      const session = url.searchParams.get("session");
      const headers = {
        "location": `/#${new URLSearchParams({ key: this.#key, ...session && { session } })}`,
        "set-cookie": `${cookie}=${this.#cookie}; HttpOnly; SameSite=Strict; Path=/`,
      };
      return new Response(null, { status: 303, headers });
    }
    const hasCookie = header("cookie")?.split(/;\s*/).some((pair) => same(pair, `${cookie}=${this.#cookie}`));
    const hasKey = !url.pathname.startsWith("/api/") || same(url.searchParams.get("key"), this.#key);
    if (!(hasCookie && hasKey) && !same(header("authorization"), `Bearer ${this.token}`)) {
      return refusal(401, "Open the URL that `tenon web` printed, with its token.");
    }

    if (request.method === "GET" || request.method === "HEAD") return undefined;
    if (!/^application\/json\s*(;|$)/i.test(header("content-type") ?? "")) {
      return refusal(415, "Send application/json.");
    }
    if (!header("content-length") || header("transfer-encoding")) return refusal(411, "State the Content-Length.");
    if (Number(header("content-length")) > MAX_BODY_BYTES) return refusal(413, "A request may hold 64 MiB at most.");
  }

  #redeem(given: string | null): boolean {
    if (!this.#ticket || !same(given, this.#ticket.value)) return same(given, this.token);
    const { expires } = this.#ticket;
    this.#ticket = undefined;
    return Date.now() < expires;
  }
}

export function refusal(status: number, message: string): Response {
  return new Response(message, { status });
}

function secret(): string {
  return crypto.getRandomValues(new Uint8Array(24)).toHex();
}

/** Takes as long wherever the two differ. */
function same(given: string | null, wanted: string): boolean {
  if (given?.length !== wanted.length) return false;
  return [...wanted].reduce((bits, char, at) => bits | (char.charCodeAt(0) ^ given.charCodeAt(at)), 0) === 0;
}
