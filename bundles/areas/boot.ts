import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "dynamic/tools": {
      load: () => import("../../plugins/dynamic/tools.ts"),
      needs: { run: true },
      confines: true,
      optional: true,
    },
    "hmr/watch": { load: () => import("../../plugins/hmr/watch.ts"), optional: true },
    "presets/service": {
      load: () => import("../../plugins/presets/service.ts"),
      needs: { read: ["$HOME"] },
      optional: true,
    },
    "presets/tools": { load: () => import("../../plugins/presets/tools.ts") },
  },
  base: [{ id: "presets", name: "presets/service" }],
  bundles: {
    "preset/code": [{ insert: [{ id: "offer", name: "presets/tools", config: { mode: "code" } }] }],
    "preset/minimal": [{
      insert: [
        { id: "offer", name: "presets/tools", config: { mode: "native", allow: ["read", "write", "edit", "bash"] } },
      ],
    }],
    "preset/full": [{
      insert: [{ id: "dynamic", name: "dynamic/tools" }, { id: "terminals", name: "terminal/tools" }, {
        id: "tool-sessions",
        name: "sessions/tools",
      }],
    }],
  },
  flags: {
    preset: {
      value: "NAME",
      help: "The agent's tools and prompts: standard, code, minimal, full, or your own",
      set: (override) => ({ presets: { override } }),
    },
  },
  confine: async () => (await import("../../plugins/confine/mod.ts")).confine,
};
