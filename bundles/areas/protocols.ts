import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "acp/server": { load: () => import("../../plugins/acp/server.ts"), surface: true },
    "sdk/server": { load: () => import("../../plugins/sdk/server.ts"), surface: true },
  },
  bundles: {
    "long-lived": [{ insert: [{ id: "hmr", name: "hmr/watch" }, { id: "schedule", name: "schedule/reminders" }] }],
    "minimal": [{ id: "presets", config: { default: "minimal" } }],
    sdk: [{ insert: [{ id: "sdk", name: "sdk/server" }] }],
    acp: [{ insert: [{ id: "acp", name: "acp/server" }] }],
  },
  profiles: {
    "sdk": ["base", "long-lived", "sdk"],
    "sdk-minimal": ["base", "long-lived", "sdk", "minimal"],
    "acp": ["base", "long-lived", "acp"],
  },
  commands: {
    sdk: { usage: "sdk", help: "Serve JSON-RPC on stdio, for programs", profile: "sdk" },
    "sdk-minimal": {
      usage: "sdk-minimal",
      help: "The same with only read, write, edit and bash",
      profile: "sdk-minimal",
    },
    acp: { usage: "acp", help: "Serve the Agent Client Protocol on stdio, for editors", profile: "acp" },
  },
};
