/** Skills: instructions that the model knows by name and description, and loads when a task calls for them. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

export interface Skill {
  /** Lowercase words joined by hyphens. */
  name: string;
  description: string;
  /** What may follow `/name`. */
  hint?: string;
  /** `false` keeps it from the model until a person types `/name`. */
  modelInvocable?: boolean;
  /** `false` offers no `/name`. */
  userInvocable?: boolean;
  /** The folder that paths in its text start from. */
  resourceBase?: string;
  /** Its text as it is now. */
  load(): string | Promise<string>;
}

export interface SkillProvider {
  name: string;
  /** Asked at the start of every turn. Of two skills with one name the first stands. A throw keeps the last answer. */
  list(cwd: string): readonly Skill[] | Promise<readonly Skill[]>;
}

export type FoundSkill = Skill & { provider: string };

export interface SkillFolder {
  /** Absolute, on this machine: a folder, or one Markdown file. */
  path: string;
  kind: "skills" | "commands";
  /** What `${CLAUDE_PLUGIN_ROOT}` stands for. */
  pluginRoot?: string;
  /** Goes before each name, as in `/namespace:name`. */
  namespace?: string;
}

export interface Skills {
  /** A nearer scope's skills, and within a scope a later provider's, shadow others of their name. */
  registerProvider(provider: SkillProvider): Disposer;
  register(skill: Skill): Disposer;
  /** Its files come after the project's and the user's own. */
  addFolder(folder: SkillFolder): Disposer;
  folders(agent?: Agent): readonly SkillFolder[];
  /** By name. */
  list(agent: Agent): Promise<FoundSkill[]>;
  get(name: string, agent: Agent): Promise<FoundSkill | undefined>;
}

declare module "tenon" {
  interface Services {
    skills: Skills;
  }
}
