/** What a person can mention in a message: files, as `@path`, and other sessions, as `@session:ID`. */
import type { Agent } from "../../core/agents/mod.ts";
import type { Message } from "../../core/llm/mod.ts";

export { type Mention, mentionOf, mentionsIn } from "./_mentions.ts";

export interface FileCandidate {
  /** Relative to the agent's folder. A folder's ends in `/`. */
  path: string;
  /** What to put in the message, quoted if need be. */
  mention: string;
}

export interface FileReferences {
  /** The best 20 completions of `query`, which is what follows the `@`. */
  list(agent: Agent, query: string, signal?: AbortSignal): Promise<FileCandidate[]>;
  /** Messages that show the files which `text` mentions. With `roots`, only those that lie in one of these folders. */
  attach(agent: Agent, text: string, options: { roots?: readonly string[]; signal: AbortSignal }): Promise<Message[]>;
}

export interface SessionCandidate {
  id: string;
  title: string;
  cwd: string;
  /** What to put in the message. */
  mention: string;
}

export interface SessionReferenceResolver {
  /** Other conversations whose title or id holds `query`, those of the agent's folder first. */
  listCandidates(agent: Agent, query?: string): Promise<SessionCandidate[]>;
  /** A message that quotes those sessions as they are now. */
  prepare(agent: Agent, ids: readonly string[]): Promise<Message>;
}

declare module "tenon" {
  interface Services {
    fileReferences: FileReferences;
    sessionReferenceResolver: SessionReferenceResolver;
  }
  interface Waterfalls {
    /** What `@query` may be completed to; by default, files. */
    "context/completions": (about: { agent: Agent; query: string }) => FileCandidate[];
    /** The IANA zone of the person at an agent, for a front end that knows it, as a browser does. */
    "context/time-zone": (about: { agent: Agent }) => string | undefined;
  }
}

/** The mention that is being typed at the end of `text`, if any. A completion replaces everything from `start`. */
export function openMention(text: string): { start: number; query: string } | undefined {
  const match = /(?<!\S)@(?:"([^"\n]*)|([^\s"]*))$/.exec(text);
  return match ? { start: match.index, query: match[1] ?? match[2] } : undefined;
}
