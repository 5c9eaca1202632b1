import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "approval/service": { load: () => import("../../plugins/approval/service.ts") },
    "lsp/tool": { load: () => import("../../plugins/lsp/tool.ts"), optional: true },
    "sandbox/backend": {
      load: () => import("../../plugins/sandbox/backend.ts"),
      needs: { run: true, env: true },
      confines: true,
      optional: true,
    },
    "shell/bash": { load: () => import("../../plugins/shell/bash.ts") },
    "shell/pwsh": { load: () => import("../../plugins/shell/pwsh.ts") },
    "shell/tool": { load: () => import("../../plugins/shell/tool.ts"), optional: true },
    "terminal/tools": { load: () => import("../../plugins/terminal/tools.ts"), optional: true },
    "sandbox/policy": {
      load: () => import("../../plugins/sandbox/policy.ts"),
      needs: { env: ["HOME", "USERPROFILE", "TMPDIR"] },
    },
    "subprocess/local": {
      load: () => import("../../plugins/subprocess/local.ts"),
      needs: { run: true, env: true },
      optional: true,
    },
  },
  base: [
    { id: "approval", name: "approval/service" },
    { id: "sandbox", name: "sandbox/policy" },
    { id: "sandbox-backend", name: "sandbox/backend" },
    { id: "subprocess", name: "subprocess/local" },
    { id: "shell-bash", name: "shell/bash", when: { os: ["linux", "darwin"] } },
    { id: "shell-pwsh", name: "shell/pwsh", when: { os: ["windows"] } },
    { id: "tool-bash", name: "shell/tool" },
    { id: "lsp", name: "lsp/tool" },
  ],
  flags: {
    "sandbox": {
      value: "MODE",
      choices: ["read-only", "workspace-write", "danger-full-access"],
      help: "What tools may touch; default workspace-write",
      set: (override) => ({ sandbox: { override } }),
    },
    "approval": {
      value: "POLICY",
      choices: ["ask", "never"],
      help: "Ask when a call needs approval, or refuse it unasked",
      set: (override) => ({ approval: { override } }),
    },
    "network": {
      help: "Confined commands and web_fetch may use the network without asking",
      set: () => ({ sandbox: { network: true } }),
    },
  },
};
