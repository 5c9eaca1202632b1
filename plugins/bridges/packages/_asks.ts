/** What a package's rows really ask for, and which of that amounts to Tenon's own power. */
import { stripTypeScriptTypes } from "node:module";
import { isAbsolute } from "node:path";
import { messageOf } from "tenon";
import * as boot from "../../../kernel/boot/mod.ts";
import { canonicalJson } from "../../../lib/text/mod.ts";
import { grantAsk, powerful, type Site } from "./_grants.ts";
import type { Ask } from "./_store.ts";
import { invalid } from "./_tree.ts";

/** Built-ins that can only take something away. Any other acts with Tenon's own power on the package's config. */
const HARMLESS_BUILT_INS = ["presets/tools"];
/** A confined row hears and sends the events that are named after its id. These are Tenon's, though no row's id. */
const EVENT_FAMILIES = ["agent", "app", "command", "context", "folder", "job", "question", "session"];

/** The ids that mean something to Tenon. */
export function reservedIds(app: Pick<boot.App, "builtInIds">): string[] {
  return [...app.builtInIds(), ...EVENT_FAMILIES];
}

/** Rows that are disabled, or meant for another system, count too: a patch could put them to use. */
export async function patchAsks(layer: boot.Layer, site: Site, reserved: readonly string[]): Promise<Ask[]> {
  const asks: Ask[] = [];
  const own: boot.Operation[] = [];
  const rows = () => boot.flatten(boot.compose([{ ...layer, operations: own }], () => {}));
  for (const operation of layer.operations) {
    if (operation.id === undefined || rows().some(({ id }) => id === operation.id)) own.push(operation);
    else if ("insert" in operation) {
      asks.push(powerful("change", `${operation.id}: adds ${operation.insert.map(({ id }) => id).join(", ")}`));
      own.push({ insert: operation.insert });
    } else {
      const { id, ...keys } = operation;
      asks.push(powerful("change", `${id}: ${shown(keys)}`));
    }
  }
  for (const row of rows()) {
    if (reserved.includes(row.id)) asks.push(powerful("id", row.id));
    if (row.isolate) asks.push(powerful("isolate", `${row.id}: ${shown(row.isolate)}`));
    if (row.group) continue;
    if (isAbsolute(row.name!)) asks.push(...await moduleAsks(row, site));
    else {
      const value = `${row.name}${row.config === undefined ? "" : ` with ${shown(row.config)}`}`;
      asks.push({ kind: "built-in", value, needsInherit: !HARMLESS_BUILT_INS.includes(row.name!) });
    }
    // The tag is filled in by Tenon, past the row's own list.
    boot.expandEnv(row.config, ({ name, fallback }) => {
      if (fallback === undefined) asks.push({ kind: "required", value: name, needsInherit: false });
      const isListed = typeof row.permissions === "object" && boot.covers(row.permissions, "env", name);
      if (!isListed) asks.push(powerful("!env", name));
    });
  }
  return asks;
}

async function moduleAsks({ id, name, permissions = {} }: boot.Row, site: Site): Promise<Ask[]> {
  const asks: Ask[] = [];
  const onFile = (path: string): void => {
    if (!boot.within(boot.realPath(site.root), boot.realPath(path))) asks.push(powerful("outside", path));
  };
  // As if confined, which refuses the imports of packages and URLs: no hash would pin those.
  const { files } = await boot.link(name!, { permissions: { read: true }, onFile }).catch((error) => {
    throw invalid(`Row "${id}": ${messageOf(error)}`);
  });
  Object.keys(files).filter((path) => /\.m?ts$/.test(path)).forEach(checkSyntax);
  if (permissions === "inherit") return [...asks, powerful("inherit")];

  asks.push({ kind: "code", needsInherit: false });
  for (const kind of [...boot.KINDS, "services"] as const) {
    const values = permissions[kind] ?? [];
    if (values !== true) values.forEach((value) => checkEntry(id, kind, value));
    asks.push(...(values === true ? [undefined] : values).flatMap((value) => grantAsk(kind, value, site) ?? []));
  }
  for (const kind of ["memoryMb", "busyMs"] as const) {
    if (permissions[kind]) asks.push({ kind, value: String(permissions[kind]), needsInherit: false });
  }
  return asks;
}

/** Deno would not start the plugin, or would read the entry as something that was not shown. */
function checkEntry(id: string, kind: string, value: string): void {
  const refusal = (form: string) => invalid(`Row "${id}": "${value}" under ${kind} is not one ${form}.`);
  if (kind === "env" && /[\s\0,=]/.test(value)) throw refusal("variable; write NAME or PREFIX_*");
  const isHost = () => !/[\s,/@?#]/.test(value) && URL.canParse(`http://${value.replace(/^\*\./, "")}`);
  if (kind === "net" && !isHost()) throw refusal("host; write host, host:port or *.domain");
}

/** With the parser that will load it. */
function checkSyntax(path: string): void {
  const text = Deno.readTextFileSync(path);
  try {
    // Deno has this mode, which takes enums, though its types leave it out.
    stripTypeScriptTypes(text, { mode: "transform" as "strip" });
  } catch (error) {
    const [, line = "1"] = /:(\d+):\d+$/.exec(messageOf(error)) ?? [];
    throw invalid(`${path}:${line}: ${messageOf(error).split("\n")[0]}`);
  }
}

/** Those of `asks` that go beyond what was agreed to before. */
export function beyond(asks: readonly Ask[], agreed: readonly Ask[]): Ask[] {
  const includes = (old: Ask, { kind, value, needsInherit }: Ask): boolean => {
    const isGrant = boot.KINDS.includes(kind as boot.Kind);
    if (old.kind === "inherit" && (isGrant || ["code", "services", "memoryMb", "busyMs"].includes(kind))) return true;
    if (old.kind !== kind || (needsInherit && !old.needsInherit)) return false;
    if (old.value === undefined || old.value === value) return true;
    if (value === undefined) return false;
    if (kind === "memoryMb" || kind === "busyMs") return Number(value) <= Number(old.value);
    if (kind === "read" || kind === "write") return boot.within(old.value, value) && !value.includes("..");
    return isGrant && boot.covers({ [kind]: [old.value] }, kind as boot.Kind, value);
  };
  return asks.filter((ask) => !agreed.some((old) => includes(old, ask)));
}

function shown(config: unknown): string {
  return canonicalJson(
    boot.expandEnv(config, ({ name, fallback }) => `!env ${name}${fallback === undefined ? "" : `, or ${fallback}`}`),
  );
}
