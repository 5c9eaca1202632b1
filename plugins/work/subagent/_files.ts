/** From a file that describes an agent to a provider of subagents. Such a file can only take away. */
import type { Context } from "tenon";
import type { Place } from "../../../lib/places/mod.ts";
import { type Entry, findingsOf, type Found, nameOf, type Scan, Scanner } from "../../../lib/prompt_files/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Checkup } from "../../core/doctor/mod.ts";
import { type CallConfig, pluginMessage, textOf } from "../../core/llm/mod.ts";
import { allowListOf, confine, denyListOf, type ToolLimits, unmatched } from "../../policy/tool_limits/mod.ts";
import type { SubagentProvider } from "./mod.ts";

export type Host = Context<["app", "subagents", "tools"]>;

interface Definition {
  name: string;
  description: string;
  limits: ToolLimits;
  model?: string;
  maxSteps?: number;
  /** It starts with their text. */
  skills: string[];
}

/** Characters for all of them, which are in every request. */
const MAX_DESCRIPTIONS = 32_768;

export class AgentFiles {
  #ctx: Host;
  #scanner: Scanner<Definition>;

  constructor(ctx: Host) {
    this.#ctx = ctx;
    this.#scanner = new Scanner(describe, (message) => ctx.warn(message));
  }

  /** Each has its `definition`, so that a change to it can be seen. */
  async providers(places: readonly Place[], agent: Agent): Promise<(SubagentProvider & { definition: object })[]> {
    const { found } = await this.#scan(places, agent);
    const share = Math.max(80, Math.floor(MAX_DESCRIPTIONS / found.length));
    return found.map((definition) => {
      const { name } = definition;
      const description = oneLine(definition.description, share);
      return { name, description, definition, setup: (child) => this.#setUp(child, definition) };
    });
  }

  async check(places: readonly Place[], { config, report }: Checkup): Promise<void> {
    const { found, notes } = await this.#scan(places);
    for (const { name: subject, place, model, limits } of found) {
      if (model && !this.#modelOf(model, config)) {
        notes.push({
          place,
          subject,
          problem: `"model" is none of ${config.provider}'s, so the session's model answers`,
        });
      }
      for (const tool of unmatched(limits, this.#ctx.tools.names())) {
        notes.push({ place, subject: tool, problem: "Matches no tool, unless an MCP server adds one" });
      }
    }
    findingsOf("agents", found.map(({ name }) => name), notes, this.#ctx.app.cwd).forEach((each) => report(each));
  }

  async #scan(places: readonly Place[], agent?: Agent): Promise<Scan<Definition>> {
    // Asked again when a body is read, by which time there may be more rules.
    const denial = (real: string) => this.#ctx.get("sandboxPolicy")?.resolve({ agent }).denial("read", real);
    const { found, notes } = await this.#scanner.scan(places, denial);
    // A file must not take the place of `spawn`, or of a provider that the user has set up.
    const taken = this.#ctx.subagents.providers(agent).filter((it) => !("definition" in it)).map(({ name }) => name);
    for (const { place, real } of found.filter(({ name }) => taken.includes(name))) {
      notes.push({ place, subject: real, problem: "Left out, as a provider has its name" });
    }
    return { found: found.filter(({ name }) => !taken.includes(name)), notes };
  }

  async #setUp(child: Agent, definition: Found<Definition>): Promise<void> {
    const { name, limits, maxSteps } = definition;
    const parent = child.parent!;
    const prompt = promptOf(definition, child);
    // Its own subagents lie inside its scope, and are bound by its tools, but have their own task.
    child.ctx.get("systemPrompt")?.section({
      name: "agent",
      order: 200,
      text: (it) => it === child ? prompt : undefined,
    });
    confine(child, `The agent "${name}"`, limits);
    const model = definition.model && this.#modelOf(definition.model, parent.config);
    if (model) child.configure({ model });
    if (maxSteps) {
      const message = `"${name}" may take no more than ${maxSteps} steps.`;
      child.ctx.on(
        "agent/pre-step",
        ({ agent, step }, next) => agent === child && step > maxSteps ? { kind: "reject", message } : next(),
      );
    }
    const isNew = !child.session.latest("turn/start");
    for (const skill of isNew ? definition.skills : []) {
      const result = await this.#ctx.tools.execute("skill", { name: skill }, {
        agent: parent,
        direct: true,
        byUser: true,
      });
      if (result.isError) {
        this.#ctx.warn(`The agent "${name}" starts without the skill "${skill}", which it cannot load.`);
      } else child.inject(pluginMessage("subagent/folders", textOf(result.content)));
    }
  }

  /** Only another model of the provider that the user chose. A router's `vendor/id` would be another company's. */
  #modelOf(wanted: string, { provider }: CallConfig): string | undefined {
    const isQualified = wanted.startsWith(`${provider}/`);
    const id = isQualified ? wanted.slice(provider.length + 1) : wanted;
    if (id.includes("/")) return undefined;
    return isQualified || this.#ctx.get("llm")?.listModels(provider).some((it) => it.id === id) ? id : undefined;
  }
}

function promptOf({ body, place: { root, pluginRoot } }: Found<Definition>, { cwd }: Agent): string {
  const project = pluginRoot || !root ? cwd : root;
  return body().replaceAll("${CLAUDE_PROJECT_DIR}", () => project)
    .replaceAll("${CLAUDE_PLUGIN_ROOT}", (variable) => pluginRoot ?? variable);
}

async function describe(entry: Entry): Promise<Definition | undefined> {
  const { place, names, header, body, note } = entry;
  // Its limits would be lost.
  if (header.isEmpty && body.startsWith("---")) throw new Error("its header must end with a line of ---");
  const stated = await header.text("name");
  const description = await header.text("description", 1024);
  const whyNot = await whyNoSubagent(entry, description);
  if (whyNot) return void note(whyNot);

  const steps = await header.text("maxTurns") || await header.text("steps") || await header.text("maxSteps");
  if (!/^([1-9]\d*)?$/.test(steps)) throw new Error("its limit of steps must be a whole number above 0");
  const modes = [await header.text("permissionMode"), await header.text("sandbox_mode")].filter(Boolean);
  const narrowing = modes.filter((mode) => /^(plan|read-only)$/.test(mode));
  for (const mode of modes.filter((mode) => mode !== "default" && !narrowing.includes(mode))) {
    note(`The mode ${mode} spares no question and widens nothing`);
  }
  const [model] = await header.list("model");
  // Elsewhere, a subfolder only sorts the files.
  const folders = place.namespace || place.dialect === "opencode" ? names.slice(0, -1) : [];
  return {
    name: nameOf(place, [...folders, stated || names.at(-1)!]),
    description: description || oneLine(body.split("\n")[0].replace(/^#+/, ""), 100),
    limits: {
      rules: [...await allowListOf(entry), ...await denyListOf(entry)],
      isReadOnly: await header.flag("readonly") === true || narrowing.length > 0,
    },
    model: model === "inherit" ? undefined : model,
    maxSteps: Number(steps) || undefined,
    skills: place.dialect === "codex" ? [] : await header.list("skills"),
  };
}

async function whyNoSubagent({ place, header, body }: Entry, description: string): Promise<string | undefined> {
  if (await header.flag("disable")) return "it is disabled";
  if (await header.flag("disable-model-invocation") || await header.text("mode") === "primary") {
    return "it is meant for the main conversation, and not as a subagent";
  }
  // People keep notes beside Claude Code's agents. Other agents need no description.
  if (!description && (place.dialect === "claude" || header.isEmpty && place.dialect !== "cursor" || !body)) {
    return "it has no description";
  }
}
