/** Reads one agent's instruction files. A project's may bring in nothing from outside it, and none what is hidden. */
import { codeOf, type Context, messageOf } from "tenon";
import type { Note } from "../../../lib/prompt_files/mod.ts";
import { sha256 } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Fs, localFiles } from "../../machines/fs/mod.ts";
import { denier, guardedFs, locate, within } from "../../policy/sandbox/mod.ts";

export type Host = Context<["app", "fs", "sandboxPolicy"]>;

const MAX_FILE_BYTES = 1024 * 1024;

export interface Instructions {
  path: string;
  /** Where it leads, symlinks followed. */
  real: string;
  text: string;
  digest: string;
  /** The folder that it is about, or `USER`. */
  scope: string;
}

/** The scope of the user's own files, which are on this machine wherever the agent works. It sorts first. */
export const USER = "";

export class Reader {
  /** The project's root. */
  readonly root: string;
  /** What was found and is not honoured. */
  readonly notes = new Map<string, Note>();
  #ctx: Host;
  #agent?: Agent;
  #warn: (problem: string) => void;
  #local: Fs;
  /** By real path. */
  #texts = new Map<string, { version: string; read: Promise<Pick<Instructions, "text" | "digest">> }>();

  constructor(ctx: Host, agent: Agent | undefined, root: string, warn: (problem: string) => void) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.root = root;
    this.#warn = warn;
    this.#local = localFiles(ctx.app.home);
  }

  fs(scope: string): Fs {
    return scope === USER ? this.#local : guardedFs(this.#ctx);
  }

  /** What is missing or is no regular file is simply not found. What may not or cannot be read is warned of. */
  async read(scope: string, path: string): Promise<Instructions | undefined> {
    const fs = this.fs(scope);
    const info = await fs.stat(path).catch(() => undefined);
    if (info?.type !== "file") return undefined;
    try {
      const real = await this.permitted(scope, path);
      if (info.size > MAX_FILE_BYTES) throw new Error("it is over 1 MiB; shorten it");
      const version = `${info.size} ${info.mtime}`;
      if (this.#texts.get(real)?.version !== version) this.#texts.set(real, { version, read: textOf(fs, real) });
      return { path, real, scope, ...await this.#texts.get(real)!.read };
    } catch (error) {
      this.skip(path, codeOf(error) === "FS_NOT_TEXT" ? "it is not UTF-8 text; save it as UTF-8" : messageOf(error));
    }
  }

  /** The real path. Throws, saying why, if a file of `scope` may not lead there. */
  async permitted(scope: string, path: string): Promise<string> {
    const [ctx, agent] = [this.#ctx, this.#agent];
    const policy = ctx.sandboxPolicy.resolve({ agent });
    const real = await (scope === USER ? this.#local.resolve(path) : locate(ctx, policy, path));
    if (scope !== USER && !within(this.root, real)) throw new Error("it leads out of the project");
    // The sandbox hides Tenon's home, where the agent can plant nothing.
    if (scope === USER && within(ctx.app.home, path) && /(\.md|\/rules(\/[^.]*)?)$/.test(path)) return real;
    const denial = scope === USER ? policy.denial("read", real) : denier(ctx, { agent }, "read")(real);
    if (denial) throw new Error("a deny rule, the sandbox or --allow-read hides it");
    return real;
  }

  /** Whether it had read that real path. A change within the same second may leave size and time as they were. */
  forget(real: string): boolean {
    return this.#texts.delete(real);
  }

  skip(path: string, reason: string): void {
    const problem = reason.replace(/\.$/, "");
    // A run that was started with leave to read only some folders needs no reminder of that.
    if (this.#ctx.app.grants?.allows("read", path) !== false || within(this.#ctx.app.home, path)) {
      this.#warn(`Skipped ${path}: ${problem}.`);
    }
    this.note(`Left out, as ${problem}`, path);
  }

  note(problem: string, subject: string): void {
    this.notes.set(problem + subject, { problem, subject });
  }
}

async function textOf(fs: Fs, real: string): Promise<Pick<Instructions, "text" | "digest">> {
  const text = (await fs.readText(real)).replace(/\r\n?/g, "\n").trim();
  return { text, digest: await digestOf(text) };
}

export async function digestOf(text: string): Promise<string> {
  return (await sha256(text)).slice(0, 16);
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), path.startsWith("/") ? 1 : 0));
}

export function join(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

/** Several at once, since each may be a trip to another machine. The results keep their order. */
export async function inBatches<T, R>(items: readonly T[], each: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += 8) results.push(...await Promise.all(items.slice(at, at + 8).map(each)));
  return results;
}
