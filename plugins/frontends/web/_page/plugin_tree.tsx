/** The host's plugins as they are now: what each is for, its state, and what it may do. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import type { DescribedPlugin } from "../_plugins.ts";
import { Problem } from "./pane_parts.tsx";

export const name = "plugin_tree";
export const inject = ["host", "slots"] as const;

/** A row can fail between reloads, and no event says so. */
const POLL_MS = 1000;
const BADGES: Record<string, string> = { active: "good", failed: "error", off: "" };

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.register("settings.section", { key: "plugins", label: "Plugins", order: -1 }, () => {
    const [filter, setFilter] = useState("");
    const [polls, setPolls] = useState(0);
    const { value, error } = host.useCall("plugins", {}, polls);
    useEffect(() => {
      const timer = setInterval(() => setPolls((count) => count + 1), POLL_MS);
      return () => clearInterval(timer);
    }, []);
    if (!value) return <Problem text={error} />;

    const words = filter.toLowerCase().split(/\s+/);
    const found = value.filter((plugin) => words.every((word) => textOf(plugin).includes(word)));
    const { own = [], builtIn = [] } = Object.groupBy(found, ({ isOwn }) => isOwn ? "own" : "builtIn");
    return (
      <>
        <label class="setting">
          {value.filter(({ state }) => state === "active").length} of {value.length} are active
          <input
            class="field"
            type="search"
            aria-label="Filter the plugins"
            placeholder="Filter"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        </label>
        <Table caption="Added or changed by you" plugins={own} />
        <Table
          caption="Built in: parts of Tenon, which are not confined"
          plugins={builtIn}
        />
        {found.length === 0 && <p class="hint">No plugin matches.</p>}
      </>
    );
  });
}

/** All that is shown of it. */
function textOf({ id, title, purpose, state, error, origins, may, isOwn }: DescribedPlugin): string {
  return [id, title, purpose, state, error, isOwn ? origins : [], may].flat().join(" ").toLowerCase();
}

function Table({ caption, plugins }: { caption: string; plugins: readonly DescribedPlugin[] }): VNode | null {
  if (plugins.length === 0) return null;
  return (
    <table class="rows">
      <caption>{caption}</caption>
      <thead>
        <tr>
          <th>Plugin</th>
          <th>State</th>
          <th>It may</th>
        </tr>
      </thead>
      <tbody>
        {plugins.map(({ id, title, purpose, state, error, origins, may, isOwn }) => (
          <tr key={id}>
            <th scope="row">
              {inert(title)} {title !== id && <code title="Its name in a patch">{id}</code>}
              <small>{inert(purpose)}</small>
            </th>
            <td>
              <span class={`badge ${BADGES[state] ?? "accent"}`}>{state}</span>
              {error && <small class="error">{inert(error)}</small>}
              {isOwn && origins.map((origin) => origin !== "From Tenon" && <small key={origin}>{inert(origin)}</small>)}
            </td>
            <td>
              <ul>{may.map((power) => <li key={power}>{inert(power)}</li>)}</ul>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
