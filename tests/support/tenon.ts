/** Runs the built file as a user would, with no Node or Deno on the PATH. */
import { existsSync } from "node:fs";
import { ROOT } from "./workspace.ts";

export const TENON = Deno.env.get("TENON_BIN") ?? `${ROOT}/dist/tenon`;

let path;

/** The system's programs, less the JavaScript runtimes. */
function barePath() {
  const folder = `${ROOT}/dist/path`;
  Deno.mkdirSync(folder, { recursive: true });
  for (const bin of ["/usr/bin", "/bin", "/usr/sbin"].filter(existsSync)) {
    for (const { name } of Deno.readDirSync(bin)) {
      try {
        if (!/^(node|nodejs|npm|npx|deno|rg)$/.test(name)) Deno.symlinkSync(`${bin}/${name}`, `${folder}/${name}`);
      } catch (error) {
        if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
      }
    }
  }
  return folder;
}

/** The whole environment of a run in the workspace `ws`, pointed at `model` if there is one. */
export function environment(ws, model?) {
  return {
    PATH: path ??= barePath(),
    HOME: ws.user,
    LANG: "C.UTF-8",
    XDG_CACHE_HOME: `${TENON}.cache`,
    ...model && { DEEPSEEK_API_KEY: "sk-scripted", DEEPSEEK_BASE_URL: model.url },
  };
}

/** Starts it with all three streams piped. */
export function spawn(ws, args, { model, env, cwd = ws.cwd, stdin = "piped" } = {}) {
  const options = { args, cwd, clearEnv: true, env: { ...environment(ws, model), ...env } };
  return new Deno.Command(TENON, { ...options, stdin, stdout: "piped", stderr: "piped" }).spawn();
}

/** Runs it to the end, with `input` on stdin. */
export async function tenon(ws, args, { input, ...options } = {}) {
  const child = spawn(ws, args, { ...options, stdin: input === undefined ? "null" : "piped" });
  const [result] = await Promise.all([
    finished(child),
    input !== undefined && new Blob([input]).stream().pipeTo(child.stdin).catch(() => {}),
  ]);
  return result;
}

export async function finished(child) {
  const { code, stdout, stderr } = await child.output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}
