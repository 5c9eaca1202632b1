/** What SSH and E2B share: given a way to run `sh` on another machine, its processes, terminals and writes. */
import { type Context, TenonError } from "tenon";
import type { TerminalSize } from "../subprocess/mod.ts";

export { provideProcesses } from "./_processes.ts";
export { runScript } from "./_script.ts";
export { shellDisk } from "./_shell_disk.ts";

/** A command on the other machine. Its streams end when it does, or when the way to it is lost. */
export interface Channel {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  /** Lets go of it, which need not stop it. */
  close(): Promise<void>;
}

export interface Machine {
  /** What messages call it. */
  readonly name: string;
  /** The real path of the workspace there. */
  readonly cwd: string;
  /** Runs a short, fixed command in the account's own shell, on a pseudo-terminal if there is a size. */
  open(command: string, terminal?: TerminalSize): Promise<Channel>;
}

export function connectionLost(machine: string, detail = ""): TenonError {
  return new TenonError(
    "CONNECTION_LOST",
    `The connection to ${machine} was lost${detail && ` (${detail})`}. The call may have had effects, and a command ` +
      "may still be running. The next call reconnects.",
  );
}

/** Files in one place and commands in another would look like one world and not be. */
export function requireOtherHalf(ctx: Context<["app"]>, plugin: string): void {
  if (ctx.app.rows().some(({ name, state }) => name === plugin && state !== "DISABLED")) return;
  throw new TenonError(
    "HALF_A_WORLD",
    `Files and commands must move together: enable "${plugin}" too, as the "${plugin.split("/")[0]}" bundle does.`,
  );
}
