/** What the model is told before the conversation. */
import type { Disposer } from "tenon";
import type { Agent } from "../agents/mod.ts";

/** Text that may depend on the agent. Blank or `undefined` leaves it out. It is never expanded. */
export type Computed = (agent: Agent) => string | undefined | Promise<string | undefined>;

export interface Section {
  /** A nearer scope's section shadows one of the same name. */
  name: string;
  /** Identity is -100, persona 0, plan 50, tools 100 to 199. Ties go by name. `Infinity` is for what the user appends. */
  order?: number;
  /** In a string, `{{variable}}` is expanded once. Keep it stable: a change costs the provider's whole prompt cache. */
  text: string | Computed;
  /** Makes this the whole prompt, but for what the user appends. */
  complete?: boolean;
}

export interface SystemPrompt {
  section(section: Section): Disposer;
  /** A fact that may change during a session. Such facts travel as a message, sent again when they differ. */
  context(fact: { name: string; text: Computed }): Disposer;
  /** `model` and `cwd` are built in. */
  variable(name: string, value: (agent: Agent) => string): Disposer;
  assemble(agent: Agent): Promise<{ system: string; context: string }>;
}

declare module "tenon" {
  interface Services {
    systemPrompt: SystemPrompt;
  }
}
