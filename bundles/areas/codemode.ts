import { codeFolder } from "../../kernel/boot/entry.ts";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "codemode/command": { load: () => import("../../codemode/command.ts"), needs: { read: ["$CWD"] }, surface: true },
    "codemode/quickjs": {
      load: () => import("../../codemode/quickjs.ts"),
      // Deno asks for this before it starts a worker.
      needs: () => ({ read: [codeFolder()] }),
      optional: true,
    },
    "codemode/tool": { load: () => import("../../codemode/tool.ts"), optional: true },
    "web_access/deepseek": { load: () => import("../../plugins/web_access/deepseek.ts"), optional: true },
    "web_access/exa": { load: () => import("../../plugins/web_access/exa.ts"), optional: true },
    "web_access/http": { load: () => import("../../plugins/web_access/http.ts"), optional: true },
    "web_access/service": { load: () => import("../../plugins/web_access/service.ts"), optional: true },
    "web_access/tools": { load: () => import("../../plugins/web_access/tools.ts"), optional: true },
    "workflow/tool": { load: () => import("../../plugins/workflow/tool.ts"), optional: true },
  },
  base: [
    { id: "code-runtime", name: "codemode/quickjs" },
    { id: "tool-code", name: "codemode/tool" },
    { id: "web-access", name: "web_access/service" },
    { id: "web-fetch", name: "web_access/http" },
    { id: "web-search-deepseek", name: "web_access/deepseek" },
    { id: "web-search-exa", name: "web_access/exa" },
    { id: "tool-web", name: "web_access/tools" },
    { id: "tool-workflow", name: "workflow/tool" },
  ],
  commands: {
    code: {
      usage: "code FILE",
      help: "Run a code-mode program with no model; - reads stdin",
      profile: "headless",
      surface: { id: "code", name: "codemode/command" },
    },
  },
};
