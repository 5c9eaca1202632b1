/** What a program may import. Packages run inside QuickJS; Node's two modules are services of its thread. */
import type { Script } from "../lib/bundle/mod.ts";

export const PACKAGES: ReadonlyMap<string, Script> = new Map(
  ["yaml", "smol-toml", "papaparse"].map((name) => [
    name,
    { entry: `codemode/_packages/${name}.ts`, file: `package-${name}.txt`, format: "cjs" },
  ]),
);

export const MODULE_NAMES = ["node:path", "node:crypto", ...PACKAGES.keys()].join(", ");

/** The name under which a module is kept. Throws, saying what there is, for any other. */
export function moduleNamed(specifier: string): string {
  const name = specifier.match(/^(?:node:)?(path(?=$|\/posix$)|crypto$)/)?.[1] ?? specifier.replace(/^npm:/, "");
  if (name === "path" || name === "crypto" || PACKAGES.has(name)) return name;
  throw new Error(
    `Cannot import "${specifier}": programs have only ${MODULE_NAMES}. ` +
      "For files and commands, use tools.read, tools.write, tools.glob or tools.bash.",
  );
}
