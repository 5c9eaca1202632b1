/** Skills in folders on this machine, as `<name>/SKILL.md` or `<name>.md`. A scan reads only the files that changed. */
import { type Context, messageOf } from "tenon";
import * as z from "zod";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import type { Skill } from "./mod.ts";

export const name = "skills/folders";
export const inject = ["app", "skills"] as const;
export const Config = z.object({
  dirs: z.array(z.string()).default([]).describe("More folders of skills, after the project's"),
  userDirs: z.array(z.string()).default(["~/.agents/skills", "~/.claude/skills"]).describe(
    "Folders shared with other agents",
  ),
});

type Stored = Skill & { real: string };

const IN_PROJECT = [".tenon/skills", ".agents/skills", ".claude/skills"];
const MAX_BYTES = 2 ** 20;

export function apply(ctx: Context<typeof inject>, { dirs, userDirs }: z.infer<typeof Config>): void {
  const home = resolvePath(ctx.app.home, "skills");
  const own = [...dirs, home, ...userDirs].map((dir) => locate(ctx.app.cwd, dir));
  const known = new Map<string, { version: string; skill?: Stored }>();

  async function skillAt(file: string, fileName: string, inHome: boolean): Promise<Stored | undefined> {
    const info = probe(() => Deno.statSync(file));
    if (!info?.isFile) return undefined;
    const version = `${info.ino} ${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()}`;
    if (known.get(file)?.version === version) return known.get(file)!.skill;

    const { parseHeader, split } = await import("./_header.ts");
    const read = (): { text: string; real: string } => {
      const real = Deno.realPathSync(file);
      if (!inHome) {
        // Elsewhere the agent may be able to plant a link, which must not open what the sandbox hides.
        const denial = ctx.get("sandboxPolicy")?.resolve({}).denial("read", real);
        if (denial || !/\.md$/i.test(real)) throw new Error("it leads to a file that is hidden or is not Markdown");
      }
      if (Deno.statSync(real).size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
      return { real, text: new TextDecoder("utf-8", { fatal: true }).decode(Deno.readFileSync(real)) };
    };
    let skill: Stored | undefined;
    try {
      const { text, real } = read();
      skill = {
        ...await parseHeader(text, fileName),
        real,
        resourceBase: resolvePath(real, ".."),
        load: () => split(read().text).body,
      };
    } catch (error) {
      const problem = error instanceof TypeError ? "it is not UTF-8; save it as that" : messageOf(error);
      if (known.get(file)?.version !== version) ctx.warn(`Left out the skill ${file}: ${problem}.`);
    }
    known.set(file, { version, skill });
    return skill;
  }

  ctx.skills.registerProvider({
    name: "folders",
    async list(cwd) {
      const inProject = projectFolders(ctx.get("subprocess")?.remote ? ctx.app.cwd : cwd).flatMap((folder) =>
        IN_PROJECT.map((dir) => `${folder}/${dir}`)
      );
      const skills = new Map<string, Stored>();
      for (const dir of new Set([...inProject, ...own])) {
        const names = probe(() => Array.from(Deno.readDirSync(dir), ({ name }) => name).sort()) ?? [];
        for (const name of names.filter((name) => !/^\.|^readme\.md$/i.test(name))) {
          const stem = name.replace(/\.md$/i, "");
          const skill = await skillAt(
            stem === name ? `${dir}/${name}/SKILL.md` : `${dir}/${name}`,
            stem,
            dir === home,
          );
          // One file may be reached by several paths, even under several names.
          if (skill && !skills.has(skill.real)) skills.set(skill.real, skill);
        }
      }
      return [...skills.values()];
    },
  });
}

/** From `cwd` up to the root of its repository; outside one, `cwd` alone. */
function projectFolders(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = cwd; !folders.includes(folder); folder = resolvePath(folder, "..")) {
    folders.push(folder);
    if (probe(() => Deno.lstatSync(`${folder}/.git`))) return folders;
  }
  return [cwd];
}

/** What is missing or out of reach is absent. Any other failure fails the scan. */
function probe<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    const { NotFound, NotADirectory, NotCapable, PermissionDenied, FilesystemLoop } = Deno.errors;
    if ([NotFound, NotADirectory, NotCapable, PermissionDenied, FilesystemLoop].some((kind) => error instanceof kind)) {
      return undefined;
    }
    throw error;
  }
}
