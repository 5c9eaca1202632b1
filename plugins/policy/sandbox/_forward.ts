/** `/forward`: a port of the sandbox, opened on the user's loopback. */
import net from "node:net";
import { type Context, type Disposer, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import { join, streamOf } from "./_proxy.ts";
import type { Sandboxes } from "./_sandboxes.ts";

interface Forward {
  outer: number;
  close: Disposer;
}

const forwards = new WeakMap<Agent, Map<number, Forward>>();

export async function forward(
  ctx: Context<["app"]>,
  sandboxes: Sandboxes,
  agent: Agent,
  input: string,
): Promise<string> {
  const open = forwards.getOrInsert(agent, new Map());
  const describe = (port: number) => `http://localhost:${open.get(port)!.outer} leads to port ${port} of the sandbox.`;
  if (!input) return [...open.keys()].map(describe).join("\n") || "No port is forwarded. Open one with /forward PORT.";
  const [, stop, digits] = /^(stop\s+)?(\d+)$/.exec(input) ?? [];
  const port = Number(digits);
  if (!(port > 0 && port < 65536)) throw new TenonError("USAGE", "Give a port: /forward 3000, or /forward stop 3000.");
  if (stop) {
    if (!open.has(port)) throw new TenonError("USAGE", `Port ${port} is not forwarded.`);
    await open.get(port)!.close();
    return `Port ${port} is no longer forwarded.`;
  }
  if (open.has(port)) return describe(port);

  const policy = ctx.get("sandboxPolicy")?.resolve({ agent });
  if (ctx.get("subprocess")?.remote) throw new TenonError("USAGE", "Commands run on another machine; use its own way.");
  const loopback = policy?.bounds && !policy.bounds.network ? await sandboxes.loopback() : "shared";
  if (loopback === "shared") return `Commands share your network, so just open http://localhost:${port}.`;
  if (loopback === "none") {
    throw new TenonError("USAGE", "Under Landlock, commands can serve only with --network. Or install bubblewrap.");
  }

  ctx.app.grants?.check("net", `localhost:${port}`);
  const clients = new Set<net.Socket>();
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    clients.add(client);
    client.on("close", () => clients.delete(client)).on("error", () => {});
    const connection = await sandboxes.connect(agent, port);
    if (connection) join(client, streamOf(connection));
    else client.destroy();
  });
  const outer = await listen(server, port).catch(() => listen(server, 0));
  // It ends with its agent or with this plugin, whichever goes first.
  const end = ctx.effect(() => () => {
    open.delete(port);
    server.close();
    for (const client of clients) client.destroy();
  });
  open.set(port, { outer, close: agent.ctx.effect(() => end) });

  const probe = await sandboxes.connect(agent, port);
  await probe?.close();
  const notes = [
    outer !== port && `Your own port ${port} is taken.`,
    describe(port),
    !probe && "Nothing listens there yet.",
  ];
  return notes.filter(Boolean).join(" ");
}

function listen(server: net.Server, port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once("error", reject).listen(port, "127.0.0.1", () => resolve((server.address() as net.AddressInfo).port));
  });
}
