/** Another machine's files, as far as file tools change them: contents, and the folders that they make. */
import { type Context, TenonError } from "tenon";
import { MAX_BYTES } from "../../machines/fs/mod.ts";
import type {} from "../../machines/subprocess/mod.ts";
import { FILE, FOLDER, isFolder } from "./_entries.ts";
import type { Tree } from "./_tree.ts";

export function remoteTree(ctx: Context<["fs"]>): Tree {
  async function run(...argv: string[]): Promise<void> {
    const { stdout, stderr, done } = await ctx.get("subprocess")!.spawn({ argv, cwd: "/" });
    const [complaint, { exitCode }] = await Promise.all([new Response(stderr).text(), done, stdout.cancel()]);
    if (exitCode !== 0) throw new TenonError("FS_IO", complaint.trim());
  }
  return {
    async look(path) {
      const info = await ctx.fs.stat(path);
      if (info?.type === "file") return { entry: { mode: FILE | 0o644, size: info.size, stamp: "" } };
      return info?.type === "directory" ? { entry: { mode: FOLDER | 0o755 } } : undefined;
    },
    openReader: () => ({ read: (path) => ctx.fs.readBytes(path, MAX_BYTES), [Symbol.dispose]() {} }),
    write: (path, _entry, content) => ctx.fs.update(path, () => content),
    makeFolder: (path) => run("mkdir", "-p", "--", path),
    remove: (path, entry) => run(isFolder(entry) ? "rmdir" : "unlink", path),
  };
}
