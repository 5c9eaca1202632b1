import { type Context, messageOf, Registry } from "tenon";
import type { FoundSkill, Skill, SkillFolder, SkillProvider, Skills } from "./mod.ts";

export const name = "skills/service";

export function apply(ctx: Context<[]>): void {
  const providers = new Registry<{ provider: SkillProvider; lastGood: Map<string, readonly Skill[]> }>(
    "skill provider",
  );
  const folders = new Registry<SkillFolder>("skill folder");

  const list: Skills["list"] = async (agent) => {
    const { ctx: { scope }, cwd } = agent;
    const found = new Map<string, FoundSkill>();
    for (const { provider, lastGood } of providers.list(scope).toReversed()) {
      try {
        lastGood.set(cwd, await provider.list(cwd, agent));
      } catch (error) {
        ctx.warn(`Cannot list the skills of "${provider.name}", so they stay as they were: ${messageOf(error)}`);
      }
      for (const skill of lastGood.get(cwd) ?? []) {
        if (!found.has(skill.name)) found.set(skill.name, { ...skill, provider: provider.name });
      }
    }
    return [...found.values()].sort((a, b) => a.name < b.name ? -1 : 1);
  };

  ctx.provide("skills", (caller): Skills => ({
    registerProvider: (provider) => providers.add(caller, provider.name, { provider, lastGood: new Map() }),
    register: (skill) =>
      providers.add(caller, Symbol(), { provider: { name: caller.name, list: () => [skill] }, lastGood: new Map() }),
    addFolder: (folder) => folders.add(caller, Symbol(), folder),
    folders: (agent) => folders.list((agent?.ctx ?? caller).scope),
    list,
    get: async (name, agent) => (await list(agent)).find((skill) => skill.name === name),
  }));
}
