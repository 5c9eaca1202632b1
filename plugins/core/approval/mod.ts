/** Asking a person before a tool call goes ahead. */
import type { JsonObject } from "tenon";
import type { Agent } from "../agents/mod.ts";

/** Only `allowed-once` permits, and for that call alone. */
export type ApprovalOutcome = "allowed-once" | "rejected" | "cancelled" | "unavailable";

/** `never` rejects without asking. */
export type ApprovalPolicy = "ask" | "never";

export interface ApprovalRequest {
  agent: Agent;
  toolName: string;
  callId?: string;
  /** As in `Execution`. */
  direct?: boolean;
  /** Exactly what will run. */
  arguments?: JsonObject;
  reason?: string;
  /** What a yes lifts of the sandbox for this call: `network`, a mode, an absolute path or a `host:port`. */
  grants?: readonly string[];
  /** The question is not about the call, but whether it may connect to this `host:port`. */
  host?: string;
  signal: AbortSignal;
}

export interface ApprovalDecision {
  outcome: ApprovalOutcome;
  /** Why not, for the model to read. */
  reason?: string;
}

export interface Approval {
  /** Logs the question and its outcome. Needs an open turn. */
  request(request: ApprovalRequest): Promise<ApprovalDecision>;
  /** Why a rule keeps the agent from `host:port`, if one does. */
  hostDenial(agent: Agent, host: string): Promise<string | undefined>;
  /** Always `never` for a child agent. */
  policy(agent: Agent): ApprovalPolicy;
  setPolicy(agent: Agent, policy: ApprovalPolicy): void;
  /** What the user chose, if anything: for new sessions, and for resumed ones too. */
  readonly configured: { policy?: ApprovalPolicy; override?: ApprovalPolicy };
}

declare module "tenon" {
  interface Services {
    approval: Approval;
  }
  interface Waterfalls {
    /** Front ends answer here. No answer, or a throw, is `unavailable`. */
    "approval/request": (request: ApprovalRequest & { id: string }) => ApprovalOutcome;
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    "approval/asked": { id: string; toolName: string; callId?: string; reason?: string };
    "approval/decided": { id: string; outcome: ApprovalOutcome };
    "approval/policy": { policy: ApprovalPolicy };
  }
}
