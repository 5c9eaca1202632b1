/** The rules that approvals have saved: a session's in its log, and a project's in one file in Tenon's home. */
import { type Context, describeIssues, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type { SavedRule } from "../../core/approval/mod.ts";
import { placeFor } from "./_match.ts";
import { parseRule, type Rule } from "./_syntax.ts";

export const SESSION = "this session";
export const PROJECT = "this project";

const VERSION = 1;
const Texts = z.array(z.string()).optional();
const RulesFile = z.strictObject({
  version: z.literal(VERSION, `this Tenon reads only version ${VERSION}`),
  projects: z.record(z.string(), z.array(z.strictObject({ rule: z.string(), grants: Texts, askedBy: Texts }))),
});

type Projects = Record<string, readonly SavedRule[]>;
type Change = (rules: readonly SavedRule[]) => readonly SavedRule[];

export class SavedRules {
  #ctx: Context<[]>;
  #lastWarning?: string;

  constructor(ctx: Context<[]>) {
    this.#ctx = ctx;
  }

  /** The project's, then the session's. The file is read each time, so that a removal holds in every running Tenon. */
  async list(agent: Agent): Promise<Rule[]> {
    const ofProject = await this.#ofProject(agent).catch((error) => {
      const warning = `No rule that was saved for this project is in force. ${messageOf(error)}`;
      if (warning !== this.#lastWarning) this.#ctx.warn(warning);
      this.#lastWarning = warning;
      return [];
    });
    return [...ofProject, ...ofSession(agent).map((saved) => ruleOf(saved, SESSION))];
  }

  /** A path on another machine says nothing of which machine that is. */
  hasProject(agent: Agent): boolean {
    return this.#ctx.get("app") !== undefined && !placeFor(this.#ctx, agent).isRemote;
  }

  add(agent: Agent, origin: string, added: readonly SavedRule[]): Promise<void> {
    return this.#update(agent, origin, (rules) => [...without(rules, added), ...added]);
  }

  remove(agent: Agent, { origin, saved }: Rule): Promise<void> {
    return this.#update(agent, origin, (rules) => without(rules, [saved!]));
  }

  get #file(): string {
    return `${this.#ctx.get("app")!.home}/rules.json`;
  }

  async #ofProject(agent: Agent): Promise<Rule[]> {
    if (!this.hasProject(agent)) return [];
    const place = placeFor(this.#ctx, agent);
    const rules = (await read(this.#file))[(place.started ?? place).project] ?? [];
    return rules.map((saved) => ({ ...ruleOf(saved, this.#file), origin: PROJECT }));
  }

  async #update(agent: Agent, origin: string, change: Change): Promise<void> {
    if (origin === SESSION) {
      rootOf(agent).session.append("approval/rules", { rules: change(ofSession(agent)) });
      return;
    }
    const { project } = placeFor(this.#ctx, agent);
    await Deno.mkdir(this.#ctx.get("app")!.home, { recursive: true, mode: 0o700 });
    using _lock = await lockFile(`${this.#file}.lock`);
    const projects = await read(this.#file);
    projects[project] = change(projects[project] ?? []);
    if (projects[project].length === 0) delete projects[project];
    await replaceFile(this.#file, `${JSON.stringify({ version: VERSION, projects }, null, 2)}\n`);
  }
}

/** All that it allows, for people. */
export function describe({ rule, grants, askedBy }: SavedRule): string {
  const granted = grants?.length ? ` with ${grants.join(" and ")}` : "";
  return `${rule}${granted}${askedBy?.length ? `, despite ${askedBy.join(" and ")}` : ""}`;
}

export function ruleOf(saved: SavedRule, origin: string): Rule {
  return { ...parseRule("allow", saved.rule, origin), saved };
}

function ofSession(agent: Agent): readonly SavedRule[] {
  return rootOf(agent).session.latest("approval/rules")?.data.rules ?? [];
}

function without(rules: readonly SavedRule[], unwanted: readonly SavedRule[]): SavedRule[] {
  return rules.filter((rule) => !unwanted.some((other) => describe(other) === describe(rule)));
}

async function read(file: string): Promise<Projects> {
  if (!unlessMissing(() => Deno.statSync(file))) return {};
  const { data, error } = RulesFile.safeParse(await readSettings(file));
  if (data) return data.projects;
  throw new TenonError("INVALID_CONFIG", `${file}: ${describeIssues(error.issues)}. Mend the file, or delete it.`);
}
