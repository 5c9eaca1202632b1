/**
 * A `/tmp` of the session's own, for the many programs that ignore `$TMPDIR`. It holds a link to each entry of the
 * machine's `/tmp`, which bubblewrap shows read-only elsewhere, so a file that the user left there can still be read.
 */
import { list, look } from "./_entries.ts";
import { within } from "./mod.ts";

export const HOST_TMP = "/dev/host-tmp";
/** With more entries than this, the links would hold up the first command. */
const MAX_ENTRIES = 10_000;

export class Scratch {
  readonly folder: string;
  #temp: string;
  #linked = new Set<string>();
  #seen?: number;

  /** `undefined` if it cannot be had, and `/tmp` stays read-only. */
  static open(temp: string): Scratch | undefined {
    if (list("/tmp").length > MAX_ENTRIES) return undefined;
    const scratch = new Scratch(temp);
    try {
      // The inner folder is where `$TMPDIR` is mounted. Neither may be a link that a command has left.
      const inner = within("/tmp", temp) ? scratch.folder + temp.slice("/tmp".length) : scratch.folder;
      for (const path of [scratch.folder, inner]) if (!look(path)?.isDirectory) Deno.mkdirSync(path);
      return scratch;
    } catch {
      return undefined;
    }
  }

  constructor(temp: string) {
    this.#temp = temp;
    this.folder = `${temp}/.tmp`;
  }

  /** Where on this machine the file is that commands know as `path`, which lies in `/tmp`. */
  locate(path: string): string {
    this.refresh();
    const name = path.split("/")[2];
    return within(this.#temp, path) || this.#isLink(name) ? path : this.folder + path.slice("/tmp".length);
  }

  refresh(): void {
    const changed = look("/tmp")?.mtime?.getTime() ?? 0;
    if (changed === this.#seen) return;
    // Within one tick of the clock, a further change would leave the time as it is.
    this.#seen = Date.now() - changed > 20 ? changed : undefined;
    const names = new Set(list("/tmp").map(({ name }) => name));
    for (const name of names.symmetricDifference(this.#linked)) {
      try {
        if (names.has(name)) Deno.symlinkSync(`${HOST_TMP}/${name}`, `${this.folder}/${name}`);
        else if (this.#isLink(name)) Deno.removeSync(`${this.folder}/${name}`);
      } catch {
        // The session has an entry of that name, which stands.
      }
    }
    this.#linked = names;
  }

  #isLink(name: string): boolean {
    const path = `${this.folder}/${name}`;
    return !!look(path)?.isSymlink && Deno.readLinkSync(path) === `${HOST_TMP}/${name}`;
  }
}
