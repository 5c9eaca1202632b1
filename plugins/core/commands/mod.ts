/** Slash commands: what people say to the harness rather than to the model. */
import type { Disposer } from "tenon";
import type { Agent } from "../agents/mod.ts";

export interface Command {
  /** Lowercase, without the slash. Of `git:push`, `/push` is enough while no other command ends so. */
  name: string;
  description: string;
  /** What may follow the name, such as `[message]`. */
  hint?: string;
  /** It gives way to any other command of its name, which may then be registered in the same scope. */
  yields?: boolean;
  /** Returns text for the person, which the model never sees. A throw is reported as the command's failure. */
  execute(invocation: { agent: Agent; input: string; signal: AbortSignal }): string | void | Promise<string | void>;
}

export interface CommandResult {
  ok: boolean;
  text: string;
  /** There is no such command, so nothing ran and nothing was logged. */
  unknown?: true;
}

export interface Commands {
  register(command: Command): Disposer;
  /** By name. */
  list(agent?: Agent): Command[];
  find(name: string, agent?: Agent): Command | undefined;
  /** Runs `line` if it starts with `/name`; an unknown name is a failure. `undefined` means it is for the model. */
  execute(agent: Agent, line: string, signal?: AbortSignal): Promise<CommandResult | undefined>;
}

export function isCommandName(name: string): boolean {
  // Every start registers such names, and the general pattern takes a millisecond to compile.
  if (/^[a-z]+$/.test(name)) return true;
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.:-]*$/u.test(name) && name === name.toLowerCase();
}

declare module "tenon" {
  interface Services {
    commands: Commands;
  }
  interface Events {
    /** Each listener is awaited before a name counts as unknown, for commands that are still on their way. */
    "command/missing": { agent: Agent; signal: AbortSignal };
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    "command/run": { name: string; input: string };
    "command/done": CommandResult & { name: string };
  }
}
