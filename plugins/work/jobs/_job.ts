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
  #unread = "";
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
    return this.#unread;
  }

  read(): JobOutput {
    const output = { text: this.#unread, dropped: this.#dropped, job: this.job };
    this.#unread = "";
    this.#dropped = 0;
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
    this.#unread += text;
    // Cutting copies the text, so it waits until there is much to cut.
    if (this.#unread.length <= this.#limit * 1.25) return;
    this.#dropped += this.#unread.length - this.#limit;
    this.#unread = this.#unread.slice(-this.#limit);
  }

  #update(changes: Partial<Job>): void {
    this.job = { ...this.job, ...changes };
    this.#changed(this);
  }
}
