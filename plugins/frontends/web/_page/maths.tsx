/// <reference lib="dom" />
/** TeX as MathML. This is a script of its own, which `markdown.tsx` fetches for the first formula. */
import temml from "temml";
import css from "temml/dist/Temml-Local.css" with { type: "text" };

const sheet = new CSSStyleSheet();
// The page loads no font. That one has only script capitals and primes.
sheet.replaceSync(css.replace(/@font-face {[^}]*}/, ""));
document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];

/** Built as nodes, never parsed as HTML. Without `trust`, TeX can name no address, class or style. */
export function formula(tex: string, displayMode: boolean): Element | undefined {
  const holder = document.createElement("span");
  try {
    temml.render(tex, holder, { displayMode, throwOnError: true, maxSize: [20, 200] });
  } catch {
    return undefined;
  }
  // \label and \ref would name and link to elements of the page.
  for (const node of holder.querySelectorAll("[id], [href]")) {
    node.removeAttribute("id");
    node.removeAttribute("href");
  }
  return holder;
}
