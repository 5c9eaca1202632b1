/** The built file's chat on a real pseudo-terminal, with a scripted model. */
import { until } from "../support/boot.ts";
import { delta, framesOf, serveModel, sse } from "../support/model.ts";
import { pty } from "../support/pty.ts";
import { environment, TENON } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

export const PROMPT = "Ask anything";
export const [ESC, UP, DOWN] = ["\x1b", "\x1b[A", "\x1b[B"];
export const paste = (text) => `\x1b[200~${text}\x1b[201~`;

/** Starts `tenon` in the workspace `ws`. */
export async function launch(ws, { model, args = [], argv = [TENON, ...args], env, cwd = ws.cwd, ...size } = {}) {
  const term = await pty(argv, { cwd, env: { ...environment(ws, model), ...env }, ...size });
  /** Like `waitFor`, for what is on the screen now. */
  const shows = (test) =>
    until(() => test(term.screen())).catch(() => Promise.reject(new Error(`Never ${test}:\n${term.text()}`)));
  return Object.assign(term, {
    shows,
    /** Waits for `wanted`, and then for the turn to end. */
    async settled(wanted) {
      await term.waitFor(wanted);
      await shows((screen) => screen.includes(PROMPT));
      return term.text();
    },
  });
}

/** A workspace, a model and a chat that is ready for input. `patch` is the home layer. */
export async function chat(script, { files, patch, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const ws = stack.use(workspace(files));
  if (patch) ws.write(`${ws.home}/tenon.patch.yml`, patch);
  const model = stack.use(serveModel(script));
  const term = stack.use(await launch(ws, { model, ...options }));
  await term.waitFor(PROMPT);
  const owned = stack.move();
  return { ...term, ws, model, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

/** A reply that sends `first`, and holds back `rest` until `release()`. */
export function held(first, rest = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const frames = async function* () {
    yield delta(typeof first === "string" ? { content: first } : first);
    await promise;
    yield* framesOf(rest);
  };
  return Object.assign(() => sse(frames()), { release: resolve });
}
