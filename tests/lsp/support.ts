import { fileURLToPath } from "node:url";
import "pyright/package.json" with { type: "json" };

/** The real pyright from npm, run by this Deno. */
export const pyright = {
  command: Deno.execPath(),
  args: [
    "run",
    "-A",
    "--no-config",
    "--unstable-detect-cjs",
    fileURLToPath(import.meta.resolve("pyright/langserver.index.js")),
    "--stdio",
  ],
  extensionToLanguage: { ".py": "python" },
};
