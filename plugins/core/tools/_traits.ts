/** What a tool says of itself, so that policy and front ends need know none by name. It is plain data, and logged. */

/**
 * - `read`, `search`: looks at files or other things on this side. `fetch`: asks the network.
 * - `change`: changes files. `run`: runs a command.
 * - `delegate`: acts only through further calls, a program's or a subagent's, which each meet policy.
 * - `manage`: stops or notes the agent's own work, and touches nothing else.
 */
export type ToolKind = typeof KINDS[number];
export const KINDS = ["read", "search", "fetch", "change", "run", "delegate", "manage"] as const;

/** Which argument plays each part. */
export interface Roles {
  /** The file that is read or changed. */
  path?: string;
  /** Text that a shell will read. */
  command?: string;
  /** The address that is asked. */
  url?: string;
  /** What a change takes out, and what it puts in. */
  oldText?: string;
  newText?: string;
  /** The rest are only shown. `title` is one line about the call, where none of the above says it best. */
  title?: string;
  program?: string;
  markdown?: string;
  /** A list of `{content, status}`. */
  checklist?: string;
  /** A list of `{question}`, which the result answers. */
  questions?: string;
}

export interface Traits {
  kind?: ToolKind;
  roles?: Roles;
}

/** The keys of a result's `meta` that front ends draw. */
export interface ResultView {
  /** A unified diff of one file. */
  diff?: string;
  /** The call worked, but what it ran did not: `exit code 1`. */
  failure?: string;
}

/** The text of the argument that plays `role` in a call, if one does. */
export function textIn(role: keyof Roles, tool: Traits | undefined, args: unknown): string | undefined {
  const key = tool?.roles?.[role];
  const value = key === undefined ? undefined : Object(args)[key];
  return typeof value === "string" ? value : undefined;
}

export function traitsOf(tool: Traits | undefined): Traits {
  return { kind: tool?.kind, roles: tool?.roles };
}
