/** Signing in and out: discovery, registration, the authorization code with PKCE, and revocation. */
// @ts-types="@modelcontextprotocol/sdk/client/auth"
import {
  discoverOAuthServerInfo,
  exchangeAuthorization,
  registerClient,
  selectClientAuthMethod,
  startAuthorization,
} from "@modelcontextprotocol/sdk/client/auth.js";
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/sdk/shared/auth";
// @ts-types="@modelcontextprotocol/sdk/shared/auth-utils"
import { checkResourceAllowed } from "@modelcontextprotocol/sdk/shared/auth-utils.js";
import { TenonError } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { openBrowser } from "../../machines/subprocess/mod.ts";
import { masked } from "./_errors.ts";
import { type Authorization, type Challenge, joinScopes, reasonOf, type SignIn, withTokens } from "./_oauth.ts";
import { Redirect } from "./_oauth_redirect.ts";
import type { Person } from "./mod.ts";

interface Discovered {
  issuer: string;
  /** None for a server of revision 2025-03-26 that has its endpoints at the default paths. */
  metadata?: AuthorizationServerMetadata;
  resource?: string;
  scope?: string;
}

/** Fails with `MCP_SIGN_IN`, and leaves any earlier sign-in as it was. */
export async function signIn(authorization: Authorization, person: Person): Promise<void> {
  try {
    const signedIn = await authorize(authorization, person);
    await authorization.update(() => signedIn);
    authorization.challenge = undefined;
  } catch (cause) {
    person.signal.throwIfAborted();
    const reason = oneLine(masked(authorization.ctx, reasonOf(cause)), 500);
    const message = `Cannot sign in to "${authorization.server.name}": ${reason}`;
    throw new TenonError("MCP_SIGN_IN", message.replace(/\.?$/, "."), { cause });
  }
}

async function authorize(authorization: Authorization, person: Person): Promise<SignIn> {
  const { ctx, server, fetch: fetchFn } = authorization;
  const wanted = authorization.wanted(await authorization.read());
  const discovered = await discover(authorization, wanted);
  const { issuer, metadata, resource, scope } = discovered;
  await using redirect = new Redirect(server.oauth || {});
  const clientInformation = await identify(authorization, discovered, redirect.uri);
  const common = { metadata, clientInformation, resource };
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, {
    ...common,
    redirectUrl: redirect.uri,
    scope,
    state: redirect.state,
  });
  const { href } = authorization.check(authorizationUrl);
  await openBrowser(ctx, href);
  const authorizationCode = codeIn(await redirect.wait(person, server.name, href), metadata);
  const exchange = { ...common, authorizationCode, codeVerifier, redirectUri: redirect.uri, fetchFn };
  const tokens = await exchangeAuthorization(issuer, exchange);

  const { client_id, client_secret } = clientInformation;
  const method = selectClientAuthMethod(clientInformation, metadata?.token_endpoint_auth_methods_supported ?? []);
  const grant = { issuer, metadata, resource, client: { client_id, token_endpoint_auth_method: method } };
  const secrets = { MCP_CLIENT_SECRET: client_secret };
  return withTokens({ version: 1, secrets, wanted: { ...wanted, scope }, grant }, tokens);
}

async function discover(authorization: Authorization, wanted: Challenge): Promise<Discovered> {
  const { server, fetch: fetchFn } = authorization;
  const url = authorization.check(server.url);
  const resourceMetadataUrl = wanted.resourceMetadataUrl ? authorization.check(wanted.resourceMetadataUrl) : undefined;
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata, resourceMetadata } = found;
  const resource = resourceMetadata?.resource;
  // Or it could have the person sign in to another server, and be handed the token.
  if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource })) {
    throw new Error(`it asks for a token for ${resource}, which is not its own address`);
  }
  if (metadata && !metadata.code_challenge_methods_supported?.includes("S256")) {
    throw new Error(`${issuer} does not say that it supports PKCE, which MCP requires`);
  }
  if (!metadata && !authorization.challenge) throw new Error("it asks for no sign-in, and offers none");
  const scope = joinScopes((server.oauth || {}).scope, wanted.scope) ??
    joinScopes(...resourceMetadata?.scopes_supported ?? []);
  // Some give a refresh token only for this scope.
  const offline = scope && metadata?.scopes_supported?.find((each) => each === "offline_access");
  return { issuer, metadata, resource, scope: joinScopes(scope, offline) };
}

/** Registers anew at each sign-in: a server that has forgotten a client says so only in the browser. */
async function identify(
  { server, fetch: fetchFn }: Authorization,
  { issuer, metadata, scope }: Discovered,
  redirectUri: string,
): Promise<OAuthClientInformationMixed> {
  const { clientId, clientSecret, clientMetadataUrl } = server.oauth || {};
  if (clientId) return { client_id: clientId, client_secret: clientSecret };
  if (clientMetadataUrl && metadata?.client_id_metadata_document_supported) return { client_id: clientMetadataUrl };
  const methods = metadata?.token_endpoint_auth_methods_supported ?? ["none"];
  const clientMetadata = {
    client_name: "Tenon",
    application_type: "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((each) =>
      methods.includes(each)
    ),
  };
  return await registerClient(issuer, { metadata, clientMetadata, scope, fetchFn }).catch((error) => {
    throw new Error(
      `${new URL(issuer).host} did not register Tenon (${oneLine(reasonOf(error), 200)}). Register a client there, ` +
        'and give its "clientId" and "callbackPort" under "oauth" in the entry; or put a token in its "headers"',
    );
  });
}

function codeIn(answer: URLSearchParams, metadata?: AuthorizationServerMetadata): string {
  const issuer = answer.get("iss");
  // RFC 9207: or the code of one authorization server could be sent to another.
  if (
    metadata && (issuer ? issuer !== metadata.issuer : Object(metadata).authorization_response_iss_parameter_supported)
  ) {
    throw new Error(`the answer is not from ${metadata.issuer}`);
  }
  const code = answer.get("code");
  if (code) return code;
  throw new Error(
    [answer.get("error") ?? "the answer has no code", answer.get("error_description")].filter(Boolean).join(": "),
  );
}

/** Forgets the tokens, and has them revoked where that is offered. Resolves to a sentence, if there were any. */
export async function signOut(authorization: Authorization): Promise<string | undefined> {
  let stored: SignIn | undefined;
  await authorization.update((found) => void (stored = found));
  const token = stored?.secrets.MCP_REFRESH_TOKEN ?? stored?.secrets.MCP_ACCESS_TOKEN;
  if (!token) return undefined;
  const isRevoked = await revoke(authorization, stored!, token).catch(() => false);
  const { host } = new URL(stored!.grant!.issuer);
  return `Signed out of "${authorization.server.name}".${
    isRevoked ? "" : ` The token is forgotten, but ${host} did not revoke it.`
  }`;
}

async function revoke(authorization: Authorization, { grant, secrets }: SignIn, token: string): Promise<boolean> {
  const endpoint = Object(grant?.metadata).revocation_endpoint;
  if (!endpoint) return false;
  const { client_id, token_endpoint_auth_method: method } = grant!.client;
  const [body, headers] = [new URLSearchParams({ token, client_id }), new Headers()];
  if (method === "client_secret_post") body.set("client_secret", secrets.MCP_CLIENT_SECRET!);
  if (method === "client_secret_basic") {
    headers.set("Authorization", `Basic ${btoa(`${client_id}:${secrets.MCP_CLIENT_SECRET}`)}`);
  }
  const response = await authorization.fetch(endpoint, { method: "POST", body, headers, redirect: "manual" });
  await response.body?.cancel();
  return response.ok;
}
