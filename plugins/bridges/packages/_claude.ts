/** The layout of a Claude Code plugin: where its parts are, and which of them Tenon has no use for. */
import { isRecord } from "tenon";
import { readSettings } from "../../../lib/settings/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import type { Files } from "./_copy.ts";
import type { Parts } from "./_store.ts";
import { isUnder, plainPath } from "./_tree.ts";

export const MANIFEST = ".claude-plugin/plugin.json";

type Manifest = Record<string, unknown>;

/** For each part, the manifest's key and the usual place. */
const PLACES: Record<keyof Parts, [key: string, usual: string]> = {
  skills: ["skills", "skills"],
  commands: ["commands", "commands"],
  agents: ["agents", "agents"],
  hooks: ["hooks", "hooks/hooks.json"],
  mcp: ["mcpServers", ".mcp.json"],
};

/** What Tenon lacks: its name, the manifest's key and the usual place. */
const LACKING: [what: string, key?: string, usual?: string][] = [
  ['language servers (set them up in the row "lsp")', "lspServers", ".lsp.json"],
  ["output styles", "outputStyles", "output-styles"],
  ["themes", "themes", "themes"],
  ["monitors", "monitors", "monitors"],
  ["workflows", "workflows", "workflows"],
  ["channels", "channels"],
  ["options that it would ask you for", "userConfig"],
  ["plugins that it depends on (add each yourself)", "dependencies"],
  ["settings", "settings", "settings.json"],
  ["programs for the PATH, in bin/", undefined, "bin"],
];
/** Keys that only describe a plugin. */
const LABELS = ("$schema name displayName version description author homepage repository license keywords tags " +
  "category source strict metadata").split(" ");

/**
 * Finds the parts, given the manifest and the marketplace's entry. Hooks and servers that either holds inline are added
 * to `files`, so that they load like any others.
 */
export function layoutOf(files: Files, manifests: Manifest[]): { parts: Parts; notes: string[] } {
  const notes: string[] = [];
  const has = (path: string) => files.has(path) || files.keys().some((each) => isUnder(path, each));

  function pathsOf(part: keyof Parts): string[] {
    const [key, usual] = PLACES[part];
    const isSettings = part === "hooks" || part === "mcp";
    const named = manifests.flatMap((manifest) => manifest[key] ?? []).flatMap((given, index) => {
      if (typeof given === "string") {
        const path = plainPath(given.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, "."));
        if (isSettings ? files.has(path) && !/\.(mcpb|dxt)$/.test(path) : has(path)) return [path];
      } else if (isSettings && isRecord(given)) {
        const path = `.claude-plugin/inline-${part}-${index}.json`;
        const bytes = new TextEncoder().encode(JSON.stringify(key in given ? given : { [key]: given }));
        files.set(path, { bytes, isExecutable: false });
        return [path];
      }
      notes.push(`${JSON.stringify(given)} under "${key}" is not a file or folder of the plugin that Tenon can read`);
      return [];
    });
    // A list takes the place of the usual folder, but skills add to it unless plugins share that folder.
    const { strict, source } = manifests.at(-1) ?? {};
    const isShared = strict === false || source === "./" || source === ".";
    const isReplaced = !isSettings && named.length > 0 && (part !== "skills" || isShared);
    const all = [...new Set([...has(usual) && !isReplaced ? [usual] : [], ...named])];
    const outermost = all.filter((path) => !all.some((other) => other !== path && isUnder(other, path)));
    if (part !== "skills") return outermost;
    // The folder may be one skill's own, and so may the plugin's.
    const asSkill = (path: string) => [plainPath(`./${path}/SKILL.md`)].filter((file) => files.has(file));
    return all.length ? outermost.map((path) => asSkill(path)[0] ?? path) : asSkill("");
  }

  const parts = Object.fromEntries(Object.keys(PLACES).map((part) => [part, pathsOf(part as keyof Parts)])) as Parts;
  const keys = new Set(manifests.flatMap(Object.keys));
  for (const [what, key = "", usual] of LACKING) {
    if (keys.delete(key) || (usual && has(usual))) notes.push(`Tenon does not take a plugin's ${what}`);
  }
  const texts = [...parts.skills, ...parts.commands, ...parts.agents];
  const namesData = (path: string) =>
    new TextDecoder().decode(files.get(path)!.bytes).includes("${CLAUDE_PLUGIN_DATA}");
  if (markdownIn(files, texts).some(namesData)) {
    notes.push("Tenon gives CLAUDE_PLUGIN_DATA to hooks and MCP servers, but not to skills, commands or agents");
  }
  const known = [...LABELS, ...Object.values(PLACES).map(([key]) => key)];
  for (const key of keys) if (!known.includes(key)) notes.push(`Tenon does not act on "${key}" in its manifest`);
  return { parts, notes };
}

/** Such as `2 skills` and `1 command`. */
export function textsIn(files: Files, parts: Parts): string[] {
  const counts = {
    skill: markdownIn(files, parts.skills).filter((path) => /(^|\/)SKILL\.md$/i.test(path)).length,
    command: markdownIn(files, parts.commands).length,
    agent: markdownIn(files, parts.agents).length,
  };
  return Object.entries(counts).flatMap(([noun, number]) => number ? counted(number, noun) : []);
}

function markdownIn(files: Files, places: string[]): string[] {
  return [...files.keys()].filter((path) =>
    /\.md$/i.test(path) && places.some((at) => at === path || isUnder(at, path))
  );
}

export function jsonIn(path: string, bytes: Uint8Array): Promise<Record<string, unknown>> {
  return readSettings(path, new TextDecoder().decode(bytes));
}
