import { TenonError } from "tenon";
import { atMost, setDeadline } from "../../../lib/abort/mod.ts";
import type {
  Exit,
  Process,
  Spawner,
  SpawnSpec,
  TerminalProcess,
  TerminalSize,
} from "../../machines/subprocess/mod.ts";
import { encode, receive, type Rename, type Reply, type Request } from "./_wire.ts";

/** A TCP connection whose other end is inside a sandbox. No bytes, either way, means the end of that side's data. */
export interface Connection {
  receive(): Promise<Uint8Array | undefined>;
  send(bytes?: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

/** One running sandbox, as seen from outside: a spawner whose work the supervisor does. */
export class Instance implements Spawner {
  #supervisor: Process;
  #input: WritableStreamDefaultWriter<Uint8Array>;
  #pending = new Map<number, PromiseWithResolvers<unknown>>();
  #unsent: Request[] = [];
  #count = 0;
  #failure?: Error;
  #ended: Promise<void>;

  constructor(supervisor: Process) {
    this.#supervisor = supervisor;
    this.#input = supervisor.stdin!.getWriter();
    const complaints = new Response(supervisor.stderr).text();
    const heard = receive<Reply>(supervisor.stdout, ({ id, value, error }) => {
      if (error) this.#pending.get(id)?.reject(new TenonError(error.code ?? "UNKNOWN", error.message));
      else this.#pending.get(id)?.resolve(value);
      this.#pending.delete(id);
    });
    this.#ended = heard.catch(() => supervisor.terminate()).then(async () => {
      const { exitCode, signal } = await supervisor.done;
      const why = (await complaints).trim().split("\n")[0] || (signal ?? `exit code ${exitCode}`);
      this.#failure = new TenonError("SANDBOX_UNAVAILABLE", `The sandbox has stopped (${why}).`);
      for (const { reject } of this.#pending.values()) reject(this.#failure);
    });
  }

  get isOpen(): boolean {
    return !this.#failure;
  }

  /** Gives it the environment of its commands. Resolves, once it is sealed, to the version of Landlock in force. */
  hello(env: Record<string, string>): Promise<number | undefined> {
    return this.#call("hello", undefined, env);
  }

  isBusy(): Promise<boolean> {
    return this.#orKill(this.#call<boolean>("isBusy").catch(() => false));
  }

  spawn(spec: SpawnSpec): Promise<Process> {
    return this.#start("spawn", spec, (handle) => ({
      stdin: spec.stdin && new WritableStream<Uint8Array>({
        write: (chunk) => this.#call("input", handle, chunk.toBase64()),
        close: () => this.#call("input", handle),
      }),
      stdout: this.#stream(handle, 0),
      stderr: this.#stream(handle, 1),
    }));
  }

  spawnTerminal(spec: SpawnSpec & TerminalSize): Promise<TerminalProcess> {
    return this.#start("spawnTerminal", spec, (handle) => ({
      output: this.#stream(handle, 0),
      write: (text: string) => this.#call("write", handle, text),
      resize: (size: TerminalSize) => this.#call("resize", handle, size),
      signal: (signal: string) => this.#call("signal", handle, signal),
    }));
  }

  /** Listens in the sandbox's network until it closes, and resolves to the port. */
  async listen(address: { hostname: string; port: number }, serve: (connection: Connection) => void): Promise<number> {
    const listener = this.#count;
    const port = await this.#call<number>("listen", undefined, address);
    this.#repeat(async () => serve(await this.#connection("accept", listener)));
    return port;
  }

  /** To a port of the sandbox's loopback. */
  connect(port: number): Promise<Connection> {
    return this.#connection("connect", undefined, port);
  }

  /** `replace` does what git's rename would have done to a config file, and says whether it did. */
  answerRenames(replace: (config: string) => Promise<boolean>): void {
    this.#repeat(async () => {
      const { call, config } = await this.#call<Rename>("nextRename");
      const isDone = await replace(config).catch(() => false);
      await this.#call("endRename", undefined, { call, isDone });
    });
  }

  /** At the end of its input the supervisor stops its commands, then itself. */
  async close(): Promise<void> {
    this.#flush();
    this.#input.close().catch(() => {});
    await this.#orKill(this.#ended);
  }

  /** A command can suspend its supervisor, which must not make it unstoppable. */
  #orKill<T>(reply: Promise<T>): Promise<T> {
    return reply.finally(setDeadline(this.#supervisor.terminate, 15_000));
  }

  /** The first questions about a process go out with the order to start it, which saves a round trip. */
  async #start<T>(
    method: string,
    spec: SpawnSpec,
    parts: (handle: number) => T,
  ): Promise<T & Pick<Process, "done" | "terminate">> {
    const handle = this.#count;
    const started = this.#call(method, undefined, spec);
    const done = this.#call<Exit>("done", handle);
    done.catch(() => {});
    const process = {
      ...parts(handle),
      done,
      terminate: () => this.#orKill(this.#call("terminate", handle).catch(() => {})),
    };
    await started;
    return process;
  }

  /** A step fails when the sandbox closes, or for a while when it is out of descriptors. */
  async #repeat(step: () => Promise<void>): Promise<void> {
    while (this.isOpen) await step().catch(() => atMost(100, this.#ended));
  }

  async #connection(method: string, listener?: number, port?: number): Promise<Connection> {
    const handle = this.#count;
    await this.#call(method, listener, port);
    return {
      receive: async () => {
        const chunk = await this.#call<string | undefined>("receive", handle);
        return chunk ? Uint8Array.fromBase64(chunk) : undefined;
      },
      send: (bytes) => this.#call("send", handle, bytes?.toBase64()),
      close: () => this.#call("disconnect", handle).catch(() => {}),
    };
  }

  #stream(handle: number, index: number): ReadableStream<Uint8Array> {
    return new ReadableStream({
      pull: async (controller) => {
        const chunk = await this.#call<string | undefined>("read", handle, index).catch(() => undefined);
        if (chunk) controller.enqueue(Uint8Array.fromBase64(chunk));
        else controller.close();
      },
      cancel: () => this.#call<void>("cancel", handle, index).catch(() => {}),
    });
  }

  #call<T = void>(method: string, handle?: number, argument?: unknown): Promise<T> {
    if (this.#failure) return Promise.reject(this.#failure);
    const request: Request = { id: this.#count++, method, handle, argument };
    const reply = Promise.withResolvers<unknown>();
    this.#pending.set(request.id, reply);
    if (this.#unsent.push(request) === 1) setImmediate(() => this.#flush());
    return reply.promise as Promise<T>;
  }

  #flush(): void {
    // A failed write means that the supervisor has gone, which fails every call.
    if (this.#unsent.length) this.#input.write(encode(...this.#unsent.splice(0))).catch(() => {});
  }
}
