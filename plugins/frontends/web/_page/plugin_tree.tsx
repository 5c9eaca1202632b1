/** The host's plugin tree as it is now: each row's state, where it came from, and what it may do. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Context } from "tenon";
import type { Result } from "./host.tsx";

export const name = "plugin_tree";
export const inject = ["host", "slots"] as const;

/** A row can fail between reloads, and no event says so. */
const POLL_MS = 1000;
const BADGES: Record<string, string> = { ACTIVE: "good", FAILED: "error", DISABLED: "" };

export function apply({ host, slots }: Context<typeof inject>): void {
  slots.register("settings.section", { key: "plugins", label: "Plugins", order: -1 }, () => {
    const [filter, setFilter] = useState("");
    const [polls, setPolls] = useState(0);
    const { value = [], error } = host.useCall("rows", {}, polls);
    useEffect(() => {
      const timer = setInterval(() => setPolls((count) => count + 1), POLL_MS);
      return () => clearInterval(timer);
    }, []);
    const rows = value.filter((row) => JSON.stringify(row).toLowerCase().includes(filter.toLowerCase()));
    return (
      <>
        <label class="setting">
          {error ?? `${value.filter(({ state }) => state === "ACTIVE").length} of ${value.length} rows are active`}
          <input
            class="field"
            type="search"
            aria-label="Filter the rows"
            placeholder="Filter"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        </label>
        <table class="rows">
          <thead>
            <tr>
              <th>Row</th>
              <th>State</th>
              <th>Origin</th>
              <th>Permissions</th>
            </tr>
          </thead>
          <tbody>{rows.map((row) => <Row key={row.id} {...row} />)}</tbody>
        </table>
      </>
    );
  });
}

function Row({ id, name, state, origins, permissions = {}, error }: Result<"rows">[number]): VNode {
  const grants = permissions === "inherit"
    ? ["trusted: all that Tenon may do"]
    : Object.entries(permissions).map(([kind, value]) =>
      `${kind}: ${value === true ? "any" : [value].flat().join(", ")}`
    );
  return (
    <tr>
      <th scope="row">
        {id}
        <small>{name}</small>
      </th>
      <td>
        <span class={`badge ${BADGES[state] ?? "accent"}`}>{state.toLowerCase()}</span>
        {error && <small>{error}</small>}
      </td>
      <td>{origins.map((origin) => <small key={origin}>{origin}</small>)}</td>
      <td>{grants.map((grant) => <small key={grant}>{grant}</small>)}{grants.length === 0 && <small>none</small>}</td>
    </tr>
  );
}
