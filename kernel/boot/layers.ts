/**
 * Finds the layers of a profile, later winning: bundles, packages, the profile's patch, the home patch, the project,
 * each `--patch`, flags.
 */
import { didYouMean, isRecord, messageOf, TenonError } from "tenon";
import { compose, enabled, flatten, type Layer, type Node, touch } from "./compose.ts";
import { denoAllows, flagFor, SEE_PERMISSIONS } from "./grants.ts";
import type { LayerSource, Operation, Product, Row } from "./mod.ts";
import { realPath, resolve } from "./paths.ts";
import { readUpTo } from "./read_up_to.ts";

export interface Recipe {
  home: string;
  cwd: string;
  profile: string;
  /** Absolute paths of patch files. */
  patches: readonly string[];
  /** A last patch given as data. */
  operations?: readonly Operation[];
  /** Takes the place of the profile's front end. */
  frontEnd?: Row;
  /** What the command changes besides. */
  commandOperations?: readonly Operation[];
  /** Each use of a product flag, as `[name, value]`. */
  flags: readonly (readonly [string, string])[];
  /** Use the bundles alone. */
  bundlesOnly?: boolean;
  /** Leave out packages and the project. */
  standsAlone?: boolean;
}

export interface Composition {
  tree: Node[];
  /** The bundles that it began with. */
  bundles: readonly string[];
}

/** Hears of every file that is read, or would be if it existed. */
type OnFile = (path: string) => void;

const PATCH = "tenon.patch.yml";
const COMMAND_LINE = "command line";
const MAX_FILE_BYTES = 2 ** 20;

export async function composeProfile(
  product: Product,
  recipe: Recipe,
  warn: (message: string) => void,
  onFile: OnFile = () => {},
): Promise<Composition> {
  const patch = (file: string, required: boolean) => readPatch(file, required, onFile);
  const folder = `${recipe.home}/profiles/${recipe.profile}`;
  const builtIn = Object.hasOwn(product.profiles, recipe.profile) ? product.profiles[recipe.profile] : undefined;
  const listing = recipe.bundlesOnly && builtIn ? undefined : read(`${folder}/profile.yml`, false, onFile);
  const bundles = listing === undefined
    ? builtIn ?? unknown("profile", recipe.profile, product.profiles, `create ${folder}/profile.yml`)
    : (await import("./patch_file.ts")).parseProfile(listing, `${folder}/profile.yml`);

  const layers: Layer[] = [];
  for (const name of bundles) {
    if (Object.hasOwn(product.bundles, name)) {
      layers.push({ source: `bundle ${name}`, operations: product.bundles[name] });
    } else if (/[\\/]/.test(name)) layers.push(...await patch(`${name}/${PATCH}`, true));
    else unknown("bundle", name, product.bundles, `write ./${name} in ${folder}/profile.yml for a folder of your own`);
  }
  if (recipe.frontEnd) layers.push({ source: COMMAND_LINE, operations: [{ insert: [recipe.frontEnd] }] });
  if (recipe.commandOperations) layers.push({ source: COMMAND_LINE, operations: recipe.commandOperations });
  if (!recipe.bundlesOnly) {
    const found = async (source?: LayerSource) => recipe.standsAlone ? [] : await source?.(recipe, warn, onFile) ?? [];
    layers.push(...await found(product.packages));
    layers.push(...await patch(`${folder}/${PATCH}`, false), ...await patch(`${recipe.home}/${PATCH}`, false));
    layers.push(...await found(product.project));
    for (const file of recipe.patches) layers.push(...await patch(file, true));
    if (recipe.operations) layers.push({ source: "boot options", operations: recipe.operations });
  }

  // The home patch may change the rows of packages, which are not there for a command that stands alone.
  const tree = compose(layers, recipe.standsAlone ? () => {} : warn);
  if (!recipe.bundlesOnly) applyFlags(tree, product, recipe);
  return { tree: tree.filter(({ standby }) => !standby), bundles };
}

export async function readPatch(file: string, required: boolean, onFile: OnFile): Promise<Layer[]> {
  const text = read(file, required, onFile);
  return text === undefined ? [] : [(await import("./patch_file.ts")).parsePatch(text, file)];
}

function read(file: string, required: boolean, onFile: OnFile): string | undefined {
  onFile(file);
  if (!denoAllows("read", file)) {
    // Even an optional layer may hold policy, so it cannot be passed over.
    const flag = flagFor("read", [required ? file : resolve(file, file.includes("/profiles/") ? "../../.." : "..")]);
    throw new TenonError("INVALID_CONFIG", `Cannot read ${file} without ${flag}. ${SEE_PERMISSIONS}`);
  }
  let bytes: Uint8Array | undefined;
  try {
    bytes = readUpTo(file, MAX_FILE_BYTES);
  } catch (cause) {
    const isAbsent = cause instanceof Deno.errors.NotFound || cause instanceof Deno.errors.NotADirectory;
    if (isAbsent && !required) return undefined;
    throw new TenonError("INVALID_CONFIG", `Cannot read ${file}: ${messageOf(cause).split(":")[0]}.`, { cause });
  }
  onFile(realPath(file));
  if (bytes) return new TextDecoder().decode(bytes);
  throw new TenonError("INVALID_CONFIG", `${file} is over 1 MiB; move the data to a file that the plugin reads.`);
}

function unknown(kind: string, name: string, known: object, otherwise: string): never {
  const names = Object.keys(known);
  const hint = didYouMean(name, names) || ` Use one of ${names.join(", ")}, or ${otherwise}.`;
  throw new TenonError("INVALID_CONFIG", `There is no ${kind} "${name}".${hint}`);
}

function applyFlags(tree: Node[], product: Product, recipe: Recipe): void {
  const frontEnds = enabled(tree).filter(({ name }) => name && product.catalog[name]?.frontEnd);
  const frontEnd = recipe.frontEnd?.id ?? frontEnds.at(-1)?.id ?? "front-end";
  for (const replaced of frontEnds.filter(({ id }) => id !== frontEnd)) {
    replaced.disabled = true;
    touch(replaced, COMMAND_LINE);
  }

  const config = (id: string) => {
    const current = flatten(tree).find((node) => node.id === id)?.config;
    return isRecord(current) ? current : {};
  };
  for (const [name, flag] of Object.entries(product.flags)) {
    for (const [, value] of recipe.flags.filter(([used]) => used === name)) {
      for (const [id, keys] of Object.entries(flag.set(value, { frontEnd, config, rows: () => enabled(tree) }))) {
        const node = enabled(tree).find((node) => node.id === id);
        if (!node) throw new TenonError("USAGE", `--${name} sets the row "${id}", which is missing or disabled here.`);
        node.config = { ...config(id), ...keys };
        touch(node, `--${name}`, node.origins.length > 1 ? `${node.place}, --${name}` : `--${name}`);
      }
      for (const replaced of enabled(tree).filter(({ id }) => id === flag.replaces)) {
        replaced.disabled = true;
        touch(replaced, `--${name}`);
      }
    }
  }
}
