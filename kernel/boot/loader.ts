/** Turns composed rows into fibers. */
import { type Context, didYouMean, type Fiber, isRecord, messageOf, type Plugin, TenonError } from "tenon";
import { enabled, isEnabled, type Node, rowError } from "./compose.ts";
import { expandEnv } from "./env_tag.ts";
import type { Catalog } from "./mod.ts";

/** Imports every enabled row, then mounts them. Throws unless all of them end up active. */
export async function mount(
  ctx: Context,
  tree: readonly Node[],
  catalog: Catalog,
  fibers: Map<string, Fiber>,
): Promise<void> {
  const rows = enabled(tree);
  const loaded = new Map(
    await Promise.all(
      rows.filter((node) => !node.group).map(async (node) => {
        try {
          return [node, { plugin: await importRow(node, catalog), config: expandEnv(node.config) }] as const;
        } catch (cause) {
          throw rowError(node, messageOf(cause), cause);
        }
      }),
    ),
  );
  const mountAll = (parent: Context, nodes: readonly Node[]): void => {
    for (const node of nodes.filter(isEnabled)) {
      const { plugin, config } = loaded.get(node) ?? { plugin: { apply: (group) => mountAll(group, node.children!) } };
      fibers.set(node.id, parent.plugin(plugin, config, { name: node.id, inject: node.inject, isolate: node.isolate }));
    }
  };
  mountAll(ctx, tree);
  await ctx.settled();

  const failed = rows.find(({ id }) => fibers.get(id)?.state === "FAILED");
  if (failed) throw rowError(failed, messageOf(fibers.get(failed.id)!.error), fibers.get(failed.id)!.error);
  const waiting = rows.filter(({ id }) => fibers.get(id)?.state === "PENDING").map((node) => {
    const missing = fibers.get(node.id)!.missing().map((name) => `"${name}"`).join(", ");
    return rowError(node, `nothing provides ${missing}; add or enable a provider, or disable this row.`).message;
  });
  if (waiting.length) throw new TenonError("INVALID_CONFIG", waiting.join("\n"));
}

async function importRow({ name, config, permissions }: Node, catalog: Catalog): Promise<Plugin> {
  if (Object.hasOwn(catalog, name!)) {
    const plugin = await catalog[name!].load();
    const [stray] = Object.keys(isRecord(config) && !plugin.Config ? config : {});
    if (stray) throw new Error(`unknown key "${stray}": "${name}" takes no config.`);
    return plugin;
  }
  const { isAbsolute } = await import("node:path");
  if (!isAbsolute(name!)) {
    const hint = didYouMean(name!, Object.keys(catalog)) || ` For a module of your own, write ./${name}.`;
    throw new Error(`there is no built-in plugin "${name}".${hint}`);
  }
  if (permissions !== "inherit") throw new Error('a module of your own needs "permissions: inherit".');
  const module = await import((await import("node:url")).pathToFileURL(name!).href);
  if (module.default && (module.apply || module.inject)) {
    throw new Error(`${name} has both a default export and named plugin exports; keep one of the two.`);
  }
  const plugin = module.default ?? module;
  if (typeof plugin.apply !== "function" || typeof plugin === "function") {
    throw new Error(`${name} is no plugin: it must export a function apply(ctx, config).`);
  }
  return plugin;
}
