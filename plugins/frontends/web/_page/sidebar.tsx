/** The list of sessions, and what can be done with one as a whole. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Context } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import type { SessionSummary, SessionView } from "../../../core/sessions/mod.ts";
import type { SearchHit } from "../../../history/sessions/mod.ts";
import { headingOf } from "./header.tsx";
import { Fold, Icon, IconButton, Logo } from "./parts.tsx";
import css from "./sidebar.css" with { type: "text" };
import { startAfresh } from "./unsent.tsx";

export const name = "sidebar";
export const inject = ["host", "slots", "layout"] as const;

const PAGE = 30;
/** How many matching sessions are asked for at a time. */
const HITS = 100;
const AGES = [["d", 86_400_000], ["h", 3_600_000], ["m", 60_000]] as const;

export function apply({ host, slots, layout }: Context<typeof inject>): void {
  slots.style(css);
  slots.register("sidebar", {}, Sidebar);
  slots.register("conversation.session.header.actions", {}, Actions);

  function Sidebar(): VNode {
    const [phrase, setPhrase] = useState("");
    const revision = host.revisions.sessions.use();
    const { value = [], error } = host.useCall("list", revision ? {} : undefined, revision);
    const [count, setCount] = useState(HITS);
    const found = host.useCall("search", phrase.trim() ? { phrase, count } : undefined);
    const sessions = value.toSorted((a, b) => b.updatedAt - a.updatedAt);
    const folders = Map.groupBy(sessions.filter((each) => !each.archived), ({ cwd }) => cwd);
    const archived = sessions.filter((each) => each.archived);
    const titled = sessions.filter(({ title }) => title.toLowerCase().includes(phrase.trim().toLowerCase()));
    const hits = [...new Map([...titled, ...found.value?.hits ?? []].map((hit) => [hit.id, hit])).values()];
    return (
      <nav class="sidebar" aria-label="Sessions">
        <div class="brand">
          <Logo />Tenon
        </div>
        <button type="button" class="row" onClick={() => (startAfresh(host), layout.drawer.set(false))}>
          <Icon name="plus" />New session
        </button>
        <label class="row">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search sessions"
            placeholder="Search"
            onInput={(event) => setPhrase(event.currentTarget.value)}
          />
        </label>
        <div class="sessions">
          {(error ?? found.error) && <p class="hint">{error ?? found.error}</p>}
          {phrase.trim()
            ? (
              <>
                {found.value && (
                  <h2 aria-live="polite">
                    {hits.length
                      ? `${counted(hits.length, "session")}${found.value.more ? " so far" : ""}`
                      : "Nothing found."}
                  </h2>
                )}
                <List sessions={hits} page={Infinity} />
                {found.value?.more && (
                  <button type="button" class="row hint" onClick={() => setCount(count + HITS)}>Find more</button>
                )}
              </>
            )
            : (
              <>
                {[...folders].map(([cwd, group]) => (
                  <section key={cwd}>
                    <h2 title={cwd}>{shortName(cwd, [...folders.keys()])}</h2>
                    <List sessions={group} />
                  </section>
                ))}
                {archived.length > 0 && (
                  <Fold summary="Archived">
                    <List sessions={archived} />
                  </Fold>
                )}
              </>
            )}
        </div>
        <button type="button" class="row" onClick={() => layout.settings.set("general")}>
          <Icon name="settings" />Settings
        </button>
      </nav>
    );
  }

  function List(
    { sessions, page = PAGE }: { sessions: (SessionSummary & Partial<SearchHit>)[]; page?: number },
  ): VNode {
    const [count, setCount] = useState(page);
    const [current, activity] = [host.id.use(), host.activity.use()];
    return (
      <>
        {sessions.slice(0, count).map(({ id, title, updatedAt, matches, parentSession, archived }) => (
          <a
            key={id}
            class="row session"
            href={matches?.[0] ? `#${id}/${matches[0].seq}` : `#${id}`}
            aria-current={id === current ? "page" : undefined}
            onClick={() => layout.drawer.set(false)}
          >
            {parentSession && (
              <span class="mark" role="img" aria-label="Fork" title="Fork">
                <Icon name="fork" />
              </span>
            )}
            {archived && (
              <span class="mark" role="img" aria-label="Archived" title="Archived">
                <Icon name="archive" />
              </span>
            )}
            <span class="title">{title || "Untitled"}</span>
            {activity[id] === "running" && <span class="spinner" role="img" aria-label="Running" />}
            {activity[id] === "waiting" && <span class="badge accent">Needs you</span>}
            {!activity[id] && <span class="age">{ageOf(updatedAt)}</span>}
            {matches?.[0] && <small>{matches[0].snippet}</small>}
          </a>
        ))}
        {sessions.length > count && (
          <button type="button" class="row hint" onClick={() => setCount(count * 4)}>Show more</button>
        )}
      </>
    );
  }

  function Actions({ session }: { session: SessionView }): VNode {
    const { id } = session;
    const { archived } = headingOf(session);
    async function download(): Promise<void> {
      const href = URL.createObjectURL(await (await host.call("export", { id })).blob());
      Object.assign(document.createElement("a"), { href, download: `tenon-session-${id}.zip` }).click();
      URL.revokeObjectURL(href);
    }
    return (
      <>
        <IconButton
          icon="fork"
          label="Fork"
          onClick={() => host.attempt(host.call("fork", { id }).then((id) => host.open(id)))}
        />
        <IconButton icon="download" label="Export" onClick={() => host.attempt(download())} />
        <IconButton
          icon="archive"
          label={archived ? "Unarchive" : "Archive"}
          onClick={() =>
            host.attempt(host.call("archive", { id, archived: !archived }).then(() => archived || host.open()))}
        />
      </>
    );
  }
}

/** As much of the end of a path as tells it from the others. */
function shortName(path: string, all: readonly string[]): string {
  const end = (each: string, count: number) => each.split(/[\\/]/).slice(-count).join("/");
  let count = 1;
  while (count < path.length && all.some((other) => other !== path && end(other, count) === end(path, count))) count++;
  return end(path, count) || path;
}

function ageOf(time: number): string {
  const [unit, ms] = AGES.find(([, ms]) => Date.now() - time >= ms) ?? [];
  return ms ? `${Math.floor((Date.now() - time) / ms)}${unit}` : "now";
}
