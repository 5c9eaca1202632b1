import { TenonError } from "tenon";
import { isPipedFromCommand } from "../../../kernel/boot/mod.ts";
import { after } from "../../../lib/abort/mod.ts";

const SILENCE_MS = 3000;
const MAX_INPUT_BYTES = 32 * 2 ** 20;

/** The arguments, then piped input. A caller that leaves stdin open and silent must not hang the run. */
export async function readTask(
  args: readonly string[],
  signal: AbortSignal,
  warn: (message: string) => void,
): Promise<string> {
  const given = args.filter((word) => word !== "-").join(" ");
  const waits = !given || args.includes("-");
  if (Deno.stdin.isTerminal() && !args.includes("-")) return given;

  const gaveUp = Promise.withResolvers<null>();
  signal.addEventListener("abort", () => gaveUp.resolve(null));
  const clearTimer = waits ? undefined : after(SILENCE_MS, () => {
    if (isPipedFromCommand()) return warn("waiting for the command that is piped in; to go without, use </dev/null.");
    warn("stdin was silent for 3 s, so the task runs without it; pass - to wait, or redirect from /dev/null.");
    gaveUp.resolve(null);
  });

  const decoder = new TextDecoder();
  const buffer = new Uint8Array(2 ** 16);
  let piped = "";
  for (let total = 0;;) {
    const count = await Promise.race([Deno.stdin.read(buffer), gaveUp.promise]);
    clearTimer?.();
    if (count === null) break;
    if ((total += count) > MAX_INPUT_BYTES) {
      throw new TenonError("USAGE", "Piped input is over 32 MiB; put it in a file and name that in the task.");
    }
    piped += decoder.decode(buffer.subarray(0, count), { stream: true });
  }
  signal.throwIfAborted();
  return [given, piped + decoder.decode()].filter((part) => part.trim()).join("\n\n");
}
