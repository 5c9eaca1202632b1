import { isRecord } from "tenon";
import type { Launch } from "./app.ts";
import type { Node } from "./compose.ts";
import { EnvTag } from "./env_tag.ts";
import { composeProfile } from "./layers.ts";
import type { Catalog, Product } from "./mod.ts";
import { scopeOf } from "./needs.ts";
import { stringify } from "./yaml.ts";

const SECRET_KEY = /(key|token|secret|password|passphrase|credentials?|authorization|cookie)$/i;

/** The composed rows as YAML. No plugin is imported. */
export async function dump(product: Product, launch: Launch): Promise<string> {
  return rowsOf((await composeProfile(product, launch, launch.warn)).tree, product.catalog);
}

/** Each run of rows with the same history follows a comment that names the layers. */
function rowsOf(tree: readonly Node[], catalog: Catalog): string {
  let last: string | undefined;
  return tree.map((node) => {
    const { origins: [source, ...changes], place: _, children, config, ...row } = node;
    const history = changes.length ? `${source}, changed by ${changes.join(", ")}` : source;
    const comment = history === last ? "" : `# == ${history.replaceAll("\n", " ")}\n`;
    last = history;
    const text = comment + stringify([{ ...row, config: redact(config), permissions: scopeOf(node, catalog) }]);
    if (!children) return text;
    return `${text}  config:${
      children.length ? `\n${rowsOf(children, catalog).replace(/^(?=.)/gm, "    ")}` : " []\n"
    }`;
  }).join("");
}

/** Hides what looks like a secret written into config. */
function redact(value: unknown, key = ""): unknown {
  const secret = SECRET_KEY.test(key);
  if (value instanceof EnvTag) return secret && value.fallback ? new EnvTag(value.name, "<redacted>") : value;
  if (typeof value === "string") return secret ? "<redacted>" : value.replace(/(?<=:\/\/)[^/@\s]+(?=@)/, "<redacted>");
  if (Array.isArray(value)) return value.map((item) => redact(item, key));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, redact(item, name)]));
}
