/** A provider's row in the text of a patch. It is edited as a document, so that comments, tags and other rows stay. */
import { type Document, isMap, isSeq, type Node, parseDocument, visit, type YAMLMap, type YAMLSeq } from "yaml";

/** One mention of a row: where it is inserted, or changed. */
interface Mention {
  map: YAMLMap;
  list: YAMLSeq;
}

/** The provider of a row of these plugins that names none. That of `llm/provider` goes by its id. */
const USUAL_PROVIDERS: Record<string, string> = { "llm/openai": "openai", "llm/deepseek": "deepseek" };

/** The id and config of the provider's row, if the patch mentions it. */
export function rowIn(text: string, provider: string): { id: string; config: Record<string, unknown> } | undefined {
  const document = parse(text);
  const mentions = mentionsOf(document, provider);
  const { id, config } = merged(document, mentions);
  return mentions.length ? { id, config: config ?? {} } : undefined;
}

/** Sets these keys of the provider's config, and removes those that are `undefined`. A built-in has a row to change. */
export function withProvider(text: string, provider: string, keys: object, isBuiltIn: boolean): string {
  return edit(text, (document, top) => {
    if (mentionsOf(document, provider).length === 0) {
      const id = `llm-${provider}`;
      top.add(document.createNode(isBuiltIn ? { id } : { insert: [{ id, name: "llm/provider" }] }));
    }
    const maps = unshared(document, provider).map(({ map }) => map);
    for (const map of maps) map.delete("disabled");
    // The last config replaces any before it.
    const row = maps.findLast((map) => map.has("config")) ?? maps[0];
    if (!isMap(row.get("config"))) row.set("config", document.createNode({}));
    const config = row.get("config") as YAMLMap;
    for (const [key, value] of Object.entries(keys)) {
      // A new node, since the old one may have a tag.
      const node = Object.assign(document.createNode(value), commentsAt(config.get(key, true)));
      if (value === undefined) config.delete(key);
      else config.set(key, node);
    }
  });
}

export function withoutProvider(text: string, provider: string): string {
  return edit(text, (document, top) => {
    const emptied = unshared(document, provider).map(({ map, list }) => {
      list.items.splice(list.items.indexOf(map), 1);
      return list;
    }).filter(({ items }) => items.length === 0);
    top.items = top.items.filter((item) => !isMap(item) || !emptied.includes(item.get("insert") as YAMLSeq));
  });
}

function parse(text: string): Document {
  return parseDocument(text.replace(/\r\n?/g, "\n"), { logLevel: "silent" });
}

/** The comments of whatever `change` removes move to the end. */
function edit(text: string, change: (document: Document, top: YAMLSeq) => void): string {
  const document = parse(text);
  if (!isSeq(document.contents)) {
    document.contents = Object.assign(document.createNode([]), commentsAt(document.contents));
  }
  const top = document.contents as YAMLSeq;
  if (top.items.length === 0) top.flow = false;
  const commentsIn = () => nodesIn(document).flatMap((node) => Object.values(commentsAt(node)));
  const before = commentsIn();
  change(document, top);
  const kept = Map.groupBy(commentsIn(), (comment) => comment);
  const orphans = before.filter((comment) => comment && !kept.get(comment)?.pop());
  document.comment = [...orphans, document.comment].filter(Boolean).join("\n") || null;
  const edited = document.toString({ lineWidth: 0 });
  return text.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
}

function commentsAt(node?: Node | null): Pick<Node, "commentBefore" | "comment"> {
  return { commentBefore: node?.commentBefore, comment: node?.comment };
}

/** Of the row that serves the provider or, failing that, of one that would if it were enabled. */
function mentionsOf(document: Document, provider: string): Mention[] {
  const rows = [...Map.groupBy(mentionsIn(document.contents), ({ map }) => map.get("id")).values()];
  const own = rows.filter((mentions) => {
    const { id, name = "llm/provider", config } = merged(document, mentions);
    const usual = name === "llm/provider" ? /^llm-(.+)/.exec(id)?.[1] : USUAL_PROVIDERS[name];
    return (name === "llm/provider" || usual) && (config?.provider ?? usual) === provider;
  });
  return own.find((mentions) => !merged(document, mentions).disabled) ?? own[0] ?? [];
}

function mentionsIn(list: unknown): Mention[] {
  if (!isSeq(list)) return [];
  return list.items.filter(isMap).flatMap((map) =>
    map.has("insert") ? mentionsIn(map.get("insert")) : [{ map, list }, ...mentionsIn(map.get("config"))]
  );
}

function merged(
  document: Document,
  mentions: readonly Mention[],
): { id: string; name?: string; disabled?: boolean; config?: Record<string, unknown> } {
  return Object.assign({}, ...mentions.map(({ map }) => map.toJS(document)));
}

/** The provider's mentions, once every alias into or out of them is a copy, so that a change reaches no other row. */
function unshared(document: Document, provider: string): Mention[] {
  const mentions = mentionsOf(document, provider);
  const inside = new Set(mentions.flatMap(({ map }) => nodesIn(map)));
  visit(document, {
    Alias(_key, alias) {
      const source = alias.resolve(document)!;
      if (!inside.has(alias) && !inside.has(source)) return undefined;
      const copy = source.clone() as Node;
      for (const node of nodesIn(copy)) Object.assign(node, { anchor: undefined }, commentsAt(undefined));
      return copy;
    },
  });
  return mentions;
}

function nodesIn(root: Document | Node): Node[] {
  const nodes: Node[] = [];
  visit(root, { Node: (_key, node) => void nodes.push(node) });
  return nodes;
}
