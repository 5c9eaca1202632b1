/** The parts of a disk that file-transfer protocols lack, done by a script where the files are. */
import { sha256 } from "../../../lib/text/mod.ts";
import type { Disk } from "../fs/mod.ts";
import { runScript } from "./_script.ts";
import type { Machine } from "./mod.ts";

/**
 * Takes the path, the size, a name to stage under, whether the file is new, and the SHA-256 that it must still have. The
 * target is touched only once all of the content has arrived. A staged copy that differs in mode or owner cannot take
 * its place.
 */
const WRITE = `
  export LC_ALL=C; file=$1 size=$2 staged=\${1%/*}/$3
  trap 'rm -f "$staged"' EXIT; trap 'exit 1' HUP PIPE TERM
  facts() { ls -ldn "$1" | { read -r mode links user group rest; echo "$mode $user $group"; }; }
  if [ -n "$4" ]; then mkdir -p "\${file%/*}/" || exit
  elif [ ! -w "$file" ]; then echo "Permission denied"; exit 1
  elif [ -w "\${file%/*}/" ]; then (umask 077; cp -p "$file" "$staged") || exit
  else staged=$(mktemp) || exit; apart=1; fi
  cat >"$staged" && [ $(wc -c <"$staged") -eq "$size" ] || exit
  trap '' HUP PIPE TERM; sync "$staged" 2>/dev/null
  if [ -n "$4" ]; then
    ln "$staged" "$file" 2>/dev/null && exit
    if [ -e "$file" ] || [ -h "$file" ]; then echo "File exists"; exit 1; fi
    mv "$staged" "$file"; exit
  fi
  exec 9<"$file"; flock -w 1 9 2>/dev/null
  sum=$({ sha256sum || shasum -a 256; } <"$file" 2>/dev/null)
  case $sum in "" | "$5"*) ;; *) echo "Stale file"; exit 1 ;; esac
  [ -z "$apart" ] && [ "$(facts "$file")" = "$(facts "$staged")" ] && mv -f "$staged" "$file" 2>/dev/null && exit
  if [ -n "$(find "$file" -links +1)" ]; then
    echo "it cannot be replaced, and its other hard links would change with it. Replace it with a copy first"; exit 1
  fi
  cat "$staged" >"$file" || { trap - EXIT; echo "It may be cut short; the new content is in $staged"; exit 1; }`;

/** Any complaint spoils an entry of its output, and then no file is dropped. */
const SIFT = 'LC_ALL=C xargs -0 grep -l --null -F "$@" --';

const CODES = {
  "No such file": "ENOENT",
  "Not a directory": "ENOTDIR",
  "Permission denied": "EACCES",
  "File exists": "EEXIST",
  "Stale file": "ESTALE",
};

export function shellDisk(machine: Machine): Pick<Disk, "write" | "sift" | "realPath" | "readLink"> {
  async function run(script: string, args: string[], input?: Uint8Array): Promise<string> {
    const { code, output } = await runScript(machine, script, args, { input });
    if (code === 0) return output.slice(0, -1);
    const known = Object.entries(CODES).find(([text]) => output.trim().split(": ").at(-1)!.startsWith(text));
    throw Object.assign(new Error(output.trim() || `it failed with status ${code}`), { code: known?.[1] });
  }
  return {
    realPath: (path) => run('LC_ALL=C realpath -e "$1"', [path]),
    readLink: async (path) => await run('readlink "$1" || :', [path]) || undefined,
    async write(path, bytes, create, expected) {
      const digest = expected ? await sha256(expected) : "";
      await run(WRITE, [path, `${bytes.length}`, `.tenon-${crypto.randomUUID()}`, create ? "new" : "", digest], bytes);
    },
    async sift(paths, { regex, literals }, signal) {
      if (paths.length === 0 || literals.length === 0) return paths;
      const args = [...regex.ignoreCase ? ["-i"] : [], ...literals.flatMap((literal) => ["-e", literal])];
      const input = new TextEncoder().encode(paths.join("\0"));
      const hits = (await runScript(machine, SIFT, args, { input, signal })).output.split("\0").filter(Boolean);
      const asked = new Set(paths);
      return hits.every((hit) => asked.has(hit)) ? hits : paths;
    },
  };
}
