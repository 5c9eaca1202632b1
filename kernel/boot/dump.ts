import { isRecord } from "tenon";
import type { Launch } from "./app.ts";
import type { Node } from "./compose.ts";
import { EnvTag } from "./env_tag.ts";
import { composeProfile } from "./layers.ts";
import type { Product } from "./mod.ts";
import { scopeOf } from "./needs.ts";
import { stringify } from "./yaml.ts";

const SECRET_KEY = /(key|token|secret|password|passphrase|credentials?|authorization|cookie|auth|_pat)$/i;
/** The user and password of a URL, and the values in its query. */
const SECRET_IN_URL = /(?<=:\/\/)[^/@\s]+(?=@)|(?<=[?&][\w-]{1,64}=)[^&#\s]+/g;

/** The composed rows as YAML. No plugin is imported. */
export async function dump(product: Product, launch: Launch): Promise<string> {
  const { tree } = await composeProfile(product, launch, launch.warn);
  return rowsOf(tree, (node) => scopeOf(node, tree, product.catalog));
}

/** Each run of rows with the same history follows a comment that names the layers. */
function rowsOf(tree: readonly Node[], scope: (node: Node) => unknown): string {
  let last: string | undefined;
  return tree.map((node) => {
    const { origins: [source, ...changes], place: _, advice: _advice, children, config, ...row } = node;
    const history = changes.length ? `${source}, changed by ${changes.join(", ")}` : source;
    const comment = history === last ? "" : `# == ${history.replaceAll("\n", " ")}\n`;
    last = history;
    const text = comment + stringify([{ ...row, config: redact(config), permissions: scope(node) }]);
    if (!children) return text;
    return `${text}  config:${children.length ? `\n${rowsOf(children, scope).replace(/^(?=.)/gm, "    ")}` : " []\n"}`;
  }).join("");
}

/** Hides what looks like a secret written into config. */
function redact(value: unknown, key = ""): unknown {
  const secret = SECRET_KEY.test(key);
  if (value instanceof EnvTag) return secret && value.fallback ? new EnvTag(value.name, "<redacted>") : value;
  if (typeof value === "string") return secret ? "<redacted>" : value.replace(SECRET_IN_URL, "<redacted>");
  if (Array.isArray(value)) {
    return value.map((item, index) => redact(item, /^--/.test(value[index - 1]) ? value[index - 1] : key));
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, redact(item, name)]));
}
