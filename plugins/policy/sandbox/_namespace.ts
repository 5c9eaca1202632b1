/**
 * What one family's sandboxes share under bubblewrap: a network with only loopback in it, and the layers over the user's
 * caches. A process that does nothing else keeps both alive.
 */
import type { Spawner } from "../../machines/subprocess/mod.ts";
import { look } from "./_entries.ts";

export interface Namespace {
  pid: number;
  /** By the path of the user's folder: the writable view of it, and where changes to that are kept. */
  layers: Map<string, { view: string; changes: string }>;
  ended: Promise<unknown>;
  close(): Promise<unknown>;
}

const HOLDER = ["bwrap", "--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];
/**
 * Prints its own id and the layers that it could mount. Their paths are relative, so no name needs escaping. The kernel
 * leaves a folder with no rights at all, which would stop many a recursive removal.
 */
const SCRIPT = `for name; do
  mount -n -t overlay -o userxattr,lowerdir=$name/lower,upperdir=$name/upper,workdir=$name/work overlay $name/view &&
    mounted="$mounted $name"
done 2>/dev/null; echo $$ $mounted; [ -z "$mounted" ] || chmod 700 */work/work; read _`;

/** `lower` has the user's folders by name, and `folder` is the project's. */
export async function openNamespace(host: Spawner, lower: Map<string, string>, folder?: string): Promise<Namespace> {
  const set = folder && lower.size ? takeLayers(folder, lower) : undefined;
  const { stdin, stdout, stderr, done } = await host.spawn({
    argv: [...HOLDER, ...set ? ["--cap-add", "ALL"] : [], "/bin/sh", "-c", SCRIPT, "sh", ...set ? lower.keys() : []],
    cwd: set?.folder ?? "/",
    stdin: "piped",
  }).catch((error) => {
    set?.lock.close();
    throw error;
  });
  const ended = done.finally(() => set?.lock.close());
  const reader = stdout.getReader();
  const close = () => Promise.allSettled([stdin!.close(), reader.cancel(), stderr.cancel(), ended]);
  const [pid, ...mounted] = new TextDecoder().decode((await reader.read()).value).trim().split(" ");
  if (!pid) {
    await close();
    throw new Error("Cannot make a namespace.");
  }
  const layerOf = (name: string) => ({ view: `${set!.folder}/${name}/view`, changes: `${set!.folder}/${name}/upper` });
  return { pid: Number(pid), layers: new Map(mounted.map((name) => [lower.get(name)!, layerOf(name)])), ended, close };
}

/** The kernel lets only one mount use a layer, so a second session in the project takes a second set. */
function takeLayers(project: string, lower: Map<string, string>): { folder: string; lock: Deno.FsFile } {
  for (let index = 1;; index++) {
    const lock = Deno.openSync(`${project}/layers-${index}.lock`, { create: true, write: true });
    if (!lock.tryLockSync(true)) {
      lock.close();
      continue;
    }
    const folder = `${project}/layers-${index}`;
    for (const [name, path] of lower) {
      for (const part of ["upper", "work", "view"]) Deno.mkdirSync(`${folder}/${name}/${part}`, { recursive: true });
      const link = `${folder}/${name}/lower`;
      if (look(link)) Deno.removeSync(link);
      Deno.symlinkSync(path, link);
    }
    return { folder, lock };
  }
}
