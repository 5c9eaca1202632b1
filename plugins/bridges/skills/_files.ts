/** From a file to a skill. A command is a skill too: one that people call by `/name`, and that needs no header. */
import type { Context } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import type { Place } from "../../../lib/places/mod.ts";
import { type Entry, findingsOf, nameOf, type Scan, Scanner } from "../../../lib/prompt_files/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Checkup } from "../../core/doctor/mod.ts";
import type { ToolRule } from "../../policy/tool_limits/mod.ts";
import { MAX_DESCRIPTION, type Skill, slashNameOf } from "./mod.ts";

type Described = Omit<Skill, "load">;

/** Variables of other agents that have no value here. */
const UNFILLED = /\$\{(?:CLAUDE_PLUGIN_DATA|file\w*|selection|selectedText|user_config\.\w+)\}|\{env:\w+\}/g;

export class SkillFiles {
  #ctx: Context<["app"]>;
  #scanner: Scanner<Described>;

  constructor(ctx: Context<["app"]>) {
    this.#ctx = ctx;
    this.#scanner = new Scanner(describe, (message) => ctx.warn(message));
  }

  async list(places: readonly Place[], agent?: Agent): Promise<Skill[]> {
    const { found } = await this.#scan(places, agent);
    return found.map(({ place, real, body, ...skill }) => ({
      ...skill,
      resourceBase: resolvePath(real, ".."),
      root: place.root,
      pluginRoot: place.pluginRoot,
      dialect: place.dialect,
      load: body,
    }));
  }

  async check(places: readonly Place[], { report }: Checkup): Promise<void> {
    const commands = this.#ctx.get("commands");
    const { found, notes } = await this.#scan(places);
    for (const { name, place, userInvocable } of found) {
      const slashName = slashNameOf({ name, root: place.root }, (name) => commands?.find(name) !== undefined);
      if (userInvocable && slashName !== name) {
        notes.push({ place, problem: "Renamed, as Tenon has a command of that name", subject: `/${slashName}` });
      }
    }
    for (const kind of ["skills", "commands"]) {
      const isOfKind = ({ place }: { place: Place }): boolean => place.kind === kind;
      const names = found.filter(isOfKind).map(({ name }) => name);
      findingsOf(kind, names, notes.filter(isOfKind), this.#ctx.app.cwd).forEach((finding) => report(finding));
    }
  }

  #scan(places: readonly Place[], agent?: Agent): Promise<Scan<Described>> {
    // Asked again when a body is read, by which time there may be more rules.
    const denial = (real: string) => this.#ctx.get("sandboxPolicy")?.resolve({ agent }).denial("read", real);
    return this.#scanner.scan(places, denial);
  }
}

async function describe(entry: Entry): Promise<Described> {
  const { place, path, header, body, note } = entry;
  const isCommand = place.kind === "commands";
  const stated = [await header.text("description", MAX_DESCRIPTION), await header.text("when_to_use", MAX_DESCRIPTION)]
    .filter(Boolean).join(" ");
  if (!stated && !isCommand && !/\/skill\.md$/i.test(path)) {
    throw new Error("it needs a description, in a header between two lines of ---");
  }
  if (!stated && !body) throw new Error("it is empty");
  for (const variable of new Set(body.match(UNFILLED))) note(`${variable} is left as it is`);
  const rules = await toolRulesOf(entry);
  const { subagent, isReadOnly = false } = await runnerOf(entry);
  // Only Claude Code lets the model run a command.
  const isForModel = !isCommand || (place.dialect === "claude" && stated !== "");
  return {
    name: nameOf(place, await namesOf(entry)),
    description: oneLine(stated, MAX_DESCRIPTION) || oneLine(body.split("\n")[0].replace(/^#+/, ""), 100),
    hint: await header.text("argument-hint") || undefined,
    argumentNames: (await header.list("arguments")).flatMap((names) => names.split(/\s+/)),
    modelInvocable: !await header.flag("disable-model-invocation") && isForModel,
    userInvocable: await header.flag("user-invocable") ?? true,
    subagent,
    limits: rules.length || isReadOnly ? { rules, isReadOnly } : undefined,
  };
}

/** Few have any, and the code for them includes a parser of shell commands. */
async function toolRulesOf(entry: Entry): Promise<ToolRule[]> {
  const { place, header } = entry;
  const hasList = place.kind === "commands" && place.dialect === "copilot" && header.has("tools");
  if (!hasList && !header.has("disallowed-tools")) return [];
  const { allowListOf, denyListOf } = await import("../../policy/tool_limits/mod.ts");
  return [...hasList ? await allowListOf(entry) : [], ...await denyListOf(entry)];
}

async function namesOf({ place, names, header }: Entry): Promise<readonly string[]> {
  const stated = await header.text("name");
  if (place.kind === "skills" || place.dialect === "copilot") return [stated || names.at(-1)!];
  return place.dialect === "codex" ? ["prompts", ...names] : names;
}

/** Who it asks to be run by: a subagent, or the session's own agent, perhaps in a mode that changes nothing. */
async function runnerOf({ place, header, note }: Entry): Promise<{ subagent?: string; isReadOnly?: boolean }> {
  if (place.dialect === "claude" || place.kind === "skills") {
    return await header.text("context") === "fork" ? { subagent: await header.text("agent") || "spawn" } : {};
  }
  const agent = await header.text("agent") || await header.text("mode");
  const subtask = await header.flag("subtask");
  // These are built into OpenCode and Copilot.
  if (/^(build|agent|edit)?$/i.test(agent)) return subtask ? { subagent: "spawn" } : {};
  if (/^(ask|plan)$/i.test(agent) && !subtask) return { isReadOnly: true };
  if (subtask !== false) return { subagent: agent };
  note('"agent" has no effect with "subtask: false"');
  return {};
}
