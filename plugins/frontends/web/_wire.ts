/** What the host tells a page over its socket. */
import type { Agent } from "../../core/agents/mod.ts";
import type { ApprovalPrompt } from "../../core/approval/mod.ts";
import type { Preview } from "../../core/conversation/mod.ts";
import type { CallConfig } from "../../core/llm/mod.ts";
import type { SessionEvent, SessionHeader } from "../../core/sessions/mod.ts";
import type { Measurement } from "../../core/tokens/mod.ts";
import type { SandboxMode } from "../../policy/sandbox/mod.ts";
import type { Job } from "../../work/jobs/mod.ts";
import type { Question } from "../../work/questions/mod.ts";

/** Something that an agent waits for a person to answer. */
export type Ask =
  & { id: string }
  & (
    | { kind: "approval" } & Omit<ApprovalPrompt, "agent" | "signal"> & Preview
    | { kind: "questions"; questions: readonly Question[] }
  );

/** The reply that is arriving. It is not in the log yet. */
export interface Draft {
  reasoning: string;
  text: string;
  /** The tool whose call is being written. */
  tool?: string;
}

/** What the log does not say about a session. A stored one has what it would have if it were opened now. */
export interface Live {
  running: boolean;
  /** Nothing in it is at work, since no process is running it. */
  isStored?: boolean;
  /** Another process is running its turn. */
  isElsewhere?: boolean;
  asks: readonly Ask[];
  jobs: readonly Job[];
  /** Those that are at work. */
  subagents?: readonly { id: string; label: string }[];
  /** The goal's rounds start by themselves. */
  isGoalArmed?: boolean;
  /** What running calls have reported, with its colours, by their ids. */
  outputs?: Readonly<Record<string, string>>;
  inbox?: Agent["inbox"];
  /** What its next request will use. */
  config?: CallConfig;
  permission?: SandboxMode;
  context?: Measurement;
}

export interface Warning {
  text: string;
  /** The id of the session whose work led to it. */
  session?: string;
}

/** Only what has changed since the last frame. A socket's first frame has everything. */
export interface Frame {
  /** The page's plugins from other rows, as the URLs of their modules. */
  plugins?: readonly string[];
  /** Counts that go up when the page should ask again. */
  revisions?: { sessions: number; host: number };
  activity?: Readonly<Record<string, "running" | "waiting">>;
  /** With a `header`, the events replace all that the page has. */
  log?: { header?: SessionHeader; events: readonly SessionEvent[] };
  /** Unless it is `fresh`, its texts go on from those before. */
  draft?: Draft & { fresh: boolean };
  live?: Live;
  /** Why the session cannot be shown. */
  missing?: string;
  /** For the person to read. */
  warnings?: readonly Warning[];
}
