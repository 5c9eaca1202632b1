/** What it costs to start, and what each kind of extension adds to that. */
import { scripted } from "../mcp/servers.ts";
import { environment, TENON } from "../support/tenon.ts";
import { tenon } from "./harnesses.ts";
import { figure, medians, timed } from "./measure.ts";
import { converse } from "./peers.ts";

const GUARD = `export const inject = ["tools"];
export const apply = (ctx) => void ctx.tools.guard((exec) => exec.arguments.file_path === "secret" ? "No." : undefined);`;

/** The flags that mount `count` confined plugins, each with a guard. */
export function confined(ws, count) {
  ws.write("guard.ts", GUARD);
  const insert = Array.from({ length: count }, (_, n) => ({ id: `guard-${n}`, name: "./guard.ts" }));
  return ["--patch", ws.write(`confined-${count}.yml`, JSON.stringify([{ insert }]))];
}

const firstRequest = async (ws, flags) => figure((await converse(tenon, ws, { flags })).model.first.length);

export const STARTS = {
  async "`--dump-config`"(ws, runs) {
    const env = { ...environment(ws), DENO_NO_UPDATE_CHECK: "1" };
    const [dump, empty] = await medians(
      runs * 3,
      () => timed(ws, { argv: [TENON, "--dump-config"], env }),
      () => timed(ws, { argv: [Deno.execPath(), "run", ws.write("empty.js", "")], env }),
    );
    return `${figure(dump.ms)} ms, ${figure(dump.ms / empty.ms)} times an empty \`deno run\``;
  },

  "Size of the file": () => `${figure(Deno.statSync(TENON).size / 2 ** 20)} MiB`,

  async "First request, bytes"(ws) {
    ws.write("mcp.json", JSON.stringify({ mcpServers: { many: scripted({ count: 500 }) } }));
    return `${await firstRequest(ws, [])} by default, ${await firstRequest(ws, [
      "--preset=minimal",
    ])} for \`minimal\`, ` +
      `${await firstRequest(ws, ["--mcp-config=mcp.json"])} with 500 MCP tools`;
  },

  async "Start-up added by confined plugins"(ws, runs) {
    const [none, one, twenty] = await medians(
      runs,
      ...[0, 1, 20].map((count) => () => converse(tenon, ws, { flags: confined(ws, count) })),
    );
    return `${figure(one.ms - none.ms)} ms for one, ${figure(twenty.ms - none.ms)} ms for 20`;
  },
};
