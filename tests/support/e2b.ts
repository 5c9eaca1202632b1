/**
 * A stand-in for the E2B service, written from the protocol that its SDK publishes: the REST API for sandboxes, and
 * envd's `/files` and Connect services. Its "sandbox" is this machine.
 */
import { Buffer } from "node:buffer";
import { localSpawner } from "../../plugins/machines/subprocess/mod.ts";

export const E2B_KEY = `e2b_${"0".repeat(40)}`;

export function serveE2b(env = {}) {
  const home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "tenon-e2b-" }));
  const environment = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: home, ...env };
  const terminals = localSpawner(() => environment);
  const processes = new Map();
  const failure = (status, code, message) => Response.json({ code, message }, { status });
  const bytesOf = (base64) => Buffer.from(base64, "base64");

  function entry(path) {
    const { isFile, isDirectory, isSymlink, size, mtime } = Deno.lstatSync(path);
    const type = `FILE_TYPE_${isFile ? "FILE" : isDirectory ? "DIRECTORY" : isSymlink ? "SYMLINK" : "UNSPECIFIED"}`;
    return { name: path.split("/").at(-1), path, type, isSymlink, size: `${size}`, modifiedTime: mtime.toISOString() };
  }

  let terminalCount = 0;
  async function launch({ process: { cmd, args, envs, cwd = home }, pty }) {
    if (pty) {
      const { cols: columns, rows } = pty.size;
      const terminal = await terminals.spawnTerminal({ argv: [cmd, ...args], cwd, env: envs, columns, rows });
      return {
        pid: 2 ** 23 + ++terminalCount,
        streams: { pty: terminal.output },
        exitCode: terminal.done.then(({ exitCode }) => exitCode ?? -1),
        write: (bytes) => terminal.write(bytes.toString()),
        kill: terminal.terminate,
      };
    }
    const options = { args, cwd, env: { ...environment, ...envs }, clearEnv: true };
    const child = new Deno.Command(cmd, { ...options, stdin: "piped", stdout: "piped", stderr: "piped" }).spawn();
    const stdin = child.stdin.getWriter();
    return {
      pid: child.pid,
      streams: { stdout: child.stdout, stderr: child.stderr },
      exitCode: child.status.then(({ code }) => code).finally(() => stdin.close().catch(() => {})),
      write: (bytes) => stdin.write(bytes),
      close: () => stdin.close(),
      kill: () => Promise.try(() => child.kill("SIGTERM")).catch(() => {}),
    };
  }

  /** A Connect stream: each message has a flag byte and a length, and the last has the flag 2. */
  async function start(request) {
    const process = await launch(JSON.parse(Buffer.from(await request.bytes()).subarray(5)));
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const send = (message, flag = 0) => {
      const frame = Buffer.from(`.....${JSON.stringify(message)}`);
      frame.writeUInt32BE(frame.length - 5, frame.writeUInt8(flag));
      return writer.write(frame).catch(() => {});
    };
    processes.set(process.pid, { ...process, hangUp: () => writer.close().catch(() => {}) });
    send({ event: { start: { pid: process.pid } } });
    const relays = Object.entries(process.streams).map(async ([name, stream]) => {
      for await (const chunk of stream) await send({ event: { data: { [name]: chunk.toBase64() } } });
    });
    Promise.all([process.exitCode, ...relays]).then(async ([exitCode]) => {
      processes.delete(process.pid);
      await send({ event: { end: { exitCode, exited: true } } });
      await send({}, 2);
      await writer.close().catch(() => {});
    });
    return new Response(readable, { headers: { "content-type": "application/connect+json" } });
  }

  function selected({ process: { pid } }) {
    if (processes.has(pid)) return processes.get(pid);
    throw new Deno.errors.NotFound(`process with pid ${pid} not found`);
  }
  const calls = {
    "filesystem.Filesystem/Stat": ({ path }) => ({ entry: entry(path) }),
    "filesystem.Filesystem/MakeDir": ({ path }) => Deno.mkdirSync(path, { recursive: true }),
    "filesystem.Filesystem/ListDir": ({ path }) => ({
      entries: Array.from(Deno.readDirSync(path), ({ name }) => entry(`${path}/${name}`)),
    }),
    "process.Process/SendInput": async (body) => {
      const bytes = bytesOf(body.input.stdin ?? body.input.pty);
      if ((service.cutAfterBytes -= bytes.length) > 0) return void await selected(body).write(bytes);
      service.cutAfterBytes = Infinity;
      throw new Error("the way to the sandbox was cut");
    },
    "process.Process/CloseStdin": (body) => selected(body).close(),
    "process.Process/SendSignal": async (body) => {
      const process = selected(body);
      await process.close?.();
      await process.kill();
    },
  };

  async function handle(request) {
    const { pathname, searchParams } = new URL(request.url);
    service.headers.push(request.headers);
    if (/^(\/v2)?\/sandboxes/.test(pathname)) {
      if (request.headers.get("x-api-key") !== E2B_KEY) return failure(401, 401, "Invalid API key");
      if (pathname === "/v2/sandboxes") {
        service.created.push(await request.json());
        service.isAlive = true;
        const sandbox = { sandboxID: "stand-in", templateID: "base", envdVersion: "0.6.2", envdAccessToken: "access" };
        return Response.json(sandbox, { status: 201 });
      }
      if (!service.isAlive) return failure(404, 404, "No such sandbox");
      if (request.method === "DELETE") service.isAlive = false;
      return new Response(null, { status: 204 });
    }
    if (!service.isAlive) return failure(502, 502, "The sandbox was not found");
    if (pathname === "/health") return new Response(null, { status: 204 });
    if (request.headers.get("x-access-token") !== "access") return failure(401, "unauthenticated", "Bad token");
    try {
      if (pathname === "/files") return new Response((await Deno.open(searchParams.get("path"))).readable);
      if (pathname === "/process.Process/Start") return await start(request);
      return Response.json(await calls[pathname.slice(1)](await request.json()) ?? {});
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return failure(404, "not_found", error.message);
      return failure(500, "internal", error.message);
    }
  }

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handle);
  const url = `http://127.0.0.1:${server.addr.port}`;
  const service = {
    home,
    /** For the `e2b` row, less `cwd`. */
    config: { apiUrl: url, sandboxUrl: url },
    created: [],
    headers: [],
    isAlive: false,
    cutAfterBytes: Infinity,
    cut: () => Promise.all(Array.from(processes.values(), ({ hangUp }) => hangUp())),
    async [Symbol.asyncDispose]() {
      await Promise.all([...Array.from(processes.values(), ({ kill }) => kill()), terminals.close(), service.cut()]);
      await server.shutdown();
      Deno.removeSync(home, { recursive: true });
    },
  };
  return service;
}
