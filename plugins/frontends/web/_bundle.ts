/** The page's scripts. */
import type { Script } from "../../../lib/bundle/mod.ts";

/** By their addresses. The page fetches the others when it first has code or a formula to show. */
export const SCRIPTS: ReadonlyMap<string, Script> = new Map([
  ["/page.js", { entry: "plugins/frontends/web/_page/main.tsx", file: "page.txt", format: "esm" }],
  ["/highlight.js", { entry: "lib/highlight/mod.ts", file: "highlight.txt", format: "esm" }],
  ["/maths.js", { entry: "plugins/frontends/web/_page/maths.tsx", file: "maths.txt", format: "esm" }],
]);
