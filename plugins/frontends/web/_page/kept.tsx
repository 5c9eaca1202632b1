/** What a person has written and not sent, kept in the browser: it outlasts a reload, and all tabs show the same. */
import { Cell } from "./cell.tsx";

/** The number is the version of the format. */
const PREFIX = "tenon/1/";

const cells = new Map<string, Cell<object>>();

/** Another tab's value is not written back: by then that tab may have stored a newer one, which would be lost. */
let isFollowing = false;

addEventListener("storage", ({ key }) => {
  isFollowing = true;
  try {
    if (key) cells.get(key)?.set(read(key));
  } finally {
    isFollowing = false;
  }
});

/** The record under `name`, which is at first empty. Setting it to `{}` forgets it. */
export function kept<T extends object>(name: string): Cell<Partial<T>> {
  const key = PREFIX + name;
  if (!cells.has(key)) {
    const cell = new Cell(read(key));
    cell.watch(() => isFollowing || write(key, JSON.stringify(cell.value)));
    cells.set(key, cell);
  }
  return cells.get(key)!;
}

function read(key: string): object {
  try {
    return Object(JSON.parse(localStorage.getItem(key) ?? "{}"));
  } catch {
    return {};
  }
}

function write(key: string, json: string): void {
  try {
    if (json === "{}") localStorage.removeItem(key);
    else localStorage.setItem(key, json);
  } catch {
    // It is too large for the browser's store, and stays in this tab.
  }
}
