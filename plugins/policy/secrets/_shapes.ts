/** Secrets that can be told by their looks alone. Every pattern starts with fixed text and has a bounded length. */
import type { Span } from "./_masker.ts";
import { findPrivateKeys } from "./_private_keys.ts";
import { isCommon, isSecretName, isStandIn, looksRandom } from "./_variables.ts";

/** The first that fits gives the name. */
const TOKENS: Record<string, RegExp> = {
  AGE_SECRET_KEY: /AGE-SECRET-KEY-1[A-Z\d]{58}/,
  ANTHROPIC_API_KEY: /sk-ant-[a-z]{2,8}\d\d-[\w-]{20,300}/,
  OPENROUTER_API_KEY: /sk-or-v1-[a-f\d]{20,100}/,
  OPENAI_API_KEY: /sk-(?:proj|svcacct|admin)-[\w-]{20,300}/,
  API_KEY: /sk-[A-Za-z\d]{32,200}/,
  AWS_ACCESS_KEY_ID: /A[KS]IA[A-Z\d]{16}(?![A-Za-z\d])/,
  CLOUDFLARE_TOKEN: /cf(?:k|ut|at)_[A-Za-z\d]{40,100}/,
  DATABRICKS_TOKEN: /dapi[A-Fa-f\d]{32}(?:-\d)?/,
  DIGITALOCEAN_TOKEN: /do[opr]_v1_[a-f\d]{64}/,
  DOCKER_TOKEN: /dckr_[po]at_[\w-]{20,100}/,
  FIGMA_TOKEN: /figd_[\w-]{40,200}/,
  GITHUB_TOKEN: /ghs_\d{1,20}_[\w-]{1,1000}\.[\w-]{1,10000}\.[\w-]{1,1000}|gh[pousr]_\w{30,255}|github_pat_\w{30,255}/,
  GITLAB_TOKEN: /gl(?:pat|ptt|rt|dt)-[\w-]{20,200}/,
  GOOGLE_API_KEY: /AIza[\w-]{35}/,
  GOOGLE_CLIENT_SECRET: /GOCSPX-[\w-]{24,40}/,
  GOOGLE_ACCESS_TOKEN: /ya29\.[\w.-]{40,2000}/,
  GRAFANA_TOKEN: /glc_[A-Za-z\d+/]{32,400}={0,2}|glsa_\w{41}/,
  GROQ_API_KEY: /gsk_[A-Za-z\d]{40,100}/,
  HUGGINGFACE_TOKEN: /hf_[A-Za-z\d]{34,40}/,
  LINEAR_API_KEY: /lin_api_\w{32,128}/,
  NOTION_TOKEN: /ntn_\d{11}[A-Za-z\d]{35}/,
  NPM_TOKEN: /npm_[A-Za-z\d]{36,100}/,
  ONEPASSWORD_TOKEN: /ops_ey[A-Za-z\d+/=]{100,2000}/,
  PYPI_TOKEN: /pypi-AgE[\w-]{50,1000}/,
  SENDGRID_API_KEY: /SG\.[\w-]{20,30}\.[\w-]{40,50}/,
  SHOPIFY_TOKEN: /shp(?:pa|ca|at|ss)_[A-Za-z\d]{32,64}/,
  SLACK_TOKEN: /x(?:ox[abeoprs]|app)-\d[A-Za-z\d-]{16,250}/,
  SLACK_WEBHOOK: /hooks\.slack\.com\/services\/T\w{1,40}\/B\w{1,40}\/\w{16,40}/,
  STRIPE_SECRET_KEY: /[sr]k_(?:live|test)_[A-Za-z\d]{20,250}/,
  STRIPE_WEBHOOK_SECRET: /whsec_[A-Za-z\d+/]{24,100}/,
  TAILSCALE_KEY: /tskey-[a-z]{2,20}-\w{8,40}-\w{16,60}/,
  VAULT_TOKEN: /hv[sbr]\.[\w-]{24,300}/,
  VERCEL_TOKEN: /vc[piark]_[A-Za-z\d]{20,60}/,
  XAI_API_KEY: /xai-[A-Za-z\d]{60,100}/,
};

const TOKEN_NAMES = Object.keys(TOKENS);
export const SHAPE_NAMES = [...TOKEN_NAMES, "PRIVATE_KEY", "URL_PASSWORD"];

const TOKEN = new RegExp(Object.values(TOKENS).map(({ source }) => `(${source})`).join("|"), "g");
/** A token does not start in the middle of a word. `\n`, `%3D` and a colour's code only look like one. */
const IN_WORD = /(?<!\\|%[\dA-F]|\[[\d;]{0,12})[A-Za-z\d]$/;
/** What manuals print in place of a token. */
const SAMPLE = /x{8}|X{8}|EXAMPLE$/;

/** Nothing that a shell or a template would expand. */
const URL_PASSWORD = /:\/\/[\w.%+~-]{0,100}:([\w.%+~=!*^-]{8,300})@/g;
/** How the name of a secret ends. In small letters, `key` and `token` alone are too often an id or a page's cursor. */
const ENDING =
  /KEY|SECRET|TOKEN|PASSWORD|[Ss]ecret(?:_access_key|[_-]?[Kk]ey)?|[Pp]assword|[Aa]pi[_-]?(?:[Kk]ey|[Tt]oken)|_authToken/;
const GAP = "[ \t\u00a0]{0,20}";
/** Such a name and its value: in YAML, JSON, TOML, source, or an env file that Tenon has not found. */
const ASSIGNMENT = new RegExp(
  String.raw`(${ENDING.source})\\?["']?${GAP}[=:]${GAP}\\?["']?([\w+/=.~-]{16,4000})`,
  "g",
);
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export function findShapes(text: string): Span[] {
  const spans = findPrivateKeys(text);
  for (let match; (match = TOKEN.exec(text));) {
    const { 0: token, index: start } = match;
    const name = TOKEN_NAMES[match.indexOf(token, 1) - 1];
    const isFalse = IN_WORD.test(text.slice(Math.max(0, start - 16), start)) || SAMPLE.test(token);
    if (!isFalse) spans.push({ start, end: start + token.length, name });
  }
  for (let match; (match = ASSIGNMENT.exec(text));) {
    const { 0: whole, 1: ending, 2: value, index } = match;
    if (!looksRandom(value) && !UUID.test(value)) continue;
    const name = text.slice(Math.max(0, index - 60), index).split(/\\n|\W/).at(-1) + ending;
    const end = index + whole.length;
    if (isSecretName(name)) spans.push({ start: end - value.length, end, name });
  }
  for (let match; (match = URL_PASSWORD.exec(text));) {
    const value = match[1];
    const end = match.index + match[0].length - 1;
    if (!isCommon(value) && !isStandIn(value)) spans.push({ start: end - value.length, end, name: "URL_PASSWORD" });
  }
  return spans;
}
