/** Where checkpoints are kept, a folder for each workspace, and how those folders are held to their limits. */
import { type Context, messageOf } from "tenon";
import { realPath } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type {} from "../../core/home/mod.ts";
import { digestText } from "../../core/sessions/mod.ts";
import { localTree } from "./_local.ts";
import { remoteTree } from "./_remote.ts";
import type { Limits } from "./_scan.ts";
import { type Checkpoint, Store } from "./_store.ts";
import { Workspace } from "./_workspace.ts";

export type Ctx = Context<readonly ["agents", "app", "fs", "sandboxPolicy", "sessions", "tools"]>;

export interface Settings extends Limits {
  maxHistoryMb: number;
  maxTotalMb: number;
  ask: boolean;
}

const MB = 2 ** 20;
const MAX_CHECKPOINTS = 1000;
/** Reading more records than this would be felt at a process's first change. */
const MAX_RECORDS = 5000;
/** As a log cites one: its folder's name, and its own. */
export const CHECKPOINT_ID = /(?<="checkpoint":")[\da-f]{16}\/[\da-f-]{36}/g;

export class Folders {
  #ctx: Ctx;
  #settings: Settings;
  #temp?: string;
  #open = new Map<string, WeakRef<Workspace>>();
  #weighed = new WeakSet<Workspace>();

  constructor(ctx: Ctx, settings: Settings) {
    this.#ctx = ctx;
    this.#settings = settings;
  }

  get #base(): string {
    if (!this.#ctx.sessions.ephemeral) return `${this.#ctx.app.home}/checkpoints`;
    if (!this.#temp) {
      this.#temp = realPath(Deno.makeTempDirSync({ prefix: "tenon-" }));
      this.#ctx.get("leftovers")?.note({ kind: "tree", path: this.#temp });
    }
    return this.#temp;
  }

  /** Nothing is stored until it is used. */
  async workspaceAt(cwd: string): Promise<Workspace> {
    const ctx = this.#ctx;
    const root = await ctx.fs.resolve(cwd);
    const folder = `${this.#base}/${digestText(`${ctx.get("subprocess")?.remote ?? ""}${root}`)}`;
    const ignored = await ctx.waterfall("folder/ignored", { root }, () => []);
    const workspace = this.#open.get(folder)?.deref() ?? new Workspace({
      root,
      folder,
      tree: ctx.fs.remote ? remoteTree(ctx) : localTree((path) => ctx.get("leftovers")?.note({ kind: "prefix", path })),
      excluded: [realPath(ctx.app.home), realPath(this.#base), ctx.app.codeFolder, ...ignored],
      limits: this.#settings,
    });
    this.#open.set(folder, new WeakRef(workspace));
    return workspace;
  }

  /** The workspace at `cwd`, if anything has been kept of it. */
  async existingAt(cwd: string): Promise<Workspace | undefined> {
    const workspace = await this.workspaceAt(cwd);
    return sizeOf(workspace.store.folder) ? workspace : undefined;
  }

  /** Drops the oldest checkpoints of a workspace that has too many, and once, the least used workspaces. */
  async trim(workspace: Workspace): Promise<void> {
    const { store } = workspace;
    await workspace.use(async () => {
      const { records, bytes } = store.weight;
      const current = () => store.allEntries().reduce((sum, [, { hash, size = 0 }]) => sum + (hash ? size : 0), 0);
      const room = this.#settings.maxHistoryMb * MB;
      // Compacting copies everything, so a larger store waits longer.
      const isLong = records > MAX_RECORDS + store.checkpoints.size + bytes / 2 ** 16;
      if (isLong || (bytes > room && bytes - current() > room)) await store.compact(newest(store, room * 0.75));
    });
    if (!this.#weighed.has(workspace)) await this.#evictOthers(store.folder);
    this.#weighed.add(workspace);
  }

  /** Deletes checkpoints, and with a workspace's last one, its copy of the files. */
  async drop(ids: readonly string[]): Promise<void> {
    for (const [name, doomed] of Map.groupBy(ids, (id) => id.split("/")[0])) {
      const store = new Store(`${this.#ctx.app.home}/checkpoints/${name}`);
      if (!sizeOf(store.folder)) continue;
      await store.locked(() => {
        const kept = [...store.checkpoints.values()].filter(({ id }) => !doomed.includes(id));
        return kept.length ? store.compact(kept) : store.remove();
      });
    }
  }

  /** Deletes all that is kept of a workspace that is gone. */
  async discard(cwd: string): Promise<void> {
    const { store } = await this.workspaceAt(cwd);
    this.#open.delete(store.folder);
    if (sizeOf(store.folder)) await store.locked(() => store.remove());
  }

  async close(): Promise<void> {
    if (this.#temp) await Deno.remove(this.#temp, { recursive: true });
  }

  async #evictOthers(own: string): Promise<void> {
    const folders = Array.from(Deno.readDirSync(this.#base), ({ name }) => `${this.#base}/${name}`)
      .map((folder) => ({ folder, info: unlessMissing(() => Deno.statSync(`${folder}/journal`)) }))
      .sort((a, b) => Number(b.info?.mtime ?? 0) - Number(a.info?.mtime ?? 0));
    let total = 0;
    for (const { folder, info } of folders) {
      total += info?.size ?? 0;
      // One that was being deleted when its process was killed.
      if (/\.[\da-f-]{36}$/.test(folder)) await Deno.remove(folder, { recursive: true }).catch(() => {});
      else if (info && folder !== own && total > this.#settings.maxTotalMb * MB) {
        const store = new Store(folder);
        await store.locked(() => store.remove())
          .catch((error) => this.#ctx.warn(`Cannot clear old checkpoints: ${messageOf(error)}`));
      }
    }
  }
}

function sizeOf(folder: string): number {
  return unlessMissing(() => Deno.statSync(`${folder}/journal`).size) ?? 0;
}

/** As many as fit in `room` bytes beside the present files, oldest first. The latest, and any in use, always stay. */
function newest(store: Store, room: number): Checkpoint[] {
  const counted = new Set(store.allEntries().map(([, { hash }]) => hash));
  const inUse = new Set(store.windows.values().map(({ checkpoint }) => checkpoint));
  const kept: Checkpoint[] = [];
  let changing = 0;
  for (const checkpoint of [...store.checkpoints.values()].reverse()) {
    for (const entry of checkpoint.changes.flatMap(({ before, after }) => [before, after])) {
      if (entry?.hash && !counted.has(entry.hash)) room -= entry.size!;
      counted.add(entry?.hash);
    }
    if (changing === 0 || inUse.has(checkpoint.id) || (room >= 0 && kept.length < MAX_CHECKPOINTS)) {
      kept.push(checkpoint);
    }
    if (checkpoint.changes.length) changing++;
  }
  return kept.reverse();
}
