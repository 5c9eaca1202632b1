/**
 * The search index: each event's text in SQLite, found by its trigrams. It only narrows a search, and it can be deleted
 * at any time. A text's row id is its session's number, then its seq, so a session is one range of rows.
 */
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type { SessionSummary } from "../../core/sessions/mod.ts";

const SCHEMA = `
  create table if not exists logs (no integer primary key, id text unique, createdAt real, size integer, seen integer);
  create virtual table if not exists texts using fts5(text, tokenize = trigram, detail = none, columnsize = 0);
  insert into texts (texts, rank) values ('secure-delete', 1);
  pragma user_version = 1;`;
const IN_LOG = "rowid between $no << 32 and ($no + 1 << 32) - 1";

type Indexed = { no: number; createdAt: number; size: number; seen: number };

export class Index {
  #db: DatabaseSync;
  #statements = new Map<string, StatementSync>();

  constructor(file: string) {
    Deno.openSync(file, { create: true, write: true, mode: 0o600 }).close();
    this.#db = new DatabaseSync(file);
    try {
      this.#db.exec("pragma busy_timeout = 60000; pragma secure_delete = on; pragma synchronous = off");
      if (!this.#sql("pragma user_version").get()!.user_version) this.#db.exec(`begin immediate; ${SCHEMA} commit`);
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  /** The size that each log had when it was indexed. */
  sizes(): Map<string, number> {
    const { sizes } = this.#sql("select json_group_array(json_array(id, size)) sizes from logs").get()!;
    return new Map(JSON.parse(String(sizes)));
  }

  /** Adds what is new of each log's texts, which are by seq. A log that is not the one indexed under its id starts afresh. */
  update(logs: readonly { summary: SessionSummary; texts: readonly string[] }[]): void {
    this.#db.exec("begin immediate");
    for (const { summary: { id, createdAt, size }, texts } of logs) {
      let known = this.#find(id);
      if (known && (known.createdAt !== createdAt || known.size > size)) known = void this.drop(id);
      const no = known?.no ?? this.#sql("insert into logs (id) values (?)").run(id).lastInsertRowid;
      for (let seq = known?.seen ?? 0; seq < texts.length; seq++) {
        const text = texts[seq].replaceAll("\0", " ");
        if (text) this.#sql("insert into texts (rowid, text) values ((? << 32) | ?, ?)").run(no, seq, text);
      }
      this.#sql("update logs set createdAt = ?, size = ?, seen = ? where no = ?").run(
        createdAt,
        size,
        texts.length,
        no,
      );
    }
    this.#db.exec("commit");
  }

  drop(id: string): void {
    const known = this.#find(id);
    if (known) this.#sql(`delete from texts where ${IN_LOG}`).run({ no: known.no });
    this.#sql("delete from logs where id = ?").run(id);
  }

  /** A function that gives a session's texts, in order, less most of those that cannot hold `phrase`. */
  narrow(phrase: string): (id: string) => Iterable<{ seq: number; text: string }> {
    const letters = [...phrase];
    const trigrams = new Set(letters.slice(2).map((_, at) => letters.slice(at, at + 3).join("")));
    const match = [...trigrams].slice(0, 64).map((trigram) => `"${trigram.replaceAll('"', '""')}"`).join(" ");
    const select = `select rowid & 0xffffffff seq, text from texts where ${IN_LOG}`;
    // A phrase too short for a trigram is looked for in every text, as a pattern such as *[aA][bB]*.
    const test = match ? "texts match $wanted" : "+text glob $wanted";
    const wanted = match || `*${letters.map(eitherCase).join("")}*`;
    const logs = this.#sql(`select id, no from logs where no in (select rowid >> 32 from texts where ${test})`).all({
      wanted,
    });
    const numbers = new Map(logs.map(({ id, no }) => [id, no]));
    return (id) => {
      const no = numbers.get(id);
      return no === undefined ? [] : this.#sql(`${select} and ${test}`).iterate({ no, wanted }) as Iterable<never>;
    };
  }

  [Symbol.dispose](): void {
    this.#db.close();
  }

  #find(id: string): Indexed | undefined {
    return this.#sql("select * from logs where id = ?").get(id) as Indexed | undefined;
  }

  #sql(text: string): StatementSync {
    if (!this.#statements.has(text)) this.#statements.set(text, this.#db.prepare(text));
    return this.#statements.get(text)!;
  }
}

function eitherCase(letter: string): string {
  return /\p{L}/u.test(letter)
    ? `[${letter}${letter.toLowerCase()}${letter.toUpperCase()}]`
    : letter.replace(/[*?[]/, "[$&]");
}

/** Runs `use` on the index, and once more on a new one if the file turns out to be damaged. */
export async function withIndex<T>(file: string, use: (index: Index) => T | Promise<T>): Promise<T> {
  const attempt = async () => {
    using index = new Index(file);
    return await use(index);
  };
  return await attempt().catch((error) => {
    if (!/malformed|corrupt|not a database/.test(error.message)) throw error;
    Deno.removeSync(file);
    return attempt();
  });
}

export async function dropFromIndex(file: string, id: string): Promise<void> {
  // Where the index cannot be changed, as on a full disk, the text goes with the whole of it.
  if (!unlessMissing(() => Deno.statSync(file))) return;
  await withIndex(file, (index) => index.drop(id)).catch(() => Deno.removeSync(file));
}
