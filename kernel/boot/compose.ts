/** Applies patch layers to an empty tree. Pure: boot, dumps and hot reload all share it, and layers are never changed. */
import { didYouMean, TenonError } from "tenon";
import type { Operation, Row } from "./mod.ts";

export interface Layer {
  /** A file's path, or `bundle base`. */
  source: string;
  operations: readonly Operation[];
  /** The `file:line` of each operation and row, for a layer read from a file. */
  places?: WeakMap<object, string>;
  /** A sentence that follows the error of any row that it inserts. */
  advice?: string;
}

export interface Node extends Row {
  /** A group's rows. */
  children?: Node[];
  /** The layer that inserted it, then those that changed it. */
  origins: string[];
  /** Where it was last written, for errors. */
  place: string;
  advice?: string;
}

export function compose(layers: readonly Layer[], warn: (message: string) => void): Node[] {
  const tree: Node[] = [];
  const byId = new Map<string, Node>();

  for (const layer of layers) {
    const placeOf = (item: object) => layer.places?.get(item) ?? layer.source;
    const fail = (item: Operation, problem: string): never => {
      throw rowError({ id: item.id!, place: placeOf(item) }, problem);
    };

    const create = (row: Row): Node => {
      const first = byId.get(row.id);
      if (first?.standby) tree.splice(tree.indexOf(first), 1);
      else if (first) {
        fail(row, `this id is taken (${first.place}); choose another, or drop "insert" to change that row.`);
      }
      if (!row.group === !row.name) fail(row, 'a row needs either a "name" or "group: true".');
      const node: Node = { ...row, origins: [layer.source], place: placeOf(row) };
      if (layer.advice) node.advice = layer.advice;
      byId.set(row.id, node);
      if (row.group) adopt(node, row);
      return node;
    };

    const adopt = (group: Node, row: Row): void => {
      if (!Array.isArray(row.config ?? [])) fail(row, "the config of a group is its list of rows.");
      for (const { id } of flatten(group.children ?? [])) byId.delete(id);
      group.children = (row.config as Row[] ?? []).map(create);
      delete group.config;
    };

    const override = (row: Row): void => {
      const node = byId.get(row.id);
      if (!node) {
        const hint = didYouMean(row.id, [...byId.keys()]);
        // A slip of the finger must not leave something switched on.
        if (hint && row.disabled) fail(row, `there is no such row to disable.${hint}`);
        const meant = [...byId.keys()].find((id) => bare(id) === bare(row.id));
        if (meant) fail(row, `there is no such row. Did you mean "${meant}"?`);
        const advice = hint || (row.name ? ' To add a row, put it under "- insert:".' : "");
        return warn(`${placeOf(row)}: there is no row "${row.id}" in this profile; skipped.${advice}`);
      }
      if (row.name !== undefined && row.name !== node.name) {
        fail(row, `it is "${node.name}", not "${row.name}". To swap a plugin, disable its row and insert another.`);
      }
      if (row.group !== undefined && row.group !== !!node.group) fail(row, '"group" cannot be changed.');
      Object.assign(node, row);
      if (node.group && "config" in row) adopt(node, row);
      touch(node, layer.source, placeOf(row));
    };

    for (const operation of layer.operations) {
      if (!("insert" in operation)) override(operation);
      else {
        const siblings = operation.id === undefined ? tree : byId.get(operation.id)?.children;
        (siblings ?? fail(operation, "there is no such group to insert into.")).push(...operation.insert.map(create));
      }
    }
  }
  return tree;
}

/** Records that a layer changed a row, which puts it to use if it stood by. */
export function touch(node: Node, source: string, place: string = source): void {
  if (!node.origins.includes(source)) node.origins.push(source);
  node.place = place;
  delete node.standby;
}

/** Every row, each group ahead of its children. */
export function flatten(nodes: readonly Node[]): Node[] {
  return nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);
}

/** The rows that will mount, each group ahead of its children. */
export function enabled(nodes: readonly Node[]): Node[] {
  return nodes.filter(isEnabled).flatMap((node) => [node, ...enabled(node.children ?? [])]);
}

export function isEnabled(row: Row): boolean {
  return !row.disabled && (row.when?.os.includes(Deno.build.os) ?? true);
}

export function rowError(node: Pick<Node, "id" | "place" | "advice">, problem: string, cause?: unknown): TenonError {
  const advice = node.advice ? `\n${node.advice}` : "";
  return new TenonError("INVALID_CONFIG", `${node.place}: row "${node.id}": ${problem}${advice}`, { cause });
}

/** An id less its case, width and punctuation, in which no two rows would differ on purpose. */
function bare(id: string): string {
  return id.normalize("NFKC").toLowerCase().replace(/[\p{P}\s]/gu, "");
}
