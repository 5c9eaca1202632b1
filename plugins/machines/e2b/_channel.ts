/** The SDK's callbacks as streams, and its errors in Tenon's terms. */
import { type CommandHandle, FileNotFoundError, type Sandbox } from "e2b";
import { messageOf, TenonError } from "tenon";
import { type Channel, connectionLost } from "../remote/mod.ts";
import type { TerminalSize } from "../subprocess/mod.ts";

export const MACHINE = "the E2B sandbox";

/** The most that goes in one request. */
const INPUT_BYTES = 1024 * 1024;
const encoder = new TextEncoder();

export async function open(sandbox: Sandbox, command: string, terminal?: TerminalSize): Promise<Channel> {
  const [stdout, stderr] = [0, 1].map(() => new TransformStream<Uint8Array, Uint8Array>());
  const [out, err] = [stdout.writable.getWriter(), stderr.writable.getWriter()];
  const end = () => [out, err].forEach((writer) => writer.close().catch(() => {}));
  let handle: CommandHandle<string | undefined>;
  try {
    if (terminal) {
      const { columns: cols, rows } = terminal;
      handle = await sandbox.pty.create({ cols, rows, timeoutMs: 0, onData: (bytes) => out.write(bytes) });
      // A terminal always starts as a login shell.
      await sandbox.pty.sendInput(handle.pid, encoder.encode(`${command}\n`));
    } else {
      handle = await sandbox.commands.run(command, {
        background: true,
        stdin: true,
        timeoutMs: 0,
        retainOutput: false,
        onStdout: (text) => out.write(encoder.encode(text)),
        onStderr: (text) => err.write(encoder.encode(text)),
      });
    }
  } catch (error) {
    throw await translate(sandbox, error);
  }
  handle.wait().then(end, end);
  const close = () => handle.disconnect().then(end);
  const send = (bytes: Uint8Array) => terminal ? sandbox.pty.sendInput(handle.pid, bytes) : handle.sendStdin(bytes);
  // Without the rest of its input a script would wait for ever. A process that has exited has merely stopped reading.
  const giveUp = async (error: unknown) => {
    if (!/not.?found|closed|broken pipe/i.test(`${error}`)) await handle.kill().then(close, close);
    throw error;
  };
  const stdin = new WritableStream<Uint8Array>({
    async write(bytes) {
      for (let at = 0; at < bytes.length; at += INPUT_BYTES) {
        await send(bytes.subarray(at, at + INPUT_BYTES)).catch(giveUp);
      }
    },
    close: () => handle.closeStdin().catch(giveUp),
  });
  return { stdin, stdout: stdout.readable, stderr: stderr.readable, close };
}

export async function translate(sandbox: Sandbox, error: unknown): Promise<unknown> {
  if (error instanceof FileNotFoundError) return Object.assign(error, { code: "ENOENT" });
  if (/permission denied/i.test(messageOf(error))) return Object.assign(error as Error, { code: "EACCES" });
  if (/not a directory/i.test(messageOf(error))) return Object.assign(error as Error, { code: "ENOTDIR" });
  if (await sandbox.isRunning().catch(() => true)) return connectionLost(MACHINE, messageOf(error));
  return new TenonError("SANDBOX_GONE", "The E2B sandbox is gone, and its files with it. Restart Tenon for a new one.");
}
