/** What the hooks and servers of a Claude Code plugin ask for. They are read by the code that will load them. */
import { quote } from "../../../kernel/boot/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import { describeHooks } from "../hooks/mod.ts";
import { describeServers } from "../mcp/mod.ts";
import { grantAsk, powerful, type Site } from "./_grants.ts";
import type { Ask } from "./_store.ts";

const VARIABLE = /\$\{(?:env:)?([^}:]+)|\{env:([^}]+)\}/g;

/** `note` hears of the hooks that Tenon cannot run. */
export async function hookAsks(file: string, { root }: Site, note: (problem: string) => void): Promise<Ask[]> {
  const hooks = await describeHooks(`${root}/${file}`, root, note);
  return hooks.map(({ event, matcher, command }) =>
    powerful("hook", `${event}${matcher && ` (${matcher})`}: ${command}`)
  );
}

export async function serverAsks(file: string, site: Site): Promise<Ask[]> {
  const path = `${site.root}/${file}`;
  const servers = await describeServers(path, site.root);
  const asks: Ask[] = [];
  for (const { name, command, cwd, env, url, oauth, headers, reads } of servers) {
    if (command) {
      const settings = Object.entries(env).map(([key, value]) => `${key}=${quote(value)} `).join("");
      asks.push(powerful("server", `${name}: ${settings}${command.join(" ")}${cwd ? ` (in ${cwd})` : ""}`));
    } else {
      asks.push({ kind: "remote server", value: `${name}: ${url}`, needsInherit: false });
      const sent = [url, ...Object.values({ ...oauth }), ...Object.values(headers)];
      for (const [, one, other] of sent.flatMap((text) => [...String(text).matchAll(VARIABLE)])) {
        asks.push(grantAsk("env", one ?? other, site)!);
      }
    }
    asks.push(...reads.map((path) => powerful("server file", path)));
  }
  // An entry that this Tenon finds a mistake in, a later one may start.
  const namesProgram = JSON.stringify(await readSettings(path)).includes('"command":');
  if (namesProgram && !servers.some(({ command }) => command)) {
    asks.push(powerful("server", `from an entry in ${file} that is disabled or has a mistake`));
  }
  return asks;
}
