import { SANDBOX_MODES } from "../../plugins/sandbox/mod.ts";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "approval/service": { load: () => import("../../plugins/approval/service.ts") },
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
    { id: "subprocess", name: "subprocess/local" },
  ],
  flags: {
    "sandbox": {
      value: "MODE",
      choices: SANDBOX_MODES,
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
