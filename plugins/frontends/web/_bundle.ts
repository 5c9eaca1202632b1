/** The page's script. */
import { bundleScript, type Script, scriptText } from "../../../lib/bundle/mod.ts";

const PAGE: Script = { entry: "plugins/frontends/web/_page/main.tsx", file: "page.txt", format: "esm" };

export const pageScript = (): Promise<string> => Promise.try(scriptText, PAGE);
export const bundlePage = (): Promise<string> => Promise.try(bundleScript, PAGE);
