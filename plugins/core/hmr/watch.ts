/** Reloads the tree when a patch file or a module is saved, unless an agent may have been the one who saved it. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { realPath } from "../../../kernel/boot/mod.ts";
import type {} from "../commands/mod.ts";
import type {} from "../tools/mod.ts";
import type {} from "./mod.ts";

export const name = "hmr/watch";
export const inject = ["app"] as const;
export const Config = z.object({
  intervalMs: z.int().min(10).max(60_000).default(150).describe("How often the files are looked at"),
});

const RELOADING = "Tenon is reloading its plugins, so the call did not run; try again.";

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const homes = [ctx.app.home, realPath(ctx.app.home)];
  const isAtHome = (path: string) => homes.some((home) => path.startsWith(`${home}/`));
  const atHome = new Files(() => ctx.app.configPaths().filter(isAtHome));
  /** These may lie where agents work. The sandbox keeps them unwritable, and this is the second line. */
  const exposed = new Files(() => ctx.app.configPaths().filter((path) => !isAtHome(path)));
  /** How many calls that may write are running. */
  let writing = 0;
  let isChanged = false;
  /** Why no reload happens until it is asked for. */
  let hold: string | undefined;
  let isReloading = false;

  async function reload(): Promise<void> {
    isReloading = true;
    isChanged = false;
    hold = undefined;
    await ctx.app.reload().finally(() => isReloading = false);
  }

  /** Whether anything has changed since the last look. */
  function look(files: Files): boolean {
    const changes = files.changes();
    const suspect = files === exposed && changes.find(({ moved }) => writing > 0 || moved);
    if (suspect) {
      hold = `${suspect.path} may have been changed by an agent; check it, then type /reload to apply it.`;
      ctx.emit("hmr/config-update-failed", { message: hold });
      ctx.warn(hold);
    }
    isChanged ||= changes.length > 0;
    return changes.length > 0;
  }

  ctx.effect(() => {
    const timer = setInterval(() => {
      // An editor may save in several steps, so a reload waits for one quiet look.
      if ([atHome, exposed].map(look).includes(true) || !isChanged || hold || isReloading) return;
      reload().catch((error) => ctx.warn(`not reloaded: ${messageOf(error)}`));
    }, config.intervalMs);
    Deno.unrefTimer(timer);
    return () => clearInterval(timer);
  });

  ctx.provide("hmr", {
    async applyNow() {
      for (const files of [atHome, exposed]) look(files);
      if (hold) throw new TenonError("INVALID_CONFIG", hold);
      await reload();
    },
  });

  // A call takes its listeners first and its guards later, and the rows that are down may hold either.
  ctx.on("tools/pre-execute", (_, next) => ctx.app.isWhole() ? next() : { kind: "deny", reason: RELOADING });
  ctx.inject(["tools"], (ctx) => {
    ctx.tools.guard(() => (ctx as Context).app.isWhole() ? undefined : RELOADING);
    ctx.on("tools/execute", (exec, next) => {
      if (ctx.tools.get(exec.name, exec.agent)?.readOnly) return next();
      look(exposed);
      writing++;
      return next().finally(() => {
        look(exposed);
        writing--;
      });
    });
  });
  ctx.inject(["commands"], (ctx) =>
    ctx.commands.register({
      name: "reload",
      description: "Apply the patch files and plugin modules as they are now",
      async execute() {
        for (const files of [atHome, exposed]) files.changes();
        await reload();
        return "Reloaded.";
      },
    }));
}

/** Looking, unlike a watcher, also sees files that do not exist yet, atomic saves, and symlinks that are turned. */
class Files {
  #paths: () => string[];
  #seen = new Map<string, { file?: string; folder?: number | null }>();
  #lookedAt = Infinity;

  constructor(paths: () => string[]) {
    this.#paths = paths;
    this.changes();
  }

  /** What differs from the last look. `moved` means that another folder has taken the place of the file's. */
  changes(): { path: string; moved: boolean }[] {
    const since = this.#lookedAt;
    this.#lookedAt = Date.now();
    return this.#paths().flatMap((path) => {
      const [info, last] = [stat(path), this.#seen.get(path)];
      const file = info && `${info.ino} ${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()}`;
      if (last && last.file === file) return [];
      const folder = stat(path.replace(/[^\\/]*$/, ""))?.ino;
      this.#seen.set(path, { file, folder: folder ?? last?.folder });
      if (!last) return info?.mtime && info.mtime.getTime() >= since ? [{ path, moved: false }] : [];
      return [{ path, moved: !!last.folder && !!folder && last.folder !== folder }];
    });
  }
}

function stat(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}
