/** What servers say when they refuse, as a code to branch on and a message that names the way out. */
import { APIConnectionTimeoutError, APIError } from "openai/core/error";
import { isRecord, messageOf, TenonError } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { type Failure, LlmError } from "../../core/llm/mod.ts";
import type { Provider } from "./_settings.ts";

/** What servers put in an error's `code` or `type`, where it says more than the status does. */
const SERVER_CODES: [RegExp, string][] = [
  [/^(insufficient_(quota|balance|credits|funds)|billing_\w+|exceeded_current_quota_error)$/, "QUOTA"],
  [/^(context_length_exceeded|exceed_context_size_error)$/, "CONTEXT_WINDOW_EXCEEDED"],
  [/^(rate_limit_(exceeded|error|reached_error))$/, "RATE_LIMIT"],
  [/^(content_filter|content_policy_violation)$/, "CONTENT_FILTER"],
  [/^(invalid_api_key|authentication_error)$/, "AUTH"],
];
/** Whole phrases, since a message may quote a tool such as `retrieve_balance`. */
const SPENT =
  /\b(insufficient|no|out of) (account )?(quota|balance|credits|funds)\b|exceeded your (current )?quota|credit balance is too low|billing (hard )?limit/i;
/** Gemini and Azure speak of quota for a limit that lifts within the minute. */
const PASSING = /(retry|try again) (in|after)|rate.?limit|per.?min/i;
const OVERFLOW =
  /\bcontext[ -](length|window|size|limit)\b|prompt is too long|input is too long|input token count|maximum model length/i;
/** What to do about a refusal that says this. */
const WAYS_OUT: [RegExp, string][] = [
  [/tools with reasoning_effort/i, "Add --effort off, or choose another model."],
  [/'tools': array too long/i, "Add --tools code, which offers them all through one."],
];

/** The failure behind anything that a request threw. `key` is blanked wherever the server repeats it. */
export function failureOf(error: unknown, provider: Provider, key?: string): Failure {
  const failure = classify(error, provider);
  return key && key.length >= 8 ? { ...failure, message: failure.message.replaceAll(key, "[key]") } : failure;
}

/** An error that arrives inside a stream, as the HTTP error that it stands for. */
export function streamedError(error: unknown): APIError {
  const status = Number(isRecord(error) && (error.code ?? error.status));
  return new APIError(status >= 400 && status < 600 ? status : undefined, { error }, undefined, new Headers());
}

export function silence({ url, idleTimeoutMs }: Provider): LlmError {
  return new LlmError({ code: "TIMEOUT", message: `${url.host} sent nothing for ${idleTimeoutMs / 1000} s.` });
}

function classify(error: unknown, provider: Provider): Failure {
  if (error instanceof LlmError) return error.failure;
  if (error instanceof TenonError) return { code: error.code, message: error.message };
  if (error instanceof APIConnectionTimeoutError) return silence(provider).failure;
  if (error instanceof APIError && error.headers) return refusal(error, provider);
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  // Deno's message starts with the whole URL, whose query may hold a secret.
  const reason = messageOf(cause).replace(/^error sending request.*? for (url )?\S+( \(\S+\))?: /, "");
  return {
    code: cause instanceof Deno.errors.NotCapable ? "PERMISSION_DENIED" : "TRANSPORT",
    message: `The connection to ${provider.url.host} failed: ${reason}`,
  };
}

function refusal(error: APIError, { url, apiKeyEnv }: Provider): Failure {
  const { status, headers, requestID } = error;
  const said = oneLine(wordsOf(error.error) || error.message.replace(/^\d+ (status code )?/, ""), 1000);
  const code = codeFor(status, JSON.stringify(error.error) ?? said);
  const hints: Record<string, string> = {
    AUTH: `Check the key${apiKeyEnv ? ` in ${apiKeyEnv}` : ""}.`,
    QUOTA: "Top up the account, or choose another model.",
    HTTP_404: "Check the model's id and the base URL, which often ends in /v1.",
  };
  const moved = headers?.has("location") ? `It redirects to ${headers.get("location")}; correct the base URL.` : "";
  const hint = WAYS_OUT.find(([words]) => words.test(said))?.[1] ?? hints[code] ?? moved;
  return {
    code,
    message: `${url.host} answered ${status ?? "with an error"}: ${said} ${hint}`.trimEnd(),
    status,
    providerRetryAfterMs: retryAfter(headers?.get("retry-after") ?? /retry in ([\d.]+)s/i.exec(said)?.[1]),
    requestId: requestID ?? undefined,
  };
}

/** Servers nest the message in objects and lists. OpenRouter keeps the upstream server's apart, in `metadata.raw`. */
function wordsOf(error: unknown, depth = 0): string {
  if (typeof error === "string") return error;
  const inner = Array.isArray(error) ? error[0] : error;
  if (!isRecord(inner) || depth > 4) return "";
  const raw = isRecord(inner.metadata) && inner.metadata.raw;
  return wordsOf(inner.error ?? inner.message ?? inner.detail, depth + 1) + (typeof raw === "string" ? ` ${raw}` : "");
}

/** The status decides, then the server's own code. Words count only where servers use one status for several things. */
function codeFor(status: number | undefined, body: string): string {
  if (status === 401) return "AUTH";
  if (status === 402) return "QUOTA";
  if (status === 408) return "TIMEOUT";
  if (status! > 500) return "SERVER";
  // A gateway may quote the error of the server behind it.
  const codes = Array.from(body.matchAll(/"(?:code|type)\\?": ?\\?"(\w+)/g), ([, code]) => code);
  const known = SERVER_CODES.find(([pattern]) => codes.some((code) => pattern.test(code)));
  if (known) return known[1];

  const isSpent = SPENT.test(body) && !PASSING.test(body);
  if (status === 429) return isSpent ? "QUOTA" : "RATE_LIMIT";
  // OpenRouter answers flagged input with 403, and Gemini a wrong key with 400.
  if (status === 403) return /moderation|flagged/i.test(body) ? "CONTENT_FILTER" : isSpent ? "QUOTA" : "AUTH";
  if (status && ![400, 413, 422, 500].includes(status)) return `HTTP_${status}`;
  if (status === 400 && /valid API key/i.test(body)) return "AUTH";
  if (OVERFLOW.test(body) && (status !== 500 || /exceed|too long|maximum/i.test(body))) {
    return "CONTEXT_WINDOW_EXCEEDED";
  }
  if (isSpent && status !== 500) return "QUOTA";
  if (!status || status === 500) return "SERVER";
  return status === 422 ? "HTTP_422" : "INVALID_REQUEST";
}

/** Seconds or a date. */
function retryAfter(value: string | undefined): number | undefined {
  const ms = /^[\d.]+$/.test(value ?? "") ? Number(value) * 1000 : Date.parse(value ?? "") - Date.now();
  return Number.isFinite(ms) ? Math.max(0, Math.ceil(ms)) : undefined;
}
