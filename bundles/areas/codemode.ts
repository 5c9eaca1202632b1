import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "codemode/command": { load: () => import("../../codemode/command.ts"), needs: { read: ["$CWD"] }, surface: true },
    "codemode/quickjs": { load: () => import("../../codemode/quickjs.ts"), optional: true },
    "codemode/tool": { load: () => import("../../codemode/tool.ts"), optional: true },
  },
  base: [
    { id: "code-runtime", name: "codemode/quickjs" },
    { id: "tool-code", name: "codemode/tool" },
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
