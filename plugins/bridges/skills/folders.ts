/** Skills and commands in folders on this machine: Tenon's, other agents', and those that plugins add. */
import type { Context } from "tenon";
import * as z from "zod";
import { within } from "../../../kernel/boot/mod.ts";
import { exists, OPENCODE_SETTINGS, type Place, projectPlaces, userPath, userPlaces } from "../../../lib/places/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import type { SkillFiles } from "./_files.ts";
import type {} from "./mod.ts";

export const name = "skills/folders";
export const inject = ["app", "skills"] as const;
export const Config = z.object({
  dirs: z.array(z.string()).default([]).describe("More folders of skills, after the project's"),
  userDirs: z.array(z.string()).default(
    [".agents", ".claude", ".codex", ".cursor", ".copilot", ".config/opencode"].map((folder) => `~/${folder}/skills`),
  ).describe("Folders shared with other agents"),
  userHome: z.union([z.string(), z.literal(false)]).default("~").describe(
    "Where other agents keep your own skills and commands; false to read none",
  ),
});

const IN_PROJECT = {
  skills: [".tenon", ".agents", ".claude", ".codex", ".cursor", ".github", ".opencode"]
    .map((folder) => `${folder}/skills`).concat(".opencode/skill"),
  commands: [".tenon", ".claude", ".cursor", ".opencode"].map((folder) => `${folder}/commands`)
    .concat(".opencode/command", ".github/prompts", ".codex/prompts", OPENCODE_SETTINGS.project),
};
const USER_COMMANDS = [".claude", ".cursor", ".config/opencode"].map((folder) => `${folder}/commands`)
  .concat(".config/opencode/command", ".codex/prompts", OPENCODE_SETTINGS.user);

export function apply(ctx: Context<typeof inject>, { dirs, userDirs, userHome }: z.infer<typeof Config>): void {
  const { home } = ctx.app;
  let loading: Promise<SkillFiles> | undefined;
  const files = () => loading ??= import("./_files.ts").then(({ SkillFiles }) => new SkillFiles(ctx));

  const named = (dir: string): string[] =>
    dir.startsWith("~/") ? userHome ? [userPath(userHome, dir.slice(2))] : [] : [locate(ctx.app.cwd, dir)];
  const skillsAt = (path: string): Place => ({ path, kind: "skills", dialect: "claude" });
  const own: Place[] = [
    ...dirs.map((dir) => skillsAt(locate(ctx.app.cwd, dir))),
    { ...skillsAt(`${home}/skills`), isInHome: true },
    { ...skillsAt(`${home}/commands`), kind: "commands", isInHome: true },
    ...userDirs.flatMap(named).map(skillsAt),
  ];

  function placesFor(cwd: string, agent?: Agent): Place[] {
    const added = ctx.skills.folders(agent).map((folder): Place => (
      { ...folder, dialect: "claude", root: folder.pluginRoot, isInHome: within(home, folder.path) }
    ));
    return [
      ...projectPlaces(ctx.get("subprocess")?.remote ? ctx.app.cwd : cwd, IN_PROJECT),
      ...own.filter(exists),
      ...userPlaces(userHome, "commands", USER_COMMANDS),
      ...added,
    ];
  }

  ctx.skills.registerProvider({
    name: "folders",
    async list(cwd, agent) {
      const places = placesFor(cwd, agent);
      return places.length ? (await files()).list(places, agent) : [];
    },
  });

  ctx.on("doctor/check", async (checkup) => (await files()).check(placesFor(ctx.app.cwd), checkup));
}
