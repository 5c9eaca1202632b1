import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "goal/service": { load: () => import("../../plugins/goal/service.ts"), optional: true },
    "jobs/service": { load: () => import("../../plugins/jobs/service.ts"), optional: true },
    "plan/mode": { load: () => import("../../plugins/plan/mode.ts"), optional: true },
    "questions/service": { load: () => import("../../plugins/questions/service.ts"), optional: true },
    "schedule/reminders": { load: () => import("../../plugins/schedule/reminders.ts"), optional: true },
    "subagent/acp": { load: () => import("../../plugins/subagent/acp.ts"), needs: { run: true }, optional: true },
    "subagent/service": { load: () => import("../../plugins/subagent/service.ts"), optional: true },
    "todo/tool": { load: () => import("../../plugins/todo/tool.ts"), optional: true },
  },
  base: [
    { id: "jobs", name: "jobs/service" },
    { id: "todo", name: "todo/tool" },
    { id: "questions", name: "questions/service" },
    { id: "plan", name: "plan/mode" },
    { id: "goal", name: "goal/service" },
    { id: "subagent", name: "subagent/service" },
  ],
};
