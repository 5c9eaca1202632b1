/** Entries for the servers that the tests start. */
import { boot } from "../support/boot.ts";
import { ROOT } from "../support/workspace.ts";

const DENO_DIR = Deno.env.get("DENO_DIR") ??
  JSON.parse(
    new TextDecoder().decode(new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout),
  ).denoDir;

/** A program of the project, or of one of its npm packages, as a stdio entry. */
export const deno = (...args) => ({
  command: Deno.execPath(),
  args: ["run", "-A", "--quiet", `--config=${ROOT}/deno.json`, ...args],
  env: { DENO_DIR },
});

const { imports } = JSON.parse(Deno.readTextFileSync(`${ROOT}/deno.json`));
export const npm = (name, ...args) => deno(imports[`@modelcontextprotocol/${name}`], ...args);

export const scripted = (behaviour) => deno(`${ROOT}/tests/mcp/scripted_server.ts`, JSON.stringify(behaviour));

/** Boots with `servers` in the row `mcp`, and waits for them. */
export async function bootWith(servers, options = {}) {
  const ctx = await boot({ ...options, patch: [{ id: "mcp", config: { servers } }, ...options.patch ?? []] });
  await ctx.mcp.ready();
  return ctx;
}

export const said = ({ content }) => content.map((block) => block.text).join("\n");
