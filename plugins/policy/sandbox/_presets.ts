/** The two switches as people set them: at a session's start, by flag, and with `/permission`. */
import { type Context, didYouMean, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { ApprovalPolicy } from "../../core/approval/mod.ts";
import { SANDBOX_MODES, type SandboxMode } from "./mod.ts";

/** As people read them. */
const NAMES: Record<SandboxMode, string> = {
  "read-only": "read only",
  "workspace-write": "workspace write",
  "danger-full-access": "full access",
};
const POLICIES: Record<ApprovalPolicy, string> = {
  ask: "You are asked about a call that needs approval.",
  never: "A call that needs approval is refused.",
};

const usualPolicy = (mode: SandboxMode): ApprovalPolicy => mode === "danger-full-access" ? "never" : "ask";

/** Logs the preset, then whichever switches change. */
export function choose(ctx: Context<[]>, agent: Agent, mode: SandboxMode, policy: ApprovalPolicy): void {
  const { session } = agent;
  const preset = policy === usualPolicy(mode) ? mode : "custom";
  if (session.latest("permission/preset")?.data.preset !== preset) session.append("permission/preset", { preset });
  if (session.latest("sandbox/mode")?.data.mode !== mode) session.append("sandbox/mode", { mode });
  ctx.get("approval")?.setPolicy(agent, policy);
}

export function presets(ctx: Context<["sandboxPolicy"]>, config: { mode: SandboxMode; override?: SandboxMode }): void {
  // Logged at the start, so that later defaults never alter a session.
  ctx.on("agent/setup", ({ agent }) => {
    const { session, parent } = agent;
    const stored = session.latest("sandbox/mode")?.data.mode;
    if (parent) return choose(ctx, agent, stored ?? ctx.sandboxPolicy.mode(parent), "never");
    const mode = config.override ?? stored ?? config.mode;
    const { override, policy } = ctx.get("approval")?.configured ?? {};
    const kept = mode === (stored ?? mode) ? session.latest("approval/policy")?.data.policy : undefined;
    choose(ctx, agent, mode, override ?? kept ?? policy ?? usualPolicy(mode));
  });

  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "permission",
      description: "Show or set what tools may do, and whether to ask for more",
      hint: `[${SANDBOX_MODES.join("|")}]`,
      execute({ agent, input }) {
        const mode = SANDBOX_MODES.find((mode) => [mode, NAMES[mode]].includes(input.trim().toLowerCase()));
        if (mode) choose(ctx, agent, mode, usualPolicy(mode));
        else if (input.trim()) {
          const hint = didYouMean(input.trim(), SANDBOX_MODES) || ` There are ${SANDBOX_MODES.join(", ")}.`;
          throw new TenonError("USAGE", `There is no permission preset "${input.trim()}".${hint}`);
        }
        const policy = ctx.get("approval")?.policy(agent) ?? "never";
        const state = `Sandbox: ${NAMES[ctx.sandboxPolicy.mode(agent)]}. ${POLICIES[policy]}`;
        if (mode) return state;
        const choices = Object.values(NAMES).map((name) => `/permission ${name}`).join(", ");
        return `${state}\nTo change it: ${choices}. For what is allowed or denied by name: /rules.`;
      },
    });
  });
}
