/** The page's scripts. */
import { bundleScript, type Script, scriptText } from "../../../lib/bundle/mod.ts";

const PAGE: Script = { entry: "plugins/frontends/web/_page/main.tsx", file: "page.txt", format: "esm" };

/** By their addresses. The page fetches the others when it first has code or a formula to show. */
export const SCRIPTS: ReadonlyMap<string, Script> = new Map([
  ["/page.js", PAGE],
  ["/highlight.js", { entry: "lib/highlight/mod.ts", file: "highlight.txt", format: "esm" }],
  ["/maths.js", { entry: "plugins/frontends/web/_page/maths.tsx", file: "maths.txt", format: "esm" }],
]);

export const pageScript = (): Promise<string> => Promise.try(scriptText, PAGE);
export const bundlePage = (): Promise<string> => Promise.try(bundleScript, PAGE);
