/** `tenon mcp login SERVER` and `tenon mcp logout SERVER`. */
import { type Context, TenonError } from "tenon";
import { inert, print, printError } from "../../../kernel/boot/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { chunksOf, readLines } from "../../../lib/text/mod.ts";
import type { Person } from "./mod.ts";

export async function run(ctx: Context<["app"]>, signal: AbortSignal): Promise<number> {
  const [action, name, ...more] = ctx.app.args;
  if (!["login", "logout"].includes(action) || !name || more.length) {
    throw new TenonError(
      "USAGE",
      "tenon mcp takes login SERVER, logout SERVER, or only flags such as --mcp-config FILE.",
    );
  }
  const mcp = ctx.get("mcp");
  if (!mcp) throw new TenonError("USAGE", `tenon mcp ${action} needs the row "mcp"; enable it.`);
  await ctx.get("project")?.mount();
  const done = new AbortController();
  try {
    const said = action === "login" ? mcp.login(name, atTerminal(signal, done.signal)) : mcp.logout(name);
    print(`${inert(await said)}\n`);
    return 0;
  } finally {
    done.abort();
  }
}

/** Each line of stdin is an answer. When that has ended, only the browser can still give one. */
function atTerminal(signal: AbortSignal, done: AbortSignal): Person {
  let hear: ((line: string) => void) | undefined;
  return {
    signal,
    async ask([{ id, question, url }], withdrawn = signal) {
      // An input may be a password, which would show here as it is typed.
      if (!url) throw new TenonError("NO_PROVIDER", "There is nobody to ask.");
      printError(`${question}\n\n${url}\n`);
      if (!hear) readLines(chunksOf(Deno.stdin.readable, done), (line) => line.trim() && hear!(line)).catch(() => {});
      const line = new Promise<string>((resolve) => hear = resolve);
      return [{ id, selected: [], custom: await unlessAborted(line, AbortSignal.any([signal, withdrawn])) }];
    },
  };
}
