import type { Area } from "./mod.ts";

const IN_HOME = { read: ["$HOME"], write: ["$HOME"] };

export const area: Area = {
  catalog: {
    "attachments/local": { load: () => import("../../plugins/attachments/local.ts"), needs: IN_HOME, optional: true },
    "attachments/read_image": { load: () => import("../../plugins/attachments/read_image.ts"), optional: true },
    "compaction/pruner": { load: () => import("../../plugins/compaction/pruner.ts"), optional: true },
    "compaction/service": { load: () => import("../../plugins/compaction/service.ts"), optional: true },
    "context/file_references": { load: () => import("../../plugins/context/file_references.ts"), optional: true },
    "context/instructions": {
      load: () => import("../../plugins/context/instructions.ts"),
      needs: { read: ["$HOME", "$CWD"] },
      optional: true,
    },
    "context/repeat_reminder": { load: () => import("../../plugins/context/repeat_reminder.ts"), optional: true },
    "context/session_references": { load: () => import("../../plugins/context/session_references.ts"), optional: true },
    "context/time": { load: () => import("../../plugins/context/time.ts"), optional: true },
    "feedback/command": { load: () => import("../../plugins/feedback/command.ts"), optional: true },
    "feedback/local": { load: () => import("../../plugins/feedback/local.ts"), needs: IN_HOME, optional: true },
    "spill/results": { load: () => import("../../plugins/spill/results.ts"), optional: true },
    "spill/store": { load: () => import("../../plugins/spill/store.ts"), needs: IN_HOME, optional: true },
    "tokens/meter": { load: () => import("../../plugins/tokens/meter.ts"), optional: true },
  },
  base: [
    { id: "token-meter", name: "tokens/meter" },
    { id: "compaction", name: "compaction/service" },
    { id: "tool-result-pruner", name: "compaction/pruner" },
    { id: "spill", name: "spill/store" },
    { id: "spill-results", name: "spill/results" },
    { id: "attachments", name: "attachments/local" },
    { id: "tool-read-image", name: "attachments/read_image" },
    { id: "instructions", name: "context/instructions" },
    { id: "file-references", name: "context/file_references" },
    { id: "session-references", name: "context/session_references" },
    { id: "time", name: "context/time", disabled: true },
    { id: "repeat-reminder", name: "context/repeat_reminder" },
    { id: "message-feedback", name: "feedback/local" },
    { id: "command-feedback", name: "feedback/command" },
  ],
};
