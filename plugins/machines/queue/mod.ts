/** The definition of `ctx.queue`: how jobs get from the process that has them to those that do them, and answers back. */

export interface Job<Data> {
  /** A UUID. Submitting it again while it is queued or running adds nothing. */
  id: string;
  /** JSON. */
  data: Data;
}

export interface Submission<Data, Answer> {
  /** Names these jobs as a whole. Those that it had before, and has no more, are withdrawn. */
  group: string;
  /** Read no sooner than needed. */
  jobs: AsyncIterable<Job<Data>>;
  /** Called once for each job, with an `Error` if the queue gave up on it. The answer is kept until this resolves. */
  receive(id: string, answer: Answer | Error): Promise<void>;
  /** Ends the wait. Jobs that have left this process go on. */
  signal: AbortSignal;
}

export interface Claim<Data, Answer> extends Job<Data> {
  /** Aborts when the job is no longer this worker's. */
  signal: AbortSignal;
  /** Resolves to `true` once the answer is in safe hands, or to `false` if the job is no longer this worker's. */
  answer(answer: Answer): Promise<boolean>;
}

export interface Work<Data, Answer> {
  /** How many jobs run at once. */
  slots: number;
  /** If it throws before it has answered, the job is for another worker, if there can be one. */
  perform(claim: Claim<Data, Answer>): Promise<void>;
  /** Takes no more jobs. Those that are running go on. */
  drain: AbortSignal;
}

export interface Queue {
  /** Whether other processes do the work. If not, the one that submits must also `work`. */
  readonly isShared: boolean;
  /** Resolves once every job is answered, or none more will be. */
  submit<Data, Answer>(submission: Submission<Data, Answer>): Promise<void>;
  /** Resolves once it has drained, or no job can come any more. */
  work<Data, Answer>(work: Work<Data, Answer>): Promise<void>;
  /** Takes back a group's unanswered jobs, the running ones too. */
  withdraw(group: string): Promise<void>;
}

declare module "tenon" {
  interface Services {
    queue: Queue;
  }
}
