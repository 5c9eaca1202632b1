/**
 * The first process inside a sandbox. It gives up what it must, then starts commands on request, and they inherit its
 * limits. So the sandbox is built once, not for each command, and a session's commands can see each other.
 */
import { after } from "../../../lib/abort/mod.ts";
import { localSpawner, type Process, type TerminalProcess } from "../../machines/subprocess/mod.ts";
import { serveSocket } from "./_sockets.ts";
import { encode, receive, type Reply, type Request, type SupervisorOptions } from "./_wire.ts";

interface Started {
  process: Process & TerminalProcess;
  readers: ReadableStreamDefaultReader<Uint8Array>[];
  input?: WritableStreamDefaultWriter<Uint8Array>;
}

const options: SupervisorOptions = JSON.parse(Deno.args.at(-1)!);
const linux = options.linux && await import("./_linux.ts");
const abi = await linux?.restrict(options.linux!);
if (options.argv) await linux!.become(options.argv);

let inherited: Record<string, string> = {};
const spawner = localSpawner(() => inherited);
const started = new Map<number, Promise<Started | undefined>>();

async function serve(request: Request): Promise<unknown> {
  const { id, method, handle, argument } = request;
  const { process, readers, input } = (handle !== undefined && await started.get(handle)) || {} as Partial<Started>;
  switch (method) {
    case "hello":
      inherited = argument;
      return abi;
    case "isBusy":
      return spawner.isBusy() || hasDaemons();
    case "spawn":
    case "spawnTerminal": {
      const starting = spawner[method](argument).then((process) => track(id, process as Started["process"]));
      started.set(id, starting.catch(() => void forget(id)));
      return void await starting;
    }
    // Output is pulled a chunk at a time, so a slow reader slows the command and nothing piles up.
    case "read":
      return (await readers?.[argument].read())?.value?.toBase64();
    case "cancel":
      return readers?.[argument].cancel();
    case "input":
      return argument === undefined ? input?.close() : input?.write(Uint8Array.fromBase64(argument));
    case "done":
      return process?.done;
    case "terminate":
    case "write":
    case "resize":
    case "signal":
      return process?.[method](argument);
    case "nextRename":
      return linux?.nextRename();
    case "endRename":
      return linux?.endRename(argument);
    default:
      return serveSocket(request);
  }
}

/** Under bubblewrap, a process that left its group would end with the sandbox. Only the sandbox's own are in `/proc`. */
function hasDaemons(): boolean {
  if (!options.linux || options.linux.bounds) return false;
  return [...Deno.readDirSync("/proc")].some(({ name }) => Number(name) > 1 && Number(name) !== Deno.pid);
}

function track(id: number, process: Started["process"]): Started {
  const readers = (process.output ? [process.output] : [process.stdout, process.stderr]).map((stream) =>
    stream.getReader()
  );
  Promise.allSettled([process.done, ...readers.map(({ closed }) => closed)]).then(() => forget(id));
  return { process, readers, input: process.stdin?.getWriter() };
}

/** Requests that are already on their way still find it. */
function forget(id: number): void {
  after(60_000, () => started.delete(id));
}

function send(reply: Reply): void {
  const bytes = encode(reply);
  try {
    for (let sent = 0; sent < bytes.length;) sent += Deno.stdout.writeSync(bytes.subarray(sent));
  } catch {
    // The harness is gone, and the end of the input is about to say so.
  }
}

await receive<Request>(Deno.stdin.readable, (request) =>
  serve(request).then(
    (value) => send({ id: request.id, value }),
    ({ code, message }) => send({ id: request.id, error: { code, message } }),
  ));
await spawner.close();
Deno.exit(0);
