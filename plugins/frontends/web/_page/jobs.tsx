/** The session's background commands, in the dock. Subagents have a row of their own. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { inert } from "tenon";
import { counted, oneLine } from "../../../../lib/text/mod.ts";
import { statusInWords } from "../../../history/transcript/mod.ts";
import { isLive, type Job } from "../../../work/jobs/mod.ts";
import type { Host } from "./host.tsx";
import { Printed } from "./output.tsx";
import { Fold, IconButton, Line } from "./parts.tsx";

const JOB_POLL_MS = 500;

interface Props {
  host: Host;
  /** The session's. */
  id: string;
  job: Job;
}

export function Jobs({ host, id }: Omit<Props, "job">): VNode {
  const jobs = host.live.use().jobs.filter(({ kind }) => kind !== "subagent");
  // The one that started last stays in sight when it ends.
  const isInSight = (job: Job) => isLive(job) || job === jobs.at(-1);
  const older = jobs.filter((job) => !isInSight(job));
  const failed = older.filter(({ status }) => status === "failed").length;
  const row = (job: Job) => <JobRow key={`${id} ${job.id}`} host={host} id={id} job={job} />;
  const summary = (
    <>
      <Line label="Jobs">{counted(older.length, "earlier job")}</Line>
      {failed > 0 && <span class="badge error">{failed} failed</span>}
    </>
  );
  return (
    <>
      {older.length > 0 && <Fold summary={summary}>{older.map(row)}</Fold>}
      {jobs.filter(isInSight).map(row)}
    </>
  );
}

function JobRow({ host, id, job }: Props): VNode {
  const { label, status, detail } = job;
  const summary = (
    <>
      <Line label="Job">{inert(label)}</Line>
      <span class={`badge ${status === "failed" ? "error" : isLive(job) ? "accent" : ""}`}>
        {status === "failed" && detail ? `failed: ${inert(oneLine(detail, 40))}` : statusInWords(status)}
      </span>
    </>
  );
  return (
    <div class="job">
      <Fold summary={summary}>
        <JobOutput host={host} id={id} job={job} />
      </Fold>
      {isLive(job) && (
        <IconButton
          icon="stop"
          label={`Stop ${label}`}
          onClick={() => host.send("kill", { id, jobId: job.id })}
        />
      )}
    </div>
  );
}

/** Asked for only while somebody looks, so that a job that prints much costs the page nothing. */
function JobOutput({ host, id, job }: Props): VNode {
  const [round, setRound] = useState(0);
  const answer = host.useCall("jobOutput", { id, jobId: job.id }, `${round} ${job.status}`);
  useEffect(() => {
    if (!isLive(job)) return;
    const timer = setTimeout(() => setRound(round + 1), JOB_POLL_MS);
    return () => clearTimeout(timer);
  }, [answer]);
  return <Printed text={answer.error ?? (answer.value || "No output.")} follows />;
}
