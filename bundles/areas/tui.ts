import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: { "tui/chat": { load: () => import("../../plugins/tui/chat.ts"), surface: true } },
  bundles: { terminal: [{ insert: [{ id: "terminal", name: "tui/chat" }] }] },
  profiles: { terminal: ["base", "long-lived", "terminal"] },
};
