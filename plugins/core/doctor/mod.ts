/** `tenon doctor`: what works here, and the fix for what does not. Each plugin checks its own ground. */
import type { CallConfig } from "../llm/mod.ts";

export interface Finding {
  /** What was checked, in a word or two: `sandbox`, `mcp github`. */
  subject: string;
  /** Any `fail` makes the exit code 1. */
  status: "ok" | "warn" | "fail";
  message: string;
  /** What the user can do about it. */
  fix?: string;
}

export interface Checkup {
  /** The model that a new session would use. */
  config: CallConfig;
  report(finding: Finding): void;
  /** Aborts when the user interrupts, or when the checks have had their time. */
  signal: AbortSignal;
}

declare module "tenon" {
  interface Events {
    /** Sent by `tenon doctor` alone. Listeners run side by side and are awaited; one that throws is a failed check. */
    "doctor/check": Checkup;
  }
}
