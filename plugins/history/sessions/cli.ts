/** `tenon sessions`. */
import { type Context, didYouMean, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { inert, print } from "../../../kernel/boot/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { type SessionSummary, type SessionView, verify } from "../../core/sessions/mod.ts";
import { localTime, transcript } from "./_text.ts";

export const name = "sessions/cli";
export const inject = ["app", "sessions", "sessionStore", "sessionQuery"] as const;
export const Config = z.object({ json: z.boolean().default(false).describe("Print JSON") });

type Cli = Context<typeof inject>;

/** The same answer for programs and for people. */
interface Answer {
  json?: unknown;
  /** In place of `json`, its text, where that may be longer than a string can be. */
  pieces?(): Iterable<string>;
  text(): string;
  failed?: boolean;
}

/** `usage` also gives the number of arguments: `[X]` may be left out, and `X...` takes the rest. */
const ACTIONS: Record<string, { usage: string; run(ctx: Cli, ...args: string[]): Promise<Answer | void> }> = {
  list: {
    usage: "",
    async run(ctx) {
      const found = await ctx.sessionQuery.listSessions();
      return { json: found.map(brief), text: () => found.map(line).join("") || "There are no sessions yet.\n" };
    },
  },
  show: {
    usage: "ID",
    async run(ctx, id) {
      const session = await ctx.sessions.read(id);
      return { pieces: () => jsonPieces(session), text: () => transcript(session) };
    },
  },
  search: {
    usage: "PHRASE...",
    async run(ctx, ...words) {
      const { hits, more } = await ctx.sessionQuery.searchSessions(words.join(" "), { limit: 100 });
      if (more) ctx.warn("these are the 100 last used sessions that match; a longer phrase finds the others.");
      const text = () =>
        hits.map((hit) => line(hit) + hit.matches.map(({ seq, snippet }) => `  ${seq}: ${snippet}\n`).join("")).join(
          "",
        );
      return {
        json: hits.map((hit) => ({ ...brief(hit), matches: hit.matches })),
        text: () => text() || "No session has that phrase.\n",
      };
    },
  },
  fork: {
    usage: "ID [SEQ]",
    async run(ctx, id, seq) {
      if (seq !== undefined && !/^\d+$/.test(seq)) throw usage(`SEQ is the number of a turn's end, not "${seq}".`);
      const copy = await ctx.sessions.fork(id, { through: seq === undefined ? undefined : Number(seq) });
      copy.sync();
      copy.close();
      return { json: { id: copy.id }, text: () => `${copy.id}\n` };
    },
  },
  verify: {
    usage: "[ID...]",
    async run(ctx, ...given) {
      const ids = given.length ? given : (await ctx.sessionStore.list()).map(({ id }) => id);
      const results: { id: string; ok: boolean; requests: number; problem?: string }[] = [];
      for (const id of ids) {
        try {
          const { requests, mismatch } = verify((await ctx.sessionStore.read(id)).events);
          const problem = mismatch === undefined
            ? undefined
            : `The request at seq ${mismatch} is not what the log before it rebuilds.`;
          results.push({ id, ok: !problem, requests, problem });
        } catch (error) {
          results.push({ id, ok: false, requests: 0, problem: messageOf(error) });
        }
      }
      const text = () =>
        results.map(({ id, requests, problem }) =>
          problem ? `FAIL  ${id}  ${problem}\n` : `ok    ${id}  requests rebuilt and matched: ${requests}\n`
        ).join("");
      return { json: results, text, failed: results.some(({ ok }) => !ok) };
    },
  },
  export: {
    usage: "ID [FILE|-]",
    async run(ctx, id, file) {
      if (file === "-") return (await ctx.sessionQuery.export(id)).pipeTo(Deno.stdout.writable, { preventClose: true });
      const path = await (await import("./_export.ts")).saveExport(ctx, ctx.sessionQuery, id, file);
      return { json: { path }, text: () => `${path}\n` };
    },
  },
  rename: { usage: "ID TITLE...", run: (ctx, id, ...words) => ctx.sessionQuery.rename(id, words.join(" ")) },
  archive: { usage: "ID", run: (ctx, id) => ctx.sessionQuery.archive(id, true) },
  unarchive: { usage: "ID", run: (ctx, id) => ctx.sessionQuery.archive(id, false) },
  delete: {
    usage: "ID...",
    async run(ctx, ...ids) {
      for (const id of ids) await ctx.sessionQuery.remove(id);
    },
  },
};

export function apply(ctx: Cli, config: z.infer<typeof Config>): void {
  ctx.app.run(async () => {
    const [verb = "list", ...args] = ctx.app.args;
    if (!Object.hasOwn(ACTIONS, verb)) {
      throw usage(`There is no action "${verb}".${didYouMean(verb, Object.keys(ACTIONS))}`);
    }
    const action = ACTIONS[verb];
    const slots = action.usage.split(" ").filter(Boolean);
    const most = action.usage.includes("...") ? Infinity : slots.length;
    if (args.length < slots.filter((slot) => !slot.startsWith("[")).length || args.length > most) {
      throw new TenonError("USAGE", `Use: tenon sessions ${verb} ${action.usage}`.trimEnd());
    }
    const answer = await action.run(ctx, ...args);
    if (answer && !config.json) print(inert(answer.text()));
    else if (answer) { for (const piece of answer.pieces?.() ?? [`${JSON.stringify(answer.json)}\n`]) print(piece); }
    return answer?.failed ? 1 : 0;
  });
}

function* jsonPieces({ header, events }: SessionView): Iterable<string> {
  yield `{"header":${JSON.stringify(header)},"events":[`;
  for (const event of events) yield (event.seq ? "," : "") + JSON.stringify(event);
  yield "]}\n";
}

function usage(problem: string): TenonError {
  const forms = Object.entries(ACTIONS).map(([verb, { usage }]) => `${verb} ${usage}`.trimEnd());
  return new TenonError("USAGE", `${problem} Use tenon sessions with: ${forms.join(", ")}.`);
}

function brief({ id, title, cwd, createdAt }: SessionSummary): object {
  return { id, title, cwd, createdAt };
}

function line({ id, title, cwd, createdAt, origin, archived }: SessionSummary): string {
  const label = oneLine(title, 200) || `(${origin ?? "untitled"})`;
  return `${id}  ${localTime(createdAt)}  ${label}${archived ? " (archived)" : ""}  ${cwd}\n`;
}
