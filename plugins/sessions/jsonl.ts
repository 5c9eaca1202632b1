/** Sessions as files: `sessions/<id>.jsonl` in Tenon's home. */
import { type Context, TenonError } from "tenon";
import { unlessMissing } from "../home/mod.ts";
import { digestText } from "./_digest.ts";
import { LogFile } from "./_file.ts";
import { parseLog } from "./_format.ts";
import { forget, listLogs } from "./_listing.ts";
import { isUse, SESSION_ID, type SessionHeader, type SessionWriter, type StoredSession } from "./mod.ts";

export const name = "sessions/jsonl";
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const folder = `${ctx.app.home}/sessions`;

  const locate = (id: string): string | undefined => {
    const file = `${folder}/${id}.jsonl`;
    return SESSION_ID.test(id) && unlessMissing(() => Deno.statSync(file)) ? file : undefined;
  };
  const existing = (id: string): string => {
    const file = locate(id);
    if (file) return file;
    throw new TenonError("SESSION_NOT_FOUND", `There is no session "${id}"; see: tenon sessions list`);
  };
  const locked = (id: string): LogFile => {
    existing(id);
    const file = new LogFile(folder, id);
    file.lock();
    return file;
  };

  /** One small file for each working folder names its last conversation, so that `-c` looks at no other. */
  const pointer = (cwd: string) => `${folder}/last/${digestText(cwd)}`;
  const pointedAt = (cwd: string) => unlessMissing(() => Deno.readTextFileSync(pointer(cwd)));
  const point = (cwd: string, id: string): void => {
    try {
      if (pointedAt(cwd) === id) return;
      Deno.mkdirSync(`${folder}/last`, { recursive: true, mode: 0o700 });
      Deno.writeTextFileSync(pointer(cwd), id, { mode: 0o600 });
    } catch {
      // Without the pointer, `lastUsed` goes by the listing.
    }
  };
  const writer = (file: LogFile, header: SessionHeader): SessionWriter => ({
    write(events) {
      file.write(events);
      if (header.origin) return;
      if (events.some((event) => isUse(header, event))) point(header.cwd, header.id);
      else if (events[0].type === "session/archived") point(header.cwd, "");
    },
    sync: () => file.sync(),
    close: () => file.close(),
  });

  ctx.provide("sessionStore", {
    create(header) {
      if (!locate(header.id)) return writer(new LogFile(folder, header.id, header), header);
      throw new TenonError("SESSION_EXISTS", `Session ${header.id} exists already; resume it, or choose another id.`);
    },
    open: (id) =>
      Promise.try(() => {
        const file = locked(id);
        try {
          const stored = named(id, file.load());
          return { ...stored, writer: writer(file, stored.header) };
        } catch (error) {
          file.close();
          throw error;
        }
      }),
    read: (id) => Promise.try(existing, id).then((file) => named(id, parseLog(Deno.readFileSync(file), file))),
    list: () => Promise.try(listLogs, folder),
    lastUsed: (cwd) =>
      Promise.try(() => {
        const id = pointedAt(cwd);
        if (id && locate(id)) return id;
        return listLogs(folder).filter((log) => log.cwd === cwd && !log.origin && !log.archived)
          .sort((a, b) => b.updatedAt - a.updatedAt)[0]?.id;
      }),
    async remove(id) {
      const file = locked(id);
      let text: string;
      try {
        text = Deno.readTextFileSync(existing(id));
        Deno.removeSync(existing(id));
      } finally {
        file.close();
      }
      forget(folder, id);
      await ctx.announce("session/removed", { id, orphans: (pattern) => orphansOf(folder, text, pattern) });
    },
    locate,
  });
}

function orphansOf(folder: string, text: string, pattern: RegExp): string[] {
  const orphans = new Set(text.match(pattern));
  for (const { name } of Deno.readDirSync(folder)) {
    if (orphans.size === 0) break;
    const other = name.endsWith(".jsonl") && unlessMissing(() => Deno.readTextFileSync(`${folder}/${name}`));
    for (const match of (other || "").match(pattern) ?? []) orphans.delete(match);
  }
  return [...orphans];
}

/** A log that was copied in under another name goes by that name. */
function named(id: string, { header, events }: StoredSession): StoredSession {
  return { header: Object.freeze({ ...header, id }), events };
}
