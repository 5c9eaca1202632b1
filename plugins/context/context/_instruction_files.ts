/** Finds the instruction files that apply to one agent. */
import { codeOf, type Context, messageOf } from "tenon";
import { sha256 } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Fs, localFiles } from "../../machines/fs/mod.ts";
import { guardedFs, readable, within } from "../../policy/sandbox/mod.ts";

const MAX_FILE_BYTES = 1024 * 1024;

export interface Instructions {
  path: string;
  text: string;
  digest: string;
}

interface Found {
  fs: Fs;
  path: string;
  /** Where it leads, symlinks followed. */
  real: string;
  size: number;
  mtime: number;
}

export class InstructionFiles {
  #ctx: Context<["app", "fs", "sandboxPolicy"]>;
  #agent: Agent;
  #names: readonly string[];
  /** The project's root, then each folder down to the working one. */
  #chain?: string[];
  /** The folders that have been searched in this turn, and what they hold. */
  #folders = new Map<string, Found[]>();
  #touched = new Set<string>();
  /** By real path. */
  #texts = new Map<string, { version: string; file?: Instructions }>();
  #last: Instructions[] = [];

  constructor(ctx: Context<["app", "fs", "sandboxPolicy"]>, agent: Agent, names: readonly string[]) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.#names = names;
  }

  /** Notes that a tool used a real path. It does no I/O: a program may call it for every file of a project. */
  touch(path: string): void {
    const folder = folderOf(path);
    this.#touched.add(folder);
    if (!this.#names.includes(path.slice(path.lastIndexOf("/") + 1))) return;
    this.#folders.delete(folder);
    this.#texts.delete(path);
  }

  /** Broadest first. Unless `fresh`, a folder that held nothing is not searched again. `known` files stay watched. */
  async list(fresh: boolean, known: Iterable<string>): Promise<Instructions[]> {
    if (!fresh && this.#touched.size === 0) return this.#last;
    const visited = [...this.#touched, ...[...known].map(folderOf)];
    this.#touched.clear();
    if (fresh) this.#folders.clear();
    const { fs, app: { home } } = this.#ctx;
    const chain = this.#chain ??= await chainTo(fs, this.#agent.cwd);
    const [root] = chain;

    const wanted = new Set(chain);
    for (let folder of visited) {
      for (; within(root, folder) && !wanted.has(folder); folder = folderOf(folder)) wanted.add(folder);
    }
    const unsure = [...wanted].filter((folder) => this.#folders.get(folder)?.length !== 0);
    while (unsure.length) await Promise.all(unsure.splice(0, 8).map((folder) => this.#search(folder, root)));

    // The user's own file is on this machine, wherever the agent works.
    if (fresh || this.#folders.get("")?.length !== 0) {
      const local = localFiles(home);
      this.#folders.set("", await find(local, `${home}/AGENTS.md`, (path) => local.resolve(path)));
    }
    return this.#last = await this.#load(["", ...wanted].sort().flatMap((folder) => this.#folders.get(folder) ?? []));
  }

  async #search(folder: string, root: string): Promise<void> {
    const resolve = (path: string) => readable(this.#ctx, { agent: this.#agent }, path);
    const found = await Promise.all(this.#names.map((name) => find(guardedFs(this.#ctx), join(folder, name), resolve)));
    // A link in a cloned project must not bring the user's other files before the model.
    this.#folders.set(folder, found.flat().filter(({ real }) => within(root, real)));
  }

  /** A file that is reachable twice counts once, and so do siblings with the same text. */
  async #load(found: readonly Found[]): Promise<Instructions[]> {
    const files: Instructions[] = [];
    const [reals, siblings] = [new Set<string>(), new Set<string>()];
    for (const each of found) {
      const { path, real, size, mtime } = each;
      const version = [path, size, mtime].join();
      if (!reals.has(real) && this.#texts.get(real)?.version !== version) {
        const file = await read(each).catch((error) => {
          const problem = codeOf(error) === "FS_NOT_TEXT"
            ? "it is not UTF-8 text; save it as UTF-8."
            : messageOf(error);
          return void this.#ctx.warn(`Skipped ${path}: ${problem}`);
        });
        this.#texts.set(real, { version, file });
      }
      const file = this.#texts.get(real)?.file;
      const sibling = folderOf(path) + file?.digest;
      if (file?.text && !reals.has(real) && !siblings.has(sibling)) files.push(file);
      reals.add(real);
      siblings.add(sibling);
    }
    return files;
  }
}

/** From the nearest folder that holds `.git` down to `cwd`; outside a repository, `cwd` alone. */
async function chainTo(fs: Fs, cwd: string): Promise<string[]> {
  const chain = [await fs.resolve(cwd).catch(() => cwd)];
  while (!await fs.stat(join(chain[0], ".git")).catch(() => undefined)) {
    const parent = folderOf(chain[0]);
    if (!parent || parent === chain[0]) return chain.slice(-1);
    chain.unshift(parent);
  }
  return chain;
}

/** What is missing, is no regular file or may not be read is simply not found. */
async function find(fs: Fs, path: string, resolve: (path: string) => Promise<string>): Promise<Found[]> {
  try {
    const info = await fs.stat(path);
    return info?.type === "file" ? [{ fs, path, real: await resolve(path), ...info }] : [];
  } catch {
    return [];
  }
}

async function read({ fs, path, real, size }: Found): Promise<Instructions> {
  if (size > MAX_FILE_BYTES) throw new Error("it is over 1 MiB; shorten it.");
  const text = (await fs.readText(real)).replace(/\r\n?/g, "\n").trim();
  return { path, text, digest: (await sha256(text)).slice(0, 16) };
}

function folderOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), path.startsWith("/") ? 1 : 0));
}

function join(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}
