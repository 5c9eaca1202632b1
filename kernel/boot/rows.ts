/** From composed rows to plugins: built-in, trusted or confined. */
import { didYouMean, isRecord, messageOf, type Plugin } from "tenon";
import { isEnabled, type Node, rowError } from "./compose.ts";
import { expandEnv } from "./env_tag.ts";
import { denoAllows, KINDS } from "./grants.ts";
import type { App, Confine, Confinement, Linked, Permissions, Product } from "./mod.ts";
import { leftOut, placed } from "./needs.ts";
import { isAbsolute } from "./paths.ts";

export interface Host {
  product: Product;
  app: Pick<App, "home" | "cwd" | "grants" | "codeFolder" | "configPaths">;
  /** Hears of each file that a module is made of. */
  onFile(path: string): void;
}

export interface Planned {
  node: Node;
  /** The id of its group. */
  parent?: string;
  module?: Linked;
  /** The permissions of a module that is not trusted. */
  confined?: Permissions;
  /** Equal keys mean that nothing about the row, its groups or its code has changed. */
  key: string;
}

export interface Plan {
  /** What will mount, each group ahead of its children. */
  rows: Planned[];
  /** What each optional row that is left out lacks. */
  short: Map<string, Permissions>;
}

export interface Loaded {
  plugin: Plugin;
  config?: unknown;
  /** Frees what loading took, in case the plugin never ran. */
  discard?(): Promise<void>;
}

/** Reads the modules of a tree. It runs none of their code. */
export async function plan(tree: Node[], host: Host): Promise<Plan> {
  const short = leftOut(tree, host.product.catalog, host.app, host.app.grants);
  const rows: Planned[] = [];
  const visit = async (nodes: readonly Node[], group?: Planned): Promise<void> => {
    for (const node of nodes.filter((node) => isEnabled(node) && !short.has(node.id))) {
      const { id, name, config, inject, isolate } = node;
      const permissions = node.permissions === "inherit" ? undefined : placed(node.permissions ?? {}, host.app);
      const isBuiltIn = node.group || Object.hasOwn(host.product.catalog, name!);
      if (isBuiltIn && permissions && node.permissions) {
        throw rowError(node, '"permissions" is for modules of your own; limit the whole run with --allow-* flags.');
      }
      const module = isBuiltIn ? undefined : await linkRow(node, permissions, host);
      const key = JSON.stringify([id, name, config, inject, isolate, permissions, module]) + (group?.key ?? "");
      rows.push({ node, parent: group?.node.id, module, confined: module && permissions, key });
      if (node.children) await visit(node.children, rows.at(-1));
    }
  };
  await visit(tree);
  return { rows, short };
}

async function linkRow(node: Node, permissions: Permissions | undefined, { product, onFile }: Host): Promise<Linked> {
  const { name = "" } = node;
  if (!isAbsolute(name)) {
    const hint = didYouMean(name, Object.keys(product.catalog)) || ` For a module of your own, write ./${name}.`;
    throw rowError(node, `there is no built-in plugin "${name}".${hint}`);
  }
  const { link } = await import("./link.ts");
  return link(name, { onFile, permissions }).catch((cause) => {
    throw rowError(node, messageOf(cause), cause);
  });
}

export async function load(
  { node, module, confined }: Planned,
  { product, app }: Host,
  { confine, ...around }: Pick<Confinement, "services" | "onFailure"> & { confine?: Confine },
): Promise<Loaded> {
  const config = expandEnv(node.config);
  if (!module) {
    const plugin = await product.catalog[node.name!].load();
    const [stray] = Object.keys(isRecord(config) && !plugin.Config ? config : {});
    if (stray) throw new Error(`unknown key "${stray}": "${node.name}" takes no config.`);
    return { plugin, config };
  }
  if (!confined) {
    if (KINDS.every((kind) => denoAllows(kind)) && !KINDS.every((kind) => app.grants?.allows(kind) ?? true)) {
      throw new Error("--allow-* flags can bound a trusted module only if a patch names it when Tenon starts.");
    }
    return { plugin: await (await import("./import_linked.ts")).importLinked(module, product.api), config };
  }
  if (!confine) throw new Error('this program cannot confine a module; write "permissions: inherit".');
  return confine({ name: node.id, module, config, permissions: confined, inject: node.inject, app, ...around });
}
