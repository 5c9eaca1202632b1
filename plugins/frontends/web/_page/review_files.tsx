/** The review's list. A file's diff is fetched when it is unfolded, so thousands of files cost only their names. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { inert } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import type { ChangedFile } from "../../../execution/checkpoints/mod.ts";
import { filesIn } from "../../../history/transcript/mod.ts";
import type { Host } from "./host.tsx";
import { Problem, useFocusAfter } from "./pane_parts.tsx";
import { Diff, Fold } from "./parts.tsx";

/** How many files are listed at a time, and how many lines of one. */
const [FILES, LINES] = [200, 1000];
/** The diffs are unfolded while the files are this few, each if it has changed this little. */
const [OPEN_FILES, OPEN_LINES] = [12, 300];

interface Source {
  host: Host;
  about: { id: string; turn?: number };
  revision: string;
}

export function ChangedFiles({ files, ...source }: Source & { files: readonly ChangedFile[] }): VNode {
  const [filter, setFilter] = useState("");
  const [count, setCount] = useState(FILES);
  const list = useFocusAfter<HTMLDivElement>(count, `.card:nth-of-type(${count - FILES + 1}) button`);
  const found = files.filter((file) => fits(file, filter));
  return (
    <>
      {(files.length > OPEN_FILES || filter) && (
        <label class="filter hint">
          <input
            class="field"
            type="search"
            aria-label="Filter the files"
            placeholder="Filter; -word leaves out"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
          {filter && `${found.length.toLocaleString("en")} of ${counted(files.length, "file")}`}
        </label>
      )}
      <div class="changed" ref={list}>
        {found.slice(0, count).map((file) => (
          <Fold
            key={file.path}
            class="card"
            summary={<Heading {...file} />}
            open={found.length <= OPEN_FILES && file.status !== "deleted" && file.added + file.removed <= OPEN_LINES}
          >
            <FileDiff file={file} {...source} />
          </Fold>
        ))}
      </div>
      {found.length > count && (
        <button type="button" class="button earlier" onClick={() => setCount(count + FILES)}>
          Show more ({(found.length - count).toLocaleString("en")} left)
        </button>
      )}
    </>
  );
}

function fits({ path, status }: ChangedFile, filter: string): boolean {
  const text = `${path} ${status === "changed" ? "" : status}`.toLowerCase();
  return filter.toLowerCase().split(/\s+/).every((word) =>
    /^-./.test(word) ? !text.includes(word.slice(1)) : text.includes(word)
  );
}

function Heading({ path, status, note, added, removed }: ChangedFile): VNode {
  return (
    <>
      <span class="path">{inert(path)}</span>
      {status !== "changed" && <span class={`badge ${status === "new" ? "good" : "error"}`}>{status}</span>}
      {note ? <span class="badge">{note}</span> : (
        <span class="stat">
          {added > 0 && <ins>+{added}</ins>} {removed > 0 && <del>−{removed}</del>}
        </span>
      )}
    </>
  );
}

function FileDiff({ host, about, revision, file }: Source & { file: ChangedFile }): VNode {
  const { path, note, added, removed } = file;
  const { value: patch, error } = host.useCall("filePatch", note ? undefined : { ...about, path }, revision);
  const [count, setCount] = useState(LINES);
  // A file that became a link, or the reverse, has two parts.
  const all = useMemo(() => filesIn(patch ?? "").flatMap(({ lines }) => lines), [patch]);
  const lines = useMemo(() => all.slice(0, count), [all, count]);
  const say = (text: string) => <p class="prose hint">{text}</p>;

  if (note) return say(`It is ${note}, so there are no lines to show.`);
  if (patch === undefined) return error ? <Problem text={error} /> : say("Loading…");
  if (!patch && added + removed) return say("This diff is too long to show here. In a terminal, tenon diff prints it.");
  if (all.length === 0 && added + removed) return say("Only a secret changed, and secrets are hidden.");
  if (all.length === 0) return say(file.status === "changed" ? "Only its permissions changed." : "It is empty.");
  return (
    <>
      <Diff lines={lines} path={path} />
      {all.length > count && (
        <button type="button" class="prose hint more" onClick={() => setCount(count * 4)}>
          Show more ({counted(all.length - count, "line")} left)
        </button>
      )}
    </>
  );
}
