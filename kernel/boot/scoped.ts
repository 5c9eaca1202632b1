/** A process cannot give up part of a permission, but it can hand its work to a worker that holds less. */
import { KINDS } from "./grants.ts";
import type { Permissions } from "./mod.ts";

/** Runs a module with `permissions` alone, and resolves to the exit code that it posts. It finds `name` in `self`. */
export function runScoped(entry: string | URL, permissions: Permissions, name?: string): Promise<number> {
  const lists = [...KINDS, "ffi" as const].map((kind) => {
    const granted = permissions[kind] ?? [];
    return [kind, granted === true || (granted.length > 0 && granted)];
  });
  const worker = new Worker(entry, { type: "module", name, deno: { permissions: Object.fromEntries(lists) } });
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(event.message));
    };
  });
}
