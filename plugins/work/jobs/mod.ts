/** Work that goes on in the background: commands, terminals and subagents. Jobs live in memory and die with their owner. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

export type JobStatus = "running" | "stopping" | "completed" | "killed" | "failed";

/** A job as it stood at one moment. */
export interface Job {
  /** `<kind>-N`, counted for each owner. */
  id: string;
  kind: string;
  label: string;
  status: JobStatus;
  awaited?: boolean;
  /** How it ended, such as `exit code 1`. */
  detail?: string;
}

export interface JobSpec {
  owner: Agent;
  /** A lowercase word, such as `bash`. */
  kind: string;
  /** For people and the model, such as the command. */
  label: string;
  /**
   * It ends by itself and its output is an answer that the owner needs: a headless run waits for it, and its notice
   * carries the output. Leave it off for what may run for ever, such as a server.
   */
  awaited?: boolean;
  /**
   * Does the work, and settles only once all of it has stopped. `signal` aborts on a kill, when the turn that
   * started it is cancelled, and when the owner is disposed. A throw is a failure. The job outlives the plugin that started it.
   */
  run(job: { signal: AbortSignal; write(text: string): void }): Promise<JobEnd | void>;
}

export interface JobEnd {
  failed?: boolean;
  detail?: string;
}

export interface JobOutput {
  /** What was written since the last read. */
  text: string;
  /** How many characters came before `text` and were dropped, because too much went unread. */
  dropped: number;
  job: Job;
}

/** An agent reaches its own jobs only; any other id is `JOB_NOT_FOUND`. */
export interface Jobs {
  /** Calls `run` at once, or throws `JOB_LIMIT` without calling it. */
  start(spec: JobSpec): Job;
  get(owner: Agent, id: string): Job;
  list(owner: Agent): Job[];
  /** Reading a job that has ended collects it, so that the owner gets no notice. */
  read(owner: Agent, id: string): JobOutput;
  /** Resolves once it has stopped. The owner gets no notice. */
  kill(owner: Agent, id: string, reason?: string): Promise<Job>;
  /** `kill`, for a person. The owner is told at its next step, and is not woken for it. */
  stop(owner: Agent, id: string): Promise<Job>;
  /** The end of what it has written, masked, for people. It takes nothing from what the owner will read. */
  tail(owner: Agent, id: string): string;
  /** Resolves when it has ended or the time is up. */
  wait(owner: Agent, id: string, options?: { timeoutMs?: number; signal?: AbortSignal }): Promise<Job>;
  /** Hears each job end, for the agents in the caller's scope. */
  onJobDone(listener: (job: Job, owner: Agent) => void): Disposer;
}

declare module "tenon" {
  interface Services {
    jobs: Jobs;
  }
  interface Events {
    /** A job has started, is stopping or has ended. */
    "job/status": { agent: Agent; job: Job };
  }
}

export function isLive({ status }: Job): boolean {
  return status === "running" || status === "stopping";
}
