import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "llm/deepseek": { load: () => import("../../plugins/llm/deepseek.ts") },
    "llm/openai": { load: () => import("../../plugins/llm/openai.ts") },
  },
  base: [
    { id: "llm-deepseek", name: "llm/deepseek" },
    { id: "llm-openai", name: "llm/openai" },
  ],
};
