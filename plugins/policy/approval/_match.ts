/** Which rules are about a call. */
import type { Context } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { admits, commandsIn, type PlainCommand, plainCommandsIn, stops } from "../../../lib/commands/mod.ts";
import { hostAndPort, matchesHost, parseHost } from "../../../lib/hosts/mod.ts";
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import { type Arguments, textIn, type ToolKind } from "../../core/tools/mod.ts";
import type {} from "../../machines/fs/mod.ts";
import { holds, regionOf, regionsOf } from "./_paths.ts";
import { type Place, placeOf } from "./_project.ts";
import type { Rule } from "./_syntax.ts";

/** What rules can see of a call. */
export interface Call {
  /** The tool's own, and those of the built-in tools that it stands in for. */
  names: readonly string[];
  kind?: ToolKind;
  place: Place;
  script?: string;
  /** The script's commands, if it is a whole line for bash and all are plain. */
  commands?: readonly PlainCommand[];
  path?: { written: string; real: string };
  host?: string;
  skill?: string;
  agent?: string;
}

const CHANGE_WORDS = ["edit", "write"];
const WEB_PORTS = [80, 443];

export async function callOf(ctx: Context<[]>, agent: Agent | undefined, name: string, args: Arguments): Promise<Call> {
  const tool = ctx.get("tools")?.get(name, agent);
  const kind = tool?.kind;
  // A tool that says nothing of itself may still run what it calls a command.
  const script = textIn("command", kind ? tool : { roles: { command: "command", ...tool?.roles } }, args);
  // What is typed into a terminal may be half a line, or for a REPL.
  const isBash = name === "bash" && (agent?.ctx ?? ctx).get("shell")?.language === "bash";
  const path = textIn("path", tool, args);
  const url = URL.parse(textIn("url", tool, args) ?? "");
  const place = placeFor(ctx, agent);
  const cwd = agent?.cwd ?? place.cwd;
  const written = path && resolvePath(cwd, path);
  return {
    names: kind === "change" && !CHANGE_WORDS.includes(name) ? [name, ...CHANGE_WORDS] : [name],
    kind,
    place,
    script,
    commands: isBash && script ? plainCommandsIn(script) : undefined,
    path: written ? { written, real: await ctx.get("fs")?.resolve(path, cwd) ?? written } : undefined,
    host: url?.hostname ? hostAndPort(url) : undefined,
    skill: name === "skill" ? args.name : undefined,
    agent: name === "subagent" ? args.provider : undefined,
  };
}

const places = new WeakMap<object, Place>();

/** Where relative patterns start. It is settled once, so that nothing that a command does can move a rule. */
export function placeFor(ctx: Context<[]>, agent?: Agent): Place {
  const root = agent && rootOf(agent);
  const fs = ctx.get("fs");
  const cwd = root?.cwd ?? fs?.cwd ?? ctx.get("app")?.cwd ?? "/";
  return places.getOrInsertComputed(root ?? fs ?? ctx, () => ({
    ...placeOf(cwd, fs?.remote ?? false),
    started: root && ["batch", "code"].includes(root.session.header.origin!) ? placeFor(ctx) : undefined,
  }));
}

/** The `deny` or `ask` rules that any part of the call matches. */
export function stopping(rules: readonly Rule[], call: Call): Rule[] {
  const { script, path, host, place, kind } = call;
  const commands = script === undefined ? [] : [script.trim(), ...commandsIn(script)];
  const touches = (pattern: NonNullable<Rule["path"]>) =>
    path !== undefined && (pattern.access === "read" || kind === "change") &&
    regionsOf(pattern, place).some((region) => holds(region, path.real) || holds(region, path.written));
  return rules.filter((rule) =>
    isForTool(rule, call) || (rule.command && stops(rule.command, commands)) || (rule.path && touches(rule.path)) ||
    (host && isForHost(rule, host))
  );
}

/** The `allow` rules that cover all of the call between them, or `undefined` if they do not. */
export function covering(rules: readonly Rule[], call: Call): Rule[] | undefined {
  const { commands, path, host, place, kind } = call;
  const reaches = (pattern: NonNullable<Rule["path"]>) =>
    path !== undefined && kind === (pattern.access === "read" ? "read" : "change") &&
    holds(regionOf(pattern, place), path.real);
  // A host rule is about the call only if it was saved from a question about such a call.
  const whole = rules.find((rule) =>
    isForTool(rule, call) || (rule.path && reaches(rule.path)) || (rule.saved && host && isForHost(rule, host))
  );
  if (whole) return [whole];
  const each = commands?.map((command) => rules.find((rule) => rule.command && admits(rule.command, command)));
  return each?.every((rule) => rule !== undefined) ? each : undefined;
}

/** Without a port, a rule stops every port, and allows those of the web. */
export function isForHost(rule: Rule, host: string): boolean {
  if (!rule.host) return false;
  const allowsPort = /:\d+$/.test(rule.host) || isWebPort(host);
  return (rule.effect !== "allow" || allowsPort) && (rule.host === "*" || matchesHost(rule.host, host));
}

export function isWebPort(host: string): boolean {
  return WEB_PORTS.includes(parseHost(host)?.port ?? 0);
}

export function isForTool({ tools = [], skill, agent }: Rule, call: Pick<Call, "names" | "skill" | "agent">): boolean {
  // Both tools take a name in any case.
  const plain = (name: string) => name.toLowerCase().replace(/^\//, "").replaceAll(" ", "-");
  if (skill) return call.skill !== undefined && matchesWildcard(plain(skill), plain(call.skill));
  if (agent) return call.agent !== undefined && matchesWildcard(plain(agent), plain(call.agent));
  return tools.some((pattern) => call.names.some((name) => matchesWildcard(pattern, name)));
}
