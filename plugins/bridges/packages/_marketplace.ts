/** A Claude Code marketplace: a list of plugins, each in the same source or in another. */
import { describeIssues, didYouMean, isRecord, TenonError } from "tenon";
import * as z from "zod";
import { jsonIn } from "./_claude.ts";
import { PATCH } from "./_layers.ts";
import { type Opened, sourceOf } from "./_source.ts";
import { invalid, plainPath } from "./_tree.ts";

const MARKETPLACE = ".claude-plugin/marketplace.json";

const Marketplace = z.object({
  metadata: z.object({ pluginRoot: z.string().optional() }).optional(),
  plugins: z.array(z.looseObject({ name: z.string(), source: z.unknown() })),
});
const Elsewhere = z.object({
  source: z.enum(["github", "url", "git-subdir", "npm"]),
  ...Object.fromEntries(
    ["repo", "url", "path", "ref", "sha", "package", "version"].map((key) => [key, z.string().optional()]),
  ),
});

export interface Listed {
  /** Its entry, which may also hold what a plugin's manifest does. */
  entry: Record<string, unknown>;
  /** Its place in the marketplace's own tree, or else its `source`. */
  folder?: string;
  source?: string;
}

/** The plugin called `name`. With no name, `undefined` if what was opened is a package itself. */
export async function findListed({ tree, folder }: Opened, name?: string): Promise<Listed | undefined> {
  const at = (path: string) => plainPath(`./${folder}/${path}`);
  const has = (path: string) => tree.entries.has(at(path));
  if (!name && (!has(MARKETPLACE) || has(PATCH) || has(".claude-plugin/plugin.json"))) return undefined;
  if (!has(MARKETPLACE)) throw new TenonError("USAGE", `It has no ${MARKETPLACE}, so leave out "${name}".`);

  const { data, error } = Marketplace.safeParse(await jsonIn(MARKETPLACE, (await tree.read([at(MARKETPLACE)]))[0]));
  if (error) throw invalid(`${MARKETPLACE}: ${describeIssues(error.issues)}.`);
  const names = data.plugins.map((plugin) => plugin.name);
  const entry = data.plugins.find((plugin) => name ? plugin.name === name : names.length === 1);
  if (!entry) {
    const problem = name ? `It lists no plugin "${name}".` : "It is a marketplace; name a plugin after the source.";
    throw new TenonError("USAGE", problem + (name && didYouMean(name, names) || ` It has: ${names.join(", ")}.`));
  }
  if (typeof entry.source !== "string") return { entry, source: elsewhere(entry.source) };
  const base = entry.source.startsWith(".") ? "." : data.metadata?.pluginRoot ?? ".";
  return { entry, folder: at(`${base}/${entry.source}`) };
}

function elsewhere(given: unknown): string {
  const data: Record<string, string | undefined> | undefined = Elsewhere.safeParse(given).data;
  if (data?.source === "npm" && data.package) return `npm:${data.package}${data.version ? `@${data.version}` : ""}`;
  const address = data?.url ?? data?.repo ?? "";
  const url = /^[\w.-]+\/[\w.-]+$/.test(address) ? `github:${address}` : address;
  // Anything else would be taken for a folder of the user's.
  if (!data || !/^(github:|\w[\w+]*:\/\/|[\w.-]+@[\w.-]+:)[^#]+$/.test(url)) {
    throw invalid(`Tenon cannot fetch the plugin's source, ${JSON.stringify(isRecord(given) ? given : null)}.`);
  }
  return sourceOf(`${url}#${data.sha ?? data.ref ?? ""}:${data.path ?? ""}`, "/");
}
