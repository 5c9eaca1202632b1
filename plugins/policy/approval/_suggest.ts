/** The rules that a lasting yes would save: wide enough to be of use, and no wider than a person would think. */
import { within } from "../../../kernel/boot/mod.ts";
import { GLOB_STAR, type PlainCommand } from "../../../lib/commands/mod.ts";
import { parseHost } from "../../../lib/hosts/mod.ts";
import type { SavedRule } from "../../core/approval/mod.ts";
import { type Call, isWebPort } from "./_match.ts";
import type { Need } from "./_needs.ts";
import { patternFor } from "./_paths.ts";

/** The commands that do much the same whatever arguments follow. Any other is saved exactly as it is. */
const FILTERS = "cat|echo|grep|head|ls|pwd|tail|wc";
const PACKAGE_TOOLS = "bun|bundle|cargo|composer|deno|dotnet|gem|go|npm|pip3?|pnpm|poetry|uv|uv pip|yarn";
const STEMS = [
  `${FILTERS}|mkdir|touch|pytest`,
  "git (add|clone|commit|diff|fetch|log|ls-remote|pull|push|show|status)",
  `(${PACKAGE_TOOLS}) (add|build|check|ci|download|fetch|fmt|get|install|lint|list|lock|sync|test|update|vet)`,
  "go mod (download|tidy)",
  "(npm|pnpm|yarn) run \\w[\\w:-]*",
].join("|");
const STEM = new RegExp(`^(${STEMS})(?= |$)`);
const FILTER = new RegExp(`^(${FILTERS})$`);

/** More, or a longer one, cannot be taken in at a glance. */
const MAX_RULES = 5;
const MAX_LENGTH = 300;

/** The caller checks that they do answer the needs. */
export function suggest(needs: readonly Need[], call: Call): SavedRule[] {
  const grants = needs.flatMap((need) => "grant" in need ? need.grant : []);
  const askedBy = needs.flatMap((need) => "askedBy" in need ? need.askedBy : []);
  const forHosts = needs.flatMap((need) => "host" in need ? saved(hostRule(need.host), [], need.demands) : []);
  const forCall = grants.length || askedBy.length ? rulesFor(call, grants, askedBy) : [];
  const rules = [
    ...forHosts.filter(({ rule }) => !forCall.includes(rule)),
    ...[...new Set(forCall)].map((rule) => saved(rule, grants, askedBy)),
  ];
  const isClear = rules.length <= MAX_RULES &&
    rules.every(({ rule }) => rule.length <= MAX_LENGTH && !rule.includes("\n"));
  return isClear ? rules : [];
}

function saved(rule: string, grants: readonly string[], askedBy: readonly string[]): SavedRule {
  return { rule, ...grants.length > 0 && { grants }, ...askedBy.length > 0 && { askedBy } };
}

function rulesFor(call: Call, grants: readonly string[], askedBy: readonly string[]): string[] {
  const { names: [name], kind, script, commands = [], path, host, skill } = call;
  const isUnconfined = grants.includes("danger-full-access");
  if (script !== undefined || kind === "run") return commands.flatMap((command) => commandRule(command, isUnconfined));
  if (host) return [hostRule(host)];
  if (path && (kind === "change" || kind === "read")) {
    // Where a rule or a hook has picked out this file, a yes is for this file.
    const isAboutFile = isUnconfined || askedBy.some((asker) => !/^the ask rule [\w*-]+$/.test(asker));
    const folders = isAboutFile ? [] : [...grants.filter((grant) => grant.startsWith("/")), call.place.cwd];
    const folder = folders.find((folder) => folder !== path.real && within(folder, path.real));
    return [`${kind === "read" ? "Read" : "Edit"}(${folder ? `${patternFor(folder)}/**` : patternFor(path.real)})`];
  }
  if (skill !== undefined) return skill.includes("*") ? [] : [`Skill(${skill})`];
  // With a grant, the bare name would lift the sandbox for whatever the tool is given.
  return grants.length ? [] : [name];
}

function commandRule({ written, text, assignments, isPiped }: PlainCommand, isUnconfined: boolean): string[] {
  // An assignment is where a secret would be, and what is piped into `python` is the real command.
  if (assignments || (isPiped && !FILTER.test(written[0]))) return [];
  const stem = isUnconfined ? undefined : STEM.exec(written.join(" "))?.[0];
  if (stem) return [`Bash(${stem} *)`];
  // In a rule, the `*` of `rm *.o` would stand for any text.
  return text.includes(GLOB_STAR) ? [] : [`Bash(${written.join(" ")})`];
}

function hostRule(host: string): string {
  return `Network(${isWebPort(host) ? parseHost(host)!.name : host})`;
}
