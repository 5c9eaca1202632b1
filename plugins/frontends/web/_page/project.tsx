/** The project's own settings that can run programs: what they would do, and whether they are trusted. */
import type { VNode } from "preact";
import { type Context, inert } from "tenon";
import { cwdOf } from "../../../core/sessions/mod.ts";
import type { ProjectFile } from "../../../bridges/project/mod.ts";
import { Action, Problem, useFocusAfter, useRevision, useWork } from "./pane_parts.tsx";
import { baseName } from "./parts.tsx";
import { picked } from "./unsent.tsx";

export const name = "project";
export const inject = ["host", "slots"] as const;

const STATUSES = {
  trusted: ["Trusted", "good"],
  new: ["Not trusted", ""],
  changed: ["Changed since you trusted it", "error"],
};

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.register("settings.section", { key: "project", label: "Project", order: -2 }, () => {
    const [session, info, { cwd }] = [host.session.use(), host.info.use(), picked.use()];
    // The open session's, or else the next one's.
    const folder = (host.id.use() ? session && cwdOf(session) : cwd ?? info?.defaults.cwd) ?? "";
    const { value: review, error } = host.useCall("project", folder ? { folder } : undefined, useRevision(host));
    const work = useWork();
    const pending = review?.files.filter(({ status, problem }) => status !== "trusted" && !problem) ?? [];
    const isTrusted = review?.files.some(({ status }) => status !== "new");
    const heading = useFocusAfter<HTMLHeadingElement>(work.isBusy);
    if (review === null) return <p class="hint">Project settings are switched off.</p>;
    if (!review) return <Problem text={error} />;

    const { project, files, digest, isUndecided } = review;
    const decide = (decision: "trust" | "decline" | "revoke") => () =>
      host.call("decideTrust", { folder, digest, decision });
    return (
      <>
        <h4 ref={heading} tabIndex={-1}>{inert(baseName(project))}</h4>
        <p class="hint">{inert(project)}</p>
        <p class="hint">
          {files.length
            ? "These files can run programs as you. Tenon loads them only as you trusted them, and a change asks again."
            : "It has no hooks, MCP servers, plugins or allow rules of its own, so nothing needs your trust."}
        </p>
        {files.map((file) => <File key={file.name} {...file} />)}
        <Problem text={work.error} />
        <p class="buttons">
          {pending.length > 0 && (
            <Action key="trust" class="primary" work={work} onClick={decide("trust")}>Trust these files</Action>
          )}
          {isUndecided && <Action key="decline" work={work} onClick={decide("decline")}>Do not ask again</Action>}
          {isTrusted && (
            <Action key="revoke" class="danger" work={work} onClick={decide("revoke")}>Stop trusting</Action>
          )}
        </p>
      </>
    );
  });
}

function File({ name, status, details, fingerprint, problem }: ProjectFile): VNode {
  const others = Object.keys(fingerprint).filter((other) => other !== name);
  const [words, badge] = STATUSES[status];
  return (
    <section class="entry" aria-label={name}>
      <p class="heading">
        <b>{inert(name)}</b>
        <span class={`badge ${badge}`}>{words}</span>
      </p>
      <Problem text={problem && `It cannot be loaded: ${problem}`} />
      <ul>
        {/* A line break must not pass for the end of a command. */}
        {details.map((line, index) => (
          <li key={index}>
            <code>{inert(line.replaceAll("\n", "\\n"))}</code>
          </li>
        ))}
      </ul>
      {others.length > 0 && <p class="hint">Trust covers these too: {inert(others.join(", "))}</p>}
    </section>
  );
}
