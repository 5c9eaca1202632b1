import type { EntryInfo, Sandbox } from "e2b";
import type { Context } from "tenon";
import { type Disk, filesOn, type FileType } from "../fs/mod.ts";
import { requireOtherHalf, shellDisk } from "../remote/mod.ts";
import { translate } from "./_channel.ts";
import type {} from "./mod.ts";

export const name = "e2b/fs";
export const inject = ["app", "e2b"] as const;

const TYPES: Record<string, FileType> = { file: "file", dir: "directory", symlink: "symlink" };

export function apply(ctx: Context<typeof inject>): void {
  requireOtherHalf(ctx, "e2b/subprocess");
  const typeOf = ({ type }: EntryInfo) => TYPES[type!] ?? "other";

  async function ask<T>(request: (files: Sandbox["files"]) => Promise<T>): Promise<T> {
    const sandbox = await ctx.e2b.getSandbox();
    return await request(sandbox.files).catch(async (error) => Promise.reject(await translate(sandbox, error)));
  }

  const disk: Disk = {
    ...shellDisk(ctx.e2b),
    async stat(path) {
      const info = await ask((files) => files.getInfo(path));
      if (info.type === "symlink") return disk.stat(await disk.realPath(path));
      return { type: typeOf(info), size: info.size, mtime: info.modifiedTime?.getTime() ?? 0 };
    },
    list: async (path) =>
      (await ask((files) => files.list(path))).map((info) => ({ name: info.name, type: typeOf(info) })),
    read: (path) => ask((files) => files.read(path, { format: "bytes" })),
    async *stream(path) {
      yield* await ask((files) => files.read(path, { format: "stream" }));
    },
  };
  ctx.provide("fs", filesOn(disk, { cwd: ctx.e2b.cwd, remote: true, home: () => "/home/user" }));
}
