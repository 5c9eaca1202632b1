import { messageOf } from "tenon";
import type { Job, JobEnd, JobOutput, JobSpec } from "./mod.ts";

/** What people are shown of the end of the output, and before it enough to know a secret by. */
export const [TAIL_LENGTH, TAIL_MARGIN] = [16_000, 16_384];

/** One job from its start to its end, with the output that nobody has read yet. */
export class Run {
  job: Job;
  /** Never rejects. */
  readonly done: Promise<void>;
  /** Each is told of the end, in place of a notice. */
  readonly waiters = new Set<() => void>();
  /** The owner's turn that started it, if one did. */
  turn?: number;
  /** The message that tells the owner of the end. */
  noticeId?: string;
  /** A person stopped it, which the owner cannot know unless it is told. */
  isStoppedByUser = false;
  /** The end of the output, read or not. */
  tail = "";
  #abort = new AbortController();
  /** In pieces, since cutting the start off one long text would copy all the rest. */
  #unread: string[] = [];
  #unreadLength = 0;
  #dropped = 0;
  #limit: number;
  #changed: (run: Run) => void;

  /** At least the last `limit` characters are kept. */
  constructor(id: string, spec: JobSpec, limit: number, changed: (run: Run) => void) {
    this.job = { id, kind: spec.kind, label: spec.label, status: "running", awaited: spec.awaited };
    this.#limit = limit;
    this.#changed = changed;
    this.done = Promise.try(spec.run, { signal: this.#abort.signal, write: (text) => this.#write(text) })
      .catch((error): JobEnd => ({ failed: true, detail: messageOf(error) }))
      .then((end) => {
        if (this.#abort.signal.aborted) this.#update({ status: "killed" });
        else this.#update({ status: end?.failed ? "failed" : "completed", detail: end?.detail });
      });
  }

  get unread(): string {
    return this.#unread.join("");
  }

  read(): JobOutput {
    const output = { text: this.unread, dropped: this.#dropped, job: this.job };
    this.#unread = [];
    this.#unreadLength = this.#dropped = 0;
    return output;
  }

  kill(reason?: string): Promise<void> {
    if (this.job.status === "running") {
      this.#update({ status: "stopping", detail: reason });
      this.#abort.abort();
    }
    return this.done;
  }

  #write(text: string): void {
    this.tail = (this.tail + text).slice(-TAIL_LENGTH - TAIL_MARGIN);
    this.#unread.push(text);
    this.#unreadLength += text.length;
    // Many small pieces are dropped at once, or each would move all the others.
    if (this.#unreadLength <= this.#limit * 1.05) return;
    let excess = this.#unreadLength - this.#limit;
    this.#dropped += excess;
    this.#unreadLength = this.#limit;
    let first = 0;
    while (this.#unread[first].length <= excess) excess -= this.#unread[first++].length;
    this.#unread.splice(0, first + 1, this.#unread[first].slice(excess));
  }

  #update(changes: Partial<Job>): void {
    this.job = { ...this.job, ...changes };
    this.#changed(this);
  }
}
