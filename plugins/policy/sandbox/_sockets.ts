/** The supervisor's sockets. They are in the sandbox's network, and all that passes through them goes to the harness. */
import type { Request } from "./_wire.ts";

const listeners = new Map<number, Deno.TcpListener>();
const connections = new Map<number, Deno.TcpConn>();
const CHUNK_BYTES = 2 ** 18;

export async function serveSocket({ id, method, handle, argument }: Request): Promise<unknown> {
  const connection = connections.get(handle!);
  switch (method) {
    case "listen":
      listeners.set(id, Deno.listen(argument));
      return listeners.get(id)!.addr.port;
    case "accept":
      return keep(id, await listeners.get(handle!)!.accept());
    case "connect":
      return keep(id, await connectTo(argument));
    case "receive":
      return connection && await receive(connection);
    case "send":
      return argument === undefined ? connection?.closeWrite() : send(connection!, Uint8Array.fromBase64(argument));
    case "disconnect":
      connections.delete(handle!);
      return connection?.close();
  }
}

/** A server on `localhost` may have bound either address. */
function connectTo(port: number): Promise<Deno.TcpConn> {
  return Deno.connect({ hostname: "127.0.0.1", port }).catch(() => Deno.connect({ hostname: "::1", port }));
}

function keep(id: number, connection: Deno.TcpConn): void {
  connection.setNoDelay(true);
  connections.set(id, connection);
}

async function receive(connection: Deno.TcpConn): Promise<string | undefined> {
  const buffer = new Uint8Array(CHUNK_BYTES);
  const count = await connection.read(buffer);
  return count === null ? undefined : buffer.subarray(0, count).toBase64();
}

async function send(connection: Deno.TcpConn, bytes: Uint8Array): Promise<void> {
  for (let sent = 0; sent < bytes.length;) sent += await connection.write(bytes.subarray(sent));
}
