/** One call asks for more than its session has: written once, for every tool that takes `escalation`. */
import { type Context, TenonError } from "tenon";
import { realPath } from "../../../kernel/boot/mod.ts";
import { opensHost, parseHost } from "../../../lib/hosts/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Execution, PreDecision } from "../../core/tools/mod.ts";
import { verdictOn } from "./_bounds.ts";
import { banOn } from "./_files.ts";
import { workTreeAt } from "./_repositories.ts";
import { canEscalate, type Policy, SANDBOX_MODES, type SandboxMode, within } from "./mod.ts";

export interface Grant {
  level?: SandboxMode | "network";
  /** Real paths: to write in, and hidden ones to read. */
  writable: readonly string[];
  revealed: readonly string[];
  hosts: readonly string[];
}

export const NO_GRANT: Grant = { writable: [], revealed: [], hosts: [] };
const READ_ONLY: Grant = { ...NO_GRANT, level: "read-only" };

const LEVELS: Record<NonNullable<Grant["level"]>, string> = {
  "read-only": "to read",
  "network": "for the whole network",
  "workspace-write": "to write in the workspace",
  "danger-full-access": "for full access, outside the sandbox",
};

export const rank = (mode: SandboxMode): number => SANDBOX_MODES.indexOf(mode);

type Ctx = Context<["app", "tools"]>;

/**
 * Has each request approved, and returns the look-up of a call's grant. A call that is refused never reaches its body,
 * so one that does holds what it asked for.
 */
export function escalations(ctx: Ctx, standing: (exec: Execution) => Policy): (exec: object) => Grant {
  const grants = new WeakMap<object, Grant>();

  ctx.on("tools/pre-execute", (exec, next): PreDecision | Promise<PreDecision> => {
    const { sandbox_permissions: level, sandbox_access: access, justification } = exec.arguments;
    if ((!level && !access) || !canEscalate(ctx.tools.get(exec.name, exec.agent))) return next();
    const policy = standing(exec);
    const grant = lacking(ctx, exec, policy);
    const asked = [...grant.level ? [grant.level] : [], ...grant.writable, ...grant.revealed, ...grant.hosts];
    // Some models fill in every field, and so ask for what they have.
    if (asked.length === 0) return next();
    if (!justification?.trim()) {
      const key = grant.level ? "sandbox_permissions" : "sandbox_access";
      return { kind: "deny", reason: `${key} needs a justification for the user to read.` };
    }
    if (policy.isCapped) {
      const reason = `This agent is held to ${policy.mode} for now, as in plan mode, and cannot ask for more.`;
      return { kind: "deny", reason };
    }
    grants.set(exec, grant);
    const isPastUndo = ctx.tools.get(exec.name, exec.agent)?.kind !== "change" &&
      grant.writable.some((path) => !within(policy.workspace, path));
    const caveat = isPastUndo ? ", where undo does not reach" : "";
    return { kind: "ask", reason: `it asks ${describe(grant)}${caveat}: ${justification}`, grants: asked };
  }, { prepend: true });

  return (call) => {
    const { name = "", agent } = call as Partial<Execution>;
    // In a dry run only file tools may write, since only their writes are staged.
    const isDry = ctx.get("fs")?.isStaged && ctx.tools.get(name, agent)?.kind !== "change";
    return isDry ? READ_ONLY : grants.get(call) ?? NO_GRANT;
  };
}

/** What the call asks for, less what its session has. */
function lacking(ctx: Ctx, exec: Execution, policy: Policy): Grant {
  const wanted: Grant["level"] = exec.arguments.sandbox_permissions;
  const isHeld = !wanted || (wanted === "network" ? policy.network : rank(wanted) <= rank(policy.mode));
  const level = isHeld ? undefined : wanted;
  if ([level, policy.mode].includes("danger-full-access")) return { ...NO_GRANT, level };

  const entries: string[] = exec.arguments.sandbox_access?.filter((entry: string) => entry.trim()) ?? [];
  const { hosts = [], paths = [] } = Object.groupBy(entries, (entry) => isHost(entry) ? "hosts" : "paths");
  const real = paths.map((path) => openable(ctx, policy, path));
  const isHidden = (path: string) => verdictOn(policy.bounds!, "read", path) === "hidden";
  return {
    level,
    writable: real.filter((path) => !isHidden(path) && policy.denial("write", path)),
    revealed: real.filter(isHidden),
    hosts: hosts.filter((host) => !opensHost(policy, host)),
  };
}

function isHost(entry: string): boolean {
  return /^[^.~].*[.:]/.test(entry) && parseHost(entry) !== undefined;
}

/** The real path, which is what the person is shown, unless no grant of one path could open it. */
function openable(ctx: Ctx, policy: Policy, written: string): string {
  const refuse = (problem: string): never => {
    throw new TenonError("TOOL_DENIED", problem);
  };
  if (ctx.get("fs")?.remote) refuse("On another machine, single folders cannot be opened; use sandbox_permissions.");
  const path = realPath(locate(policy.agent?.cwd ?? ctx.app.cwd, written));
  const ban = banOn(policy, "write", path);
  if (ban) refuse(ban);
  const home = realPath(ctx.app.home);
  // `--worktree` works in Tenon's home.
  const top = workTreeAt(policy.workspace) ?? policy.workspace;
  const isOwn = within(home, path) && !(within(home, top) && within(top, path));
  if (isOwn || path === "/" || verdictOn(policy.bounds!, "write", path) === "protected") {
    refuse(`sandbox_access cannot open ${path}; only sandbox_permissions "danger-full-access" can.`);
  }
  return path;
}

function describe({ level, writable, revealed, hosts }: Grant): string {
  const parts = { "to connect to": hosts, "to read": revealed, "to write in": writable };
  const named = Object.entries(parts).flatMap(([verb, what]) => what.length ? `${verb} ${what.join(", ")}` : []);
  return [...level ? [LEVELS[level]] : [], ...named].join(" and ");
}
