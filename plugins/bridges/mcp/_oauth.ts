/**
 * The OAuth tokens of one server: sent, refreshed and kept. The SDK's transports could do that, but they would send
 * the entry's own headers to the authorization server, and begin a sign-in where there is nobody to finish it.
 */
// @ts-types="@modelcontextprotocol/sdk/client/auth"
import { extractWWWAuthenticateParams, refreshAuthorization } from "@modelcontextprotocol/sdk/client/auth.js";
import type { AuthorizationServerMetadata, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport";
import { type Context, messageOf } from "tenon";
import { isPublic, literalAddress } from "../../../lib/addresses/mod.ts";
import { hostAndPort, isLoopback } from "../../../lib/hosts/mod.ts";
import { sha256 } from "../../../lib/text/mod.ts";
import type { CredentialRecord } from "../../core/credentials/mod.ts";
import { boundedFetch } from "./_fetch.ts";
import type { HttpEndpoint, McpServer } from "./mod.ts";

const REQUEST_MS = 30_000;
const EARLY_MS = 30_000;
/** The errors after which a refresh token will never work. After any other, it is kept. */
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];

/** What a server says that it wants when it refuses a request. */
export interface Challenge {
  resourceMetadataUrl?: string;
  scope?: string;
}

export interface SignIn extends CredentialRecord {
  version: 1;
  secrets: { MCP_ACCESS_TOKEN?: string; MCP_REFRESH_TOKEN?: string; MCP_CLIENT_SECRET?: string };
  /** What the next sign-in asks for. */
  wanted: Challenge;
  /** Where the tokens came from. They go back there alone, whatever the server says later. */
  grant?: {
    issuer: string;
    metadata?: AuthorizationServerMetadata;
    client: { client_id: string; token_endpoint_auth_method?: string };
    resource?: string;
  };
  refreshAt?: number;
}

/** The server did not take a request, and may after a sign-in. */
export class Refusal extends Error {}

export function usesOAuth(server: McpServer): server is McpServer & HttpEndpoint {
  if (server.transport === "stdio" || server.oauth === false) return false;
  return !Object.keys(server.headers ?? {}).some((name) => name.toLowerCase() === "authorization");
}

export class Authorization {
  /** Of the latest refusal. */
  challenge?: Challenge;
  #name: Promise<string>;
  #howToSignIn: string;

  constructor(readonly ctx: Context<["app"]>, readonly server: McpServer & HttpEndpoint, howToSignIn: string) {
    // By address, since any file can give any server a name.
    const address = URL.parse(server.url)?.href ?? server.url;
    this.#name = sha256(address).then((digest) => `mcp/oauth/${digest.slice(0, 32)}`);
    this.#howToSignIn = howToSignIn;
  }

  /** `send` with the access token, which is refreshed when it is about to expire or is refused. */
  around(send: FetchLike): FetchLike {
    const sendWith = (signIn: SignIn | undefined, ...[url, init]: Parameters<FetchLike>) => {
      const headers = new Headers(init?.headers);
      if (signIn?.secrets.MCP_ACCESS_TOKEN) headers.set("Authorization", `Bearer ${signIn.secrets.MCP_ACCESS_TOKEN}`);
      return send(url, { ...init, headers });
    };
    return async (url, init) => {
      const stored = await this.read();
      // The farewell is not waited for, and a refresh that an exit cuts short may lose the only token.
      const mayRefresh = init?.method !== "DELETE" && stored?.secrets.MCP_REFRESH_TOKEN;
      const isDue = mayRefresh && Date.now() >= (stored.refreshAt ?? Infinity);
      let response = await sendWith(isDue ? await this.#refresh(stored) : stored, url, init);
      if (response.status === 401 && mayRefresh && !isDue) {
        await response.body?.cancel();
        response = await sendWith(await this.#refresh(stored), url, init);
      }
      return await this.#unlessRefused(response);
    };
  }

  async read(): Promise<SignIn | undefined> {
    return await this.ctx.get("credentials")?.record<SignIn>(await this.#name, 1);
  }

  async update(
    change: (stored?: SignIn) => SignIn | undefined | Promise<SignIn | undefined>,
  ): Promise<SignIn | undefined> {
    const credentials = this.ctx.get("credentials");
    if (!credentials) throw new Error('its tokens need the row "credentials"; enable it');
    return await credentials.update<SignIn>(await this.#name, 1, change);
  }

  /** Keeps what the server asked for, so that `tenon mcp login` in another process asks for it too. */
  async remember(): Promise<void> {
    await this.update((stored) => ({ version: 1, secrets: {}, ...stored, wanted: this.wanted(stored) }));
  }

  /** More access is asked for on top of what there was. */
  wanted(stored?: SignIn): Challenge {
    const resourceMetadataUrl = this.challenge?.resourceMetadataUrl ?? stored?.wanted.resourceMetadataUrl;
    return { resourceMetadataUrl, scope: joinScopes(stored?.wanted.scope, this.challenge?.scope) };
  }

  /** The server chooses these addresses, so it must not be able to aim Tenon at what only this machine can reach. */
  check(address: string | URL): URL {
    const url = new URL(address);
    if (isPrivate(url) && !isPrivate(new URL(this.server.url))) {
      throw new Error(`it names ${url.origin} for OAuth, which is on this machine or its private network`);
    }
    if (url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname))) return url;
    throw new Error(`OAuth needs https, not ${url.protocol}//${url.host}`);
  }

  /** For requests about OAuth itself. */
  fetch: FetchLike = (address, init) => {
    const url = this.check(address);
    this.ctx.app.grants?.check("net", hostAndPort(url));
    return boundedFetch()(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });
  };

  /** A refresh token may work only once, so this holds the store, and first looks whether another has been quicker. */
  #refresh(seen: SignIn): Promise<SignIn | undefined> {
    return this.update(async (stored) => {
      const { MCP_REFRESH_TOKEN: refreshToken, MCP_CLIENT_SECRET: client_secret } = stored?.secrets ?? {};
      if (!stored?.grant || !refreshToken || JSON.stringify(stored) !== JSON.stringify(seen)) return stored;
      const { issuer, client, ...grant } = stored.grant;
      const options = { ...grant, clientInformation: { ...client, client_secret }, refreshToken, fetchFn: this.fetch };
      try {
        return withTokens(stored, await refreshAuthorization(issuer, options));
      } catch (error) {
        if (FINAL.includes(Object(error).errorCode)) return { version: 1, secrets: {}, wanted: stored.wanted };
        throw new Error(`its sign-in could not be refreshed: ${reasonOf(error)}`);
      }
    });
  }

  async #unlessRefused(response: Response): Promise<Response> {
    if (response.status !== 401 && response.status !== 403) return response;
    const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    if (response.status === 403 && error !== "insufficient_scope") return response;
    await response.body?.cancel();
    this.challenge = { scope, resourceMetadataUrl: resourceMetadataUrl?.href };
    if (response.status === 403) {
      throw new Refusal(`it needs more access (${scope ?? "HTTP 403"}); ${this.#howToSignIn}`);
    }
    const otherwise = resourceMetadataUrl ? "" : '. If it has no OAuth, put a token in its "headers"';
    throw new Refusal(`it refused access (HTTP 401); ${this.#howToSignIn}${otherwise}`);
  }
}

/** Any other name needs a certificate, which a private service would not have for it. */
function isPrivate({ hostname }: URL): boolean {
  const address = literalAddress(hostname);
  return address ? !isPublic(address) : /(^|\.)localhost\.?$/.test(hostname);
}

export function withTokens(signIn: SignIn, { access_token, refresh_token, expires_in }: OAuthTokens): SignIn {
  // The error of `Headers` would quote it.
  if (!/^[!-~]+$/.test(access_token)) throw new Error("the access token holds a character that HTTP does not allow");
  const lifetime = (expires_in ?? 0) * 1000;
  return {
    ...signIn,
    secrets: { ...signIn.secrets, MCP_ACCESS_TOKEN: access_token, MCP_REFRESH_TOKEN: refresh_token },
    refreshAt: lifetime ? Date.now() + lifetime - Math.min(EARLY_MS, lifetime / 2) : undefined,
  };
}

export function joinScopes(...lists: (string | undefined)[]): string | undefined {
  return [...new Set(lists.flatMap((list) => list?.match(/\S+/g) ?? []))].join(" ") || undefined;
}

/** An OAuth error may have only a code. */
export function reasonOf(error: unknown): string {
  return [Object(error).errorCode, messageOf(error)].filter(Boolean).join(": ");
}
