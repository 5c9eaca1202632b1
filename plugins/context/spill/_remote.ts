/** Spill files on the machine where commands run, so that they and the file tools can read them. */
import { TenonError } from "tenon";
import type { Subprocess } from "../../machines/subprocess/mod.ts";

/** A new private file. */
export interface Sink {
  stream: WritableStream<Uint8Array>;
  /** Once the stream is closed: the file's path, if all of it was stored. */
  stored(): Promise<string>;
  /** Removes the file, and its folder if that leaves it empty. */
  remove(): Promise<void>;
}

const FOLDER = '"$HOME/.cache/tenon/spill/$1"';

export async function createRemote(subprocess: Subprocess, sessionId: string, file: string): Promise<Sink> {
  const script = `umask 077; set -C; mkdir -p ${FOLDER} && cat > ${FOLDER}/"$2" && printf %s ${FOLDER}/"$2"`;
  const { stdin, output } = await start(subprocess, script, [sessionId, file]);
  return { stream: stdin, stored: output, remove: () => remove(subprocess, sessionId, file) };
}

async function remove(subprocess: Subprocess, sessionId: string, file: string): Promise<void> {
  const script = `cat; rm -f ${FOLDER}/"$2" && { rmdir ${FOLDER} || true; }`;
  const { stdin, output } = await start(subprocess, script, [sessionId, file]);
  await stdin.close();
  await output();
}

async function start(
  subprocess: Subprocess,
  script: string,
  args: readonly string[],
): Promise<{ stdin: WritableStream<Uint8Array>; output(): Promise<string> }> {
  const child = await subprocess.spawn({ argv: ["sh", "-c", script, "sh", ...args], cwd: "/", stdin: "piped" });
  const ended = Promise.all([child.done, new Response(child.stdout).text(), new Response(child.stderr).text()]);
  ended.catch(() => {}); // A lost connection is reported by `output`.
  return {
    stdin: child.stdin!,
    async output() {
      const [{ exitCode }, stdout, stderr] = await ended;
      if (exitCode === 0) return stdout;
      throw new TenonError("SPILL_FAILED", `Cannot use ~/.cache/tenon/spill on the remote machine: ${stderr.trim()}`);
    },
  };
}
