/**
 * Clears up after runs that were killed. Each run lists what it would leave behind in a file of `runs/`, which it keeps
 * locked. So a list that can be locked is a dead run's.
 */
import type { Context } from "tenon";
import type { Leftover } from "./mod.ts";

export const name = "home/leftovers";
export const inject = ["app"] as const;

/** The first line of a list. Each line after it is a `Leftover`. */
const HEADER = '{"type":"leftovers","version":1}';

export function apply(ctx: Context<typeof inject>): void {
  const folder = `${ctx.app.home}/runs`;
  const noted = new Set<string>();
  let own: { path: string; file: Deno.FsFile } | undefined;

  function begin(): NonNullable<typeof own> {
    const path = `${folder}/${crypto.randomUUID()}.jsonl`;
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const file = Deno.openSync(path, { append: true, createNew: true, mode: 0o600 });
    file.lockSync(true);
    writeLine(file, HEADER);
    return { path, file };
  }

  ctx.provide("leftovers", {
    note(leftover) {
      const line = JSON.stringify(leftover);
      if (noted.has(line)) return;
      noted.add(line);
      try {
        writeLine((own ??= begin()).file, line);
      } catch {
        // A home that is full or read-only is no reason to fail the work itself.
      }
    },
  });

  const sweeping = Promise.allSettled(namesIn(folder).map((name) => sweep(`${folder}/${name}`)));
  ctx.effect(() => async () => {
    await sweeping;
    if (!own) return;
    await Deno.remove(own.path).catch(() => {});
    own.file.close();
  });
}

function writeLine(file: Deno.FsFile, line: string): void {
  file.writeSync(new TextEncoder().encode(`${line}\n`));
}

async function sweep(list: string): Promise<void> {
  using file = Deno.openSync(list, { write: true });
  if (!file.tryLockSync(true)) return;
  file.unlockSync();
  const [header, ...lines] = Deno.readTextFileSync(list).split("\n");
  if (header !== HEADER) return;
  // The last is empty, or was cut short. Inner folders were noted after outer ones, and go first.
  for (const line of lines.slice(0, -1).reverse()) await remove(JSON.parse(line)).catch(() => {});
  await Deno.remove(list);
}

async function remove({ kind, path }: Leftover): Promise<void> {
  if (kind !== "prefix") {
    if (Deno.lstatSync(path).isDirectory) await Deno.remove(path, { recursive: kind === "tree" });
    return;
  }
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  for (const name of namesIn(folder)) if ((folder + name).startsWith(path)) await Deno.remove(folder + name);
}

function namesIn(folder: string): string[] {
  try {
    return Array.from(Deno.readDirSync(folder), ({ name }) => name);
  } catch {
    return [];
  }
}
