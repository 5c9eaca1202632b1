import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "llm/deepseek": { load: () => import("../../plugins/llm/deepseek.ts") },
    "llm/openai": { load: () => import("../../plugins/llm/openai.ts") },
    "sessions/jsonl": {
      load: () => import("../../plugins/sessions/jsonl.ts"),
      needs: { read: ["$HOME"], write: ["$HOME"] },
    },
  },
  base: [
    { id: "session-store", name: "sessions/jsonl" },
    { id: "llm-deepseek", name: "llm/deepseek" },
    { id: "llm-openai", name: "llm/openai" },
  ],
};
