/** Skills: instructions that the model knows by name and description, and loads when a task calls for them. */
import type { Disposer } from "tenon";
import type { Dialect } from "../../../lib/places/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { ToolLimits } from "../../policy/tool_limits/mod.ts";

export interface Skill {
  /** Lowercase words joined by hyphens, after any `namespace:`. */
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
  /** The project or plugin that it came with. Its `@path` attaches no file from elsewhere than there and the project. */
  root?: string;
  /** What `${CLAUDE_PLUGIN_ROOT}` stands for. */
  pluginRoot?: string;
  /** Whose placeholders its text has; by default Claude Code's. */
  dialect?: Dialect;
  /** `$name` for each of these stands for the argument at its position. */
  argumentNames?: readonly string[];
  /** They hold from when it is loaded to the end of that turn. */
  limits?: ToolLimits;
  /** The provider of a subagent that carries it out. */
  subagent?: string;
  /** Its text as it is now. */
  load(): string | Promise<string>;
}

export const MAX_DESCRIPTION = 1536;

/** The source of the message that holds a skill which a person has called. */
export const INVOCATION = "skills/tool";

export interface SkillProvider {
  name: string;
  /** Asked at the start of every turn. Of two skills with one name the first stands. A throw keeps the last answer. */
  list(cwd: string, agent: Agent): readonly Skill[] | Promise<readonly Skill[]>;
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

/** What follows the slash. A project's file must not take the place of a command such as `/permission`. */
export function slashNameOf({ name, root }: Pick<Skill, "name" | "root">, isTaken: (name: string) => boolean): string {
  return isTaken(name) ? `${root ? "project" : "user"}:${name}` : name;
}
