/** Questions that an agent puts to a person, plan reviews included. Front ends answer them. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

export interface Question {
  id: string;
  question: string;
  /** A word or two, for a tab or a chip. */
  header?: string;
  /** The person may always write an answer of their own instead. */
  options?: readonly { label: string; description?: string }[];
  multiSelect?: boolean;
  /** Makes it a plan review: Markdown to show whole. The first option approves, and custom text is a note or feedback. */
  plan?: string;
  /** An http(s) address that the question is about. It is shown whole, in a form that can be opened or copied. */
  url?: string;
  /** What the person types is not shown. */
  secret?: boolean;
}

/** Custom text stands alone, or adds to what is selected. With neither, the question was skipped. */
export interface Answer {
  id: string;
  /** Labels of options. */
  selected: readonly string[];
  custom?: string;
}

export interface QuestionRequest {
  agent: Agent;
  questions: readonly Question[];
  callId?: string;
  /** There is no timeout. When this aborts, the front end withdraws the question. */
  signal: AbortSignal;
}

export interface QuestionProvider {
  /** A question with no answer counts as skipped. A throw fails the call that asked. */
  ask(request: QuestionRequest): Promise<readonly Answer[]>;
}

export interface UserQuestions {
  /** Answers for the agents in the caller's scope. The nearest provider is asked. */
  registerProvider(provider: QuestionProvider): Disposer;
  /** Whether anybody can answer this agent. */
  canAsk(agent: Agent): boolean;
  /** One answer for each question, in order. Fails with `NO_PROVIDER`, or `DELEGATED_CALLER` in a subagent. */
  ask(request: QuestionRequest): Promise<Answer[]>;
}

declare module "tenon" {
  interface Services {
    userQuestions: UserQuestions;
  }
  interface Events {
    /** The agent has begun to wait for a person. */
    "question/asked": QuestionRequest;
  }
}
