import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "fs/local": { load: () => import("../../plugins/fs/local.ts"), needs: { read: ["$CWD"], write: ["$CWD"] } },
    "fs/read_before_edit": { load: () => import("../../plugins/fs/read_before_edit.ts"), optional: true },
    "fs/tools": { load: () => import("../../plugins/fs/tools.ts"), optional: true },
  },
  base: [
    { id: "fs", name: "fs/local" },
    { id: "tool-fs", name: "fs/tools" },
    { id: "read-before-edit", name: "fs/read_before_edit" },
  ],
};
