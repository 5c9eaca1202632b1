import type { Operation } from "../../kernel/boot/mod.ts";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "e2b/client": { load: () => import("../../plugins/e2b/client.ts"), needs: { net: true, env: ["E2B_*"] } },
    "e2b/fs": { load: () => import("../../plugins/e2b/fs.ts") },
    "e2b/subprocess": { load: () => import("../../plugins/e2b/subprocess.ts") },
    "fs/local": { load: () => import("../../plugins/fs/local.ts"), needs: { read: ["$CWD"], write: ["$CWD"] } },
    "fs/read_before_edit": { load: () => import("../../plugins/fs/read_before_edit.ts"), optional: true },
    "fs/tools": { load: () => import("../../plugins/fs/tools.ts"), optional: true },
    "ssh/client": {
      load: () => import("../../plugins/ssh/client.ts"),
      needs: { run: true, env: true, read: ["/tmp"], write: ["/tmp"] },
    },
    "ssh/fs": { load: () => import("../../plugins/ssh/fs.ts") },
    "ssh/subprocess": { load: () => import("../../plugins/ssh/subprocess.ts") },
  },
  base: [
    { id: "fs", name: "fs/local" },
    { id: "tool-fs", name: "fs/tools" },
    { id: "read-before-edit", name: "fs/read_before_edit" },
  ],
  bundles: { ssh: world("ssh"), e2b: world("e2b") },
};

/** Moves files and processes to the machine that the row `id` connects to. */
function world(id: string): Operation[] {
  return [
    { id: "fs", disabled: true },
    { id: "subprocess", disabled: true },
    {
      insert: [
        { id, name: `${id}/client` },
        { id: `${id}-fs`, name: `${id}/fs` },
        { id: `${id}-subprocess`, name: `${id}/subprocess` },
      ],
    },
  ];
}
