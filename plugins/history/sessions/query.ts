/** `ctx.sessionQuery`, over live sessions and whichever store is mounted. The index and the ZIP load on first use. */
import { type Context, TenonError } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { cwdOf, isUse, type Session, type SessionSummary, titleOf } from "../../core/sessions/mod.ts";
import { isLocked } from "./_file.ts";
import type { SessionFilter } from "./mod.ts";

export const name = "sessions/query";
export const inject = ["app", "sessions"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const indexFile = `${ctx.app.home}/sessions/search.db`;

  async function everything(): Promise<SessionSummary[]> {
    const store = ctx.get("sessionStore");
    const unstored = ctx.sessions.ephemeral || !store ? ctx.sessions.list().flatMap(summaryOf) : [];
    const stored = (await store?.list() ?? []).filter(({ id }) => !unstored.some((live) => live.id === id));
    return [...unstored, ...stored].sort((a, b) => b.createdAt - a.createdAt);
  }

  async function withSubagents(id: string): Promise<string[]> {
    const children = (await everything()).filter(({ origin }) => origin === "subagent");
    const family = new Set([id]);
    for (const parent of family) for (const child of children) if (child.parentSession === parent) family.add(child.id);
    return [...family];
  }

  async function amend(id: string, change: (session: Session) => void): Promise<void> {
    const live = ctx.sessions.get(id);
    const session = live ?? await ctx.sessions.resume(id);
    try {
      change(session);
    } finally {
      if (!live) session.close();
    }
  }

  ctx.on("session/removed", async ({ id }) => (await import("./_index.ts")).dropFromIndex(indexFile, id));

  ctx.provide("sessionQuery", {
    listSessions: async (filter = {}) => (await everything()).filter(passes(filter)),
    readSurface: async (id) => (await ctx.sessions.read(id)).surface,
    async readEvent(id, seq, { before = 0, after = 0 } = {}) {
      const { events } = await ctx.sessions.read(id);
      if (events[seq]) return events.slice(Math.max(0, seq - Math.min(before, 50)), seq + Math.min(after, 50) + 1);
      throw new TenonError("EVENT_NOT_FOUND", `Session ${id} has the events 0 to ${events.length - 1}, not ${seq}.`);
    },
    async searchSessions(phrase, { limit = 20, offset = 0, ...filter } = {}) {
      if (!phrase.trim() || phrase.length > 1000) {
        throw new TenonError("USAGE", "Give a phrase of 1 to 1,000 characters to search for.");
      }
      const [all, { search }] = await Promise.all([everything(), import("./_search.ts")]);
      const wanted = all.filter(passes(filter)).sort((a, b) => b.updatedAt - a.updatedAt);
      const end = offset + Math.min(limit, 100);
      const hits = await search(ctx, indexFile, { phrase, all, wanted, count: end + 1 });
      return { hits: hits.slice(offset, end), more: hits.length > end };
    },
    isLocked(id) {
      const file = ctx.get("sessionStore")?.locate(id);
      return file !== undefined && isLocked(file);
    },
    async rename(id, title) {
      if (!title.trim()) throw new TenonError("USAGE", "A title cannot be blank.");
      await amend(id, (session) => session.append("session/title", { title: oneLine(title, 200) }));
    },
    archive: (id, archived) => amend(id, (session) => session.append("session/archived", { archived })),
    async remove(id) {
      const store = ctx.get("sessionStore");
      if (!store) throw new TenonError("SESSION_NOT_FOUND", `There is no stored session "${id}".`);
      for (const member of await withSubagents(id)) await store.remove(member);
    },
    export: async (id) => (await import("./_export.ts")).zip(ctx, await withSubagents(id)),
  });
}

function passes({ cwd, archived, subagents }: SessionFilter): (summary: SessionSummary) => boolean {
  return (summary) =>
    (cwd === undefined || summary.cwd === cwd) && (archived === undefined || archived === Boolean(summary.archived)) &&
    (subagents || summary.origin !== "subagent");
}

function summaryOf(session: Session): SessionSummary[] {
  const { header, events } = session;
  if (!events.some((event) => isUse(header, event))) return [];
  const { id, createdAt, parentSession, origin } = header;
  const title = session.latest("session/title")?.data.title ?? titleOf(session.deriveMessages());
  const archived = session.latest("session/archived")?.data.archived;
  return [{
    id,
    title,
    cwd: cwdOf(session),
    createdAt,
    updatedAt: events.at(-1)!.time,
    size: 0,
    parentSession,
    origin,
    archived,
  }];
}
