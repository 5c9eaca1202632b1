/** Sessions as files: `sessions/<id>.jsonl` in Tenon's home. */
import { type Context, TenonError } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import {
  cwdOf,
  digestText,
  isUse,
  SESSION_ID,
  type SessionHeader,
  type SessionWriter,
  type StoredSession,
} from "../../core/sessions/mod.ts";
import { bodiesBeside, LogFile } from "./_file.ts";
import { readLog, scanLog } from "./_format.ts";
import { type Bytes, FileBytes, linesIn, textAt } from "./_lines.ts";
import { forget, listLogs } from "./_listing.ts";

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
  const writer = (file: LogFile, header: SessionHeader, cwd = header.cwd): SessionWriter => ({
    write(events) {
      file.write(events);
      if (header.origin) return;
      const [first] = events;
      if (first.type === "session/moved") {
        if (pointedAt(cwd) === header.id) point(cwd, "");
        cwd = first.data.cwd;
      }
      if (events.some((event) => isUse(header, event))) point(cwd, header.id);
      else if (first.type === "session/archived") point(cwd, "");
    },
    sync: () => file.sync(),
    flush: () => file.flush(),
    release: () => file.release(),
    isOutdated: () => file.isOutdated(),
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
          return { ...stored, writer: writer(file, stored.header, cwdOf(stored)) };
        } catch (error) {
          file.close();
          throw error;
        }
      }),
    read: (id) => Promise.try(existing, id).then((file) => named(id, readLog(file))),
    scan: (id, types) => scanLog(existing(id), types),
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
      using removed = new DisposableStack();
      let bytes: Bytes;
      try {
        bytes = removed.use(new FileBytes(existing(id)));
        unlessMissing(() => Deno.removeSync(bodiesBeside(existing(id))));
        Deno.removeSync(existing(id));
      } finally {
        file.close();
      }
      forget(folder, id);
      await ctx.announce("session/removed", { id, orphans: (pattern) => orphansOf(folder, bytes, pattern) });
    },
    locate,
  });
}

function orphansOf(folder: string, removed: Bytes, pattern: RegExp): string[] {
  const orphans = new Set(matchesIn(removed, pattern));
  for (const { name } of Deno.readDirSync(folder)) {
    if (orphans.size === 0) break;
    if (!name.endsWith(".jsonl")) continue;
    try {
      using other = new FileBytes(`${folder}/${name}`);
      for (const match of matchesIn(other, pattern)) orphans.delete(match);
    } catch (error) {
      // It may be a log that cites any of them. Whatever else fails to open is no log.
      if (error instanceof Deno.errors.PermissionDenied) return [];
    }
  }
  return [...orphans];
}

/** A program's arguments are the bulk of a large log, and no session needs a file for their sake. */
function* matchesIn(bytes: Bytes, pattern: RegExp): Generator<string> {
  for (const line of linesIn(bytes)) {
    if (!line.head.startsWith('{"type":"tool/code-dispatch')) yield* textAt(bytes, line).match(pattern) ?? [];
  }
}

/** A log that was copied in under another name goes by that name. */
function named(id: string, { header, events }: StoredSession): StoredSession {
  return { header: Object.freeze({ ...header, id }), events };
}
