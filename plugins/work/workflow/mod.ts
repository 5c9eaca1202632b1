/** A workflow is a code-mode program that directs many subagents, with a few helpers added. */
import type { Json } from "tenon";
import type { Execution } from "../../core/tools/mod.ts";

export interface WorkflowMeta {
  name: string;
  description: string;
  whenToUse?: string;
  /** The phases to expect, for front ends. */
  phases?: readonly string[];
}

export interface WorkflowRequest {
  script: string;
  meta: WorkflowMeta;
  args?: Json;
}

export interface WorkflowResult {
  runId: string;
  agentsStarted: number;
  /** How many of them gave the script `null`. The logs say why. */
  agentsFailed: number;
  result: Json;
  logs: readonly string[];
}

export interface WorkflowEngine {
  /** Runs a script as the body of the call `exec`. However it ends, its agents have ended first. */
  start(request: WorkflowRequest, exec: Execution): Promise<WorkflowResult>;
}

declare module "tenon" {
  interface Services {
    workflowEngine: WorkflowEngine;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** A workflow began, for the tool call `callId`. */
    "tool-workflow/run-start": { runId: string; callId: string; meta: WorkflowMeta };
    /** Its agent number `index`, from 1, has its turn to start. */
    "tool-workflow/agent-start": { runId: string; index: number; label: string; phase?: string };
    /** With an `error`, the script got null. */
    "tool-workflow/agent-end": { runId: string; index: number; subagentId?: string; error?: string };
    /** A workflow ended. */
    "tool-workflow/run-end": { runId: string; agentsStarted: number; ok: boolean };
  }
}
