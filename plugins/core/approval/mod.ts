/** Rules, and asking a person before a tool call goes ahead. */
import type { Disposer, JsonObject } from "tenon";
import type { Agent } from "../agents/mod.ts";

/** Only `allowed-once` permits. To whoever asked, a yes that lasts longer is that too. */
export type ApprovalOutcome = "allowed-once" | "rejected" | "cancelled" | "unavailable";

/** A yes that also answers later questions: a running program's, this session's, or any in this project. */
export const LASTING = ["allowed-session", "allowed-project", "allowed-program"] as const;
export type Lasting = typeof LASTING[number];

/** What a front end says. With a no, the model reads `reason`. */
export interface ApprovalAnswer {
  outcome: ApprovalOutcome | Lasting;
  reason?: string;
}

/** `never` rejects without asking. */
export type ApprovalPolicy = "ask" | "never";

/** Why a call needs approval. */
export interface Concern {
  reason?: string;
  /** What a yes lifts of the sandbox for this call: `network`, a mode, an absolute path or a `host:port`. */
  grants?: readonly string[];
  /** The question is not about the call, but whether it may connect to this `host:port`. */
  host?: string;
  /** The `ask` rules or hooks that insist on it. No `allow` rule answers them, only an approval saved from them. */
  demands?: readonly string[];
}

export interface ApprovalRequest extends Omit<Concern, "demands"> {
  agent: Agent;
  toolName: string;
  callId?: string;
  /** As in `Execution`. */
  direct?: boolean;
  /** As in `Execution`: the program that makes the call. Its calls of one kind can share an answer. */
  parent?: object;
  /** Exactly what will run. */
  arguments?: JsonObject;
  /**
   * For a call that has not started: what each plugin asked, which `reason`, `grants` and `host` sum up. Rules must
   * answer every one, or a person is asked. Without it, rules answer only for `host`.
   */
  concerns?: readonly (Concern & { owner: string })[];
  signal: AbortSignal;
}

/** A request as a front end gets it. */
export interface ApprovalPrompt extends Omit<ApprovalRequest, "parent" | "concerns"> {
  id: string;
  /** A command is running, and waits to connect to `host`. The answer neither starts nor ends its call. */
  isRunning: boolean;
  /** The answers that it takes besides yes and no. A label goes after "Yes" or "Allow". */
  offers: readonly { outcome: Lasting; label: string }[];
  /** What a yes for the session or the project would save. */
  rules: readonly string[];
}

export interface ApprovalDecision {
  outcome: ApprovalOutcome;
  /** Why not, for the model to read. */
  reason?: string;
}

export type Effect = "deny" | "ask" | "allow";

export interface RuleSet extends Partial<Record<Effect, readonly string[]>> {
  /** Where people can change them, such as a file's path. */
  origin: string;
  /** Where `./` and `/` start, if not at the working folder and the top of its project. */
  folder?: string;
  /** They were written for another agent. Those that are about nothing here are left for `doctor` to name. */
  isForeign?: boolean;
  /** What else the file has that cannot be put as a rule, for `doctor` to name. */
  passedOver?: readonly string[];
}

/** The origin of the rules in the config of the row `approval`. */
export const CONFIGURED = "your configuration";

/** A rule in force. */
export interface ListedRule {
  effect: Effect;
  /** All that it says, for people. */
  text: string;
  origin: string;
  /** It was saved from an approval, and can be removed. */
  isSaved: boolean;
}

/** An `allow` rule that was saved from an approval. It answers what was asked then, and nothing else. */
export interface SavedRule {
  rule: string;
  grants?: readonly string[];
  /** The demands, and the plugins that asked without any. */
  askedBy?: readonly string[];
}

export interface Approval {
  /** Lets rules answer, or else asks, and logs the outcome. */
  request(request: ApprovalRequest): Promise<ApprovalDecision>;
  /** Why a rule keeps the agent from `host:port`, if one does. */
  hostDenial(agent: Agent, host: string): Promise<string | undefined>;
  /** Whether an `ask` rule is about `host:port`, so that it needs approval even where it is listed. */
  asksAbout(agent: Agent, host: string): Promise<boolean>;
  /** Puts rules in force in the caller's scope. If one is malformed it adds none, and fails with `INVALID_CONFIG`. */
  addRules(rules: RuleSet): Promise<Disposer>;
  /** The written rules, then the saved ones. */
  rules(agent: Agent): Promise<ListedRule[]>;
  /** Removes a saved rule, and resolves to whether it was there. */
  removeRule(agent: Agent, rule: Pick<ListedRule, "text" | "origin">): Promise<boolean>;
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
    "approval/request": (request: ApprovalPrompt) => ApprovalAnswer | ApprovalAnswer["outcome"];
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    /** A running command's question has its call in `duringCall`, since the call itself is not in question. */
    "approval/asked": { id: string; toolName: string; callId?: string; duringCall?: string } & Omit<Concern, "demands">;
    "approval/decided": {
      id: string;
      outcome: ApprovalOutcome;
      lasting?: Lasting;
      rules?: readonly string[];
      reason?: string;
    };
    /** Rules denied a call or a host, demanded a question, or spared one. */
    "approval/ruled": {
      effect: Effect;
      rules: readonly { rule: string; origin: string }[];
      toolName?: string;
      callId?: string;
      host?: string;
    };
    /** The rules that are saved for this session. The latest wins. */
    "approval/rules": { rules: readonly SavedRule[] };
    "approval/policy": { policy: ApprovalPolicy };
  }
}

/** The question in a few words, the same in every front end. */
export function headlineOf({ toolName, host }: Pick<ApprovalRequest, "toolName" | "host">): string {
  return host ? `${toolName} wants to connect to ${host}` : `${toolName} needs your approval`;
}
