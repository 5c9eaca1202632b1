/**
 * A preset is a list of rows, mounted once in a scope that its agents share. To choose one for a new session, pass
 * `agentPreset` to `agents.create`.
 * @module
 */
import type { Agent } from "../agents/mod.ts";

export interface Preset {
  id: string;
  description: string;
  /** Why its rows cannot be read. */
  problem?: string;
}

export interface AgentPresets {
  /** The built-in ones, then the user's. */
  list(): Promise<Preset[]>;
  /** The id of an agent's preset. */
  of(agent: Agent): string;
  /** Switches a session that has had no turn yet. For any other it rejects. */
  select(agent: Agent, id: string): Promise<void>;
}

declare module "tenon" {
  interface Services {
    agentPresets: AgentPresets;
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    /** The latest wins over the header's `agentPreset`. With neither, the preset is `standard`. */
    "agent-preset/selected": { preset: string };
  }
}
