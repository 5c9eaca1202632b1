/**
 * The three rewrites of text that make the bundle start quickly; docs/architecture.md has what each is worth. Each
 * fails the build when it no longer finds what it rewrites.
 */
import assert from "node:assert/strict";
import { resolve } from "node:path";
import type { Plugin } from "rolldown";
import { product } from "../bundles/product.ts";
import { compose, flatten } from "../kernel/boot/compose.ts";
import { builtIns } from "./catalog.ts";

export const BASE = "tenon:base";
const LOAD_BASE = "tenon:load-base";

/** Makes the catalog load the plugins of a plain task from one module. */
export function gatherBase(root: string): Plugin {
  const layers = product.profiles.headless.map((source) => ({ source, operations: product.bundles[source] }));
  const files = builtIns();
  const paths = flatten(compose(layers, assert.fail)).flatMap(({ name }) =>
    name ? resolve(root, files.get(name)!) : []
  );
  // Plain objects, since the bundler's stand-ins for module namespaces are slow to make.
  const gather = (path: string, n: number) =>
    `import * as m${n} from ${JSON.stringify(path)};` +
    `export const $${n} = { name: m${n}.name, inject: m${n}.inject, Config: m${n}.Config, apply: m${n}.apply };`;
  const sources: Record<string, string> = {
    [BASE]: paths.map(gather).join(""),
    [LOAD_BASE]: `let base; export default (key) => (base ??= import("${BASE}")).then((all) => all[key]);`,
  };
  const missed = new Set(paths);
  return {
    name: "gather-base",
    buildEnd: (error) =>
      void (error || assert.deepEqual([...missed], [], "plugins/index.ts imports these another way")),
    resolveId: { filter: { id: /^tenon:/ }, handler: (id) => id },
    load: { filter: { id: /^tenon:/ }, handler: (id) => sources[id] },
    transform: {
      filter: { id: /plugins[\\/]index\.ts$/ },
      handler: (code, id) =>
        `import loadBase from "${LOAD_BASE}";` + code.replace(/import\("(.+?)"\)/g, (call, path) => {
          const index = paths.indexOf(resolve(id, "..", path));
          missed.delete(paths[index]);
          return index < 0 ? call : `loadBase("$${index}")`;
        }),
    },
  };
}

const RESOURCE = /^ *this\.\w+ = new API\.\w+\(this\);|^OpenAI\.(\w+) = \1;/gm;

/**
 * Tenon uses the `openai` client's `post` and its errors. The client also constructs a hundred resource classes, which
 * no bundler can prove unused, and probes `process`, which Deno is slow to set up. Without either it works the same.
 */
export function slimOpenAi(): Plugin {
  let isSlimmed = false;
  return {
    name: "slim-openai",
    buildEnd: (error) => void (error || assert.ok(isSlimmed, "openai constructs its resources another way")),
    transform: {
      filter: { id: /node_modules[\\/]openai[\\/]/ },
      handler(code, id) {
        const slim = code.replace(RESOURCE, "");
        isSlimmed ||= slim !== code && !/\bAPI\.[A-Z]/.test(slim.replace(/\/\*[^]*?\*\//g, ""));
        return {
          code: `const process = undefined;${slim}`,
          moduleSideEffects: /[\\/]resources[\\/]/.test(id) ? false : undefined,
        };
      },
    },
  };
}

/** Before it runs anything, Deno reads every module that an `import()` of a literal could lead to. */
export const hideDynamicImports: Plugin = {
  name: "hide-dynamic-imports",
  generateBundle(_options, files) {
    for (const file of Object.values(files)) {
      if (file.type !== "chunk") continue;
      file.code = file.code.replace(/\bimport\([`"]((?:\.\/|node:)[\w./-]+)[`"]\)/g, 'import(String("$1"))');
      const missed = file.dynamicImports.filter((name) => name in files && !file.code.includes(`String("./${name}")`));
      assert.deepEqual(
        missed.filter((name) => file.code.includes(name)),
        [],
        `${file.fileName} imports these another way`,
      );
    }
  },
};
