/** HTML as Markdown, which says the same in far fewer tokens. */
import { runInNewContext } from "node:vm";
import * as domino from "@mixmark-io/domino";
import Turndown from "turndown";

/** Both libraries are quadratic on deep nesting, and the page is a stranger's. */
const TIMEOUT_MS = 5000;
const UNSEEN = "script, style, noscript, template, svg, iframe, [hidden]";

/** As much of the DOM as is used here. */
interface Node {
  nodeName: string;
  nodeValue: string | null;
  parentNode: Node | null;
  firstChild: Node | null;
  lastChild: Node | null;
  nextSibling: Node | null;
  previousElementSibling: Node | null;
  children: ArrayLike<Node>;
  querySelectorAll(selector: string): ArrayLike<Node>;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  remove(): void;
}

const { createDocument } = Reflect.get(domino, "default") as {
  createDocument(html: string, force: true): { title: string; body: Node };
};

/** Stops soon after `maxChars` of text, and then says `cut`. */
export function toMarkdown(html: string, url: URL, maxChars: number): { body: string; cut: boolean } {
  const convert = () => {
    const { title, body } = createDocument(html, true);
    const all = (selector: string) => Array.from(body.querySelectorAll(selector));
    for (const node of all(UNSEEN)) node.remove();
    const cut = dropAfter(body, maxChars);
    for (const node of all("a[href], img[src]")) {
      const key = node.nodeName === "A" ? "href" : "src";
      const target = URL.parse(node.getAttribute(key)!, url);
      node.setAttribute(key, target && /^(https?|mailto):$/.test(target.protocol) ? target.href : "");
    }
    const text = converter().turndown(body as never);
    return { body: title && !text.includes(title) ? `# ${title}\n\n${text}` : text, cut };
  };
  try {
    return runInNewContext("convert()", { convert }, { timeout: TIMEOUT_MS });
  } catch (cause) {
    throw new Error("its HTML is too large or too deeply nested to read.", { cause });
  }
}

/** Removes all that follows the first `maxChars` of text, and says whether there was any. */
function dropAfter(root: Node, maxChars: number): boolean {
  let left = maxChars;
  let cut = false;
  const visit = (parent: Node) => {
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      if (node.nodeName === "#text") left -= node.nodeValue!.replace(/\s+/g, "").length;
      visit(node);
      for (; left < 0 && node.nextSibling; cut = true) parent.lastChild!.remove();
    }
  };
  visit(root);
  return cut;
}

function converter(): Turndown {
  const row = (content: string, element: unknown) => {
    const { previousElementSibling, parentNode, children } = element as Node;
    const isFirst = !previousElementSibling && parentNode?.previousElementSibling?.nodeName !== "THEAD";
    return `\n|${content}${isFirst ? `\n|${" - |".repeat(children.length)}` : ""}`;
  };
  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
    .addRule("cell", {
      filter: ["th", "td"],
      replacement: (text) => ` ${text.trim().replace(/\n+/g, " ").replaceAll("|", "\\|")} |`,
    })
    .addRule("row", { filter: "tr", replacement: row })
    .addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (text) => text });
}
