/** Runs a program on a real pseudo-terminal, and reads its screen as a person would see it. */
import xterm from "@xterm/headless";
import { localSpawner } from "../../plugins/machines/subprocess/mod.ts";
import { until } from "./boot.ts";

/** `env` is the whole environment, but for TERM. Dispose it with `await using`. */
export async function pty(argv, { cwd = Deno.cwd(), env = Deno.env.toObject(), columns = 80, rows = 24 } = {}) {
  const spawner = localSpawner(() => env);
  const process = await spawner.spawnTerminal({ argv, cwd, columns, rows });
  const terminal = new xterm.Terminal({ cols: columns, rows, scrollback: 10_000, allowProposedApi: true });
  terminal.onData(process.write);
  const decoder = new TextDecoder();
  let raw = "";
  const rendered = (async () => {
    for await (const chunk of process.output) {
      raw += decoder.decode(chunk, { stream: true });
      await new Promise((resolve) => terminal.write(chunk, resolve));
    }
  })();
  const from = (first) => {
    const { active } = terminal.buffer;
    const line = (_, index) => active.getLine(first + index).translateToString(true);
    return Array.from({ length: active.length - first }, line).join("\n").trimEnd();
  };
  return {
    terminal,
    /** Sends keys: "\r" is Enter, "\x03" Ctrl-C. */
    type: process.write,
    signal: process.signal,
    screen: () => from(terminal.buffer.active.baseY),
    /** The scrollback and the screen. */
    text: () => from(0),
    /** Every byte so far, escape codes included. */
    raw: () => raw,
    /** Resolves to the text once it holds a string or matches a pattern. */
    waitFor: (wanted) =>
      until(() => (typeof wanted === "string" ? from(0).includes(wanted) : wanted.test(from(0))) && from(0))
        .catch(() => Promise.reject(new Error(`The terminal never showed ${wanted}. It shows:\n${from(0)}`))),
    resize(columns, rows) {
      terminal.resize(columns, rows);
      return process.resize({ columns, rows });
    },
    /** `{exitCode, signal}`, once all the output is on the screen. */
    done: rendered.then(() => process.done),
    async [Symbol.asyncDispose]() {
      await spawner.close();
      await rendered;
    },
  };
}
