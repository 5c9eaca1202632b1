/** Brings the index up to date with the store, then looks for a phrase. */
import { type Context, messageOf } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type { SessionEvent, SessionSummary } from "../../core/sessions/mod.ts";
import { type Index, withIndex } from "./_index.ts";
import { searchableText, SEARCHED_TYPES } from "./_text.ts";
import type { SearchHit } from "./mod.ts";

const MATCHES_PER_SESSION = 3;
const SNIPPET = 240;
/** How much is read into memory for one transaction. */
const BATCH_BYTES = 8_000_000;
/** A larger log is read through for each search, which is quick beside indexing it and takes no memory. */
const INDEXED_BYTES = 32_000_000;

interface Search {
  phrase: string;
  all: readonly SessionSummary[];
  /** The sessions to look in, in order, until `count` of them have matched. */
  wanted: readonly SessionSummary[];
  count: number;
}

type Texts = Iterable<{ seq: number; text: string }>;

export function search(ctx: Context<["sessions"]>, file: string, options: Search): Promise<SearchHit[]> {
  const { phrase, all, wanted, count } = options;
  const pattern = new RegExp(RegExp.escape(phrase), "iu");
  const store = ctx.get("sessionStore");
  const isScanned = ({ size }: SessionSummary) => size > INDEXED_BYTES && store?.scan !== undefined;
  const stored = wanted.filter((summary) => !ctx.sessions.get(summary.id) && !isScanned(summary));

  function hitIn(summary: SessionSummary, indexed: (id: string) => Texts): SearchHit {
    const { id } = summary;
    try {
      const events = ctx.sessions.get(id)?.events ?? (isScanned(summary) && store!.scan!(id, SEARCHED_TYPES));
      return { ...summary, matches: matchesIn(events ? textsOf(events) : indexed(id), pattern) };
    } catch (error) {
      if (stored.includes(summary)) throw error; // The index is at fault, and will be made anew.
      ctx.warn(`session ${id} was not searched: ${messageOf(error)}`);
      return { ...summary, matches: [] };
    }
  }
  const collect = (indexed: (id: string) => Texts): SearchHit[] =>
    wanted.values().map((summary) => hitIn(summary, indexed)).filter(({ matches }) => matches.length).take(count)
      .toArray();

  if (stored.length === 0) return Promise.resolve(collect(() => []));
  return withIndex(file, async (index) => {
    const sizes = index.sizes();
    await refresh(ctx, index, stored.filter(({ id, size }) => sizes.get(id) !== size));
    for (const { id } of all) sizes.delete(id);
    for (const id of sizes.keys()) index.drop(id);
    return collect(index.narrow(phrase));
  });
}

async function refresh(ctx: Context<[]>, index: Index, stale: readonly SessionSummary[]): Promise<void> {
  const batch: Parameters<Index["update"]>[0][number][] = [];
  let bytes = 0;
  for (const summary of stale) {
    try {
      const { events } = await ctx.get("sessionStore")!.read(summary.id);
      batch.push({ summary, texts: events.map((event) => String(searchableText(event))) });
    } catch (error) {
      ctx.warn(`session ${summary.id} was not searched: ${messageOf(error)}`);
    }
    if ((bytes += summary.size) < BATCH_BYTES) continue;
    index.update(batch.splice(0));
    bytes = 0;
  }
  if (batch.length) index.update(batch);
}

function* textsOf(events: Iterable<SessionEvent>): Texts {
  for (const event of events) yield { seq: event.seq, text: String(searchableText(event)) };
}

function matchesIn(texts: Texts, pattern: RegExp): SearchHit["matches"] {
  const matches: SearchHit["matches"] = [];
  for (const { seq, text } of texts) {
    const at = text.search(pattern);
    if (at < 0) continue;
    const start = Math.max(0, at - SNIPPET / 4);
    const snippet = oneLine((start ? "…" : "") + text.slice(start).replace(/^[\udc00-\udfff]/u, ""), SNIPPET);
    // A title repeats the first message.
    if (snippet !== matches.at(-1)?.snippet && matches.push({ seq, snippet }) === MATCHES_PER_SESSION) break;
  }
  return matches;
}
