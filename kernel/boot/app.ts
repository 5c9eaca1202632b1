/** Boots a composed tree, with `ctx.app` at its root. */
import { type Context, createRoot, messageOf, type Root, TenonError } from "tenon";
import { compose, flatten } from "./compose.ts";
import { codeFolder } from "./entry.ts";
import { FrontEnd } from "./front_end.ts";
import { denoAllows, flagFor, grantsOf, SEE_PERMISSIONS } from "./grants.ts";
import { composeProfile, readPatch, type Recipe } from "./layers.ts";
import { Loader } from "./loader.ts";
import type { App, Layer, Operation, Product, Row, Subtree } from "./mod.ts";
import { HOME_VARIABLES, scopeOf } from "./needs.ts";
import { isAbsolute, resolve } from "./paths.ts";
import { type Host, plan } from "./rows.ts";

export interface Launch extends Recipe {
  args: readonly string[];
  warn(message: string): void;
}

export interface Booted {
  root: Root;
  /** Starts the front end and resolves to its exit code. `undefined` if the tree has none. */
  run(signal: AbortSignal): Promise<number> | undefined;
}

const RECENT_WARNINGS = 20;

/** Resolves once every enabled row is active. On failure, whatever started has been disposed. */
export async function boot(product: Product, launch: Launch): Promise<Booted> {
  const { home, cwd, profile, args } = launch;
  const recent: string[] = [];
  const hearers = new Set<(message: string) => void>();
  let problems: string[] = [];
  function warn(message: string): void {
    launch.warn(message);
    if (recent.push(message) > RECENT_WARNINGS) recent.shift();
    for (const hear of hearers) hear(message);
  }
  function noteProblem(message: string): void {
    launch.warn(message);
    problems.push(message);
  }

  // A file that once decided anything stays listed: a failed reload, or an older preset, may still rest on it.
  const files = new Set<string>();
  const onFile = (path: string) => void files.add(path);
  const facts = { home, cwd, codeFolder: codeFolder(), grants: grantsOf(launch.flags, cwd) };
  const host: Host = { product, app: { ...facts, configPaths: () => [...files] }, onFile };

  let current = await composeProfile(product, launch, noteProblem, onFile);
  const root = createRoot(warn);
  const loader = new Loader(root, host, () => root.settled());
  const frontEnd = new FrontEnd();
  let updates: Promise<unknown>;

  async function reload(): Promise<void> {
    problems = [];
    try {
      const next = await composeProfile(product, launch, noteProblem, onFile);
      if (String(next.bundles) !== String(current.bundles)) {
        throw new TenonError("INVALID_CONFIG", `The bundles of the profile "${profile}" changed; restart Tenon.`);
      }
      const change = await loader.update(await plan(next.tree, host));
      // A row that stood by may have been disabled, which starts and stops nothing.
      const isReshaped = next.tree.length !== current.tree.length;
      current = next;
      if (change.started.length || change.stopped.length || isReshaped) root.emit("app/changed", change);
    } catch (error) {
      problems.push(messageOf(error));
      root.emit("hmr/config-update-failed", { message: messageOf(error) });
      throw error;
    } finally {
      root.emit("app/reloaded", {});
    }
  }

  root.provide("app", (caller): App => ({
    ...host.app,
    version: product.version,
    profile,
    args,
    run: (main) => caller.effect(() => frontEnd.add(main)),
    rows: () =>
      flatten(current.tree).map((node) => {
        const { id, name, origins } = node;
        return { id, name, origins, permissions: scopeOf(node, current.tree, product.catalog), ...loader.status(id) };
      }),
    reload: () => updates = updates.then(reload, reload),
    problems: () => problems,
    onWarning: (hear) =>
      caller.effect(() => {
        for (const message of recent) hear(message);
        hearers.add(hear);
        return () => hearers.delete(hear);
      }),
    isWhole: () => loader.isWhole,
    subtree: (source) => subtree(source, host, warn),
    builtInIds: () => builtInIds(product),
    checkPackages: (layers) => checkPackages(layers, host),
  }));

  try {
    await (updates = plan(current.tree, host).then((planned) => loader.update(planned)));
  } catch (error) {
    await root.dispose();
    throw error;
  }
  return { root, run: (signal) => frontEnd.start(signal) };
}

async function subtree(source: string, host: Host, warn: (message: string) => void): Promise<Subtree> {
  const layers = isAbsolute(source)
    ? await readPatch(source, true, host.onFile)
    : [{ source: `bundle ${source}`, operations: host.product.bundles[source] }];
  const planned = await plan(compose(layers, warn), host);
  let loader: Loader | undefined;
  return {
    version: planned.rows.map(({ key }) => key).join(),
    hasCrashed: () => planned.rows.some(({ node }) => loader?.status(node.id).state === "FAILED"),
    apply: async (ctx: Context) => void await (loader = new Loader(ctx, host)).update(planned),
  };
}

function builtInIds({ bundles, commands }: Product): string[] {
  const ofCommands = Object.values(commands).flatMap(({ frontEnd, operations = [] }) => [frontEnd ?? [], operations]);
  const idsOf = (item: Operation): string[] => {
    if ("insert" in item) return item.insert.flatMap(idsOf);
    return [item.id, ...item.group ? (item.config as Row[]).flatMap(idsOf) : []];
  };
  return [...Object.values(bundles), ...ofCommands].flat().flatMap(idsOf);
}

async function checkPackages(layers: Layer[], host: Host): Promise<void> {
  const product = { ...host.product, packages: () => Promise.resolve(layers), project: undefined };
  const { home, cwd } = host.app;
  for (const command of [...Object.values(product.defaults), ...Object.values(product.commands)]) {
    const { profile, frontEnd, operations: commandOperations } = command;
    const recipe = { home, cwd, profile, frontEnd, commandOperations, patches: [], flags: [] };
    const { tree } = await composeProfile(product, recipe, () => {});
    if (command === product.defaults.task) await plan(tree, host);
  }
}

/** `TENON_HOME`, else `.tenon` in the user's home folder. */
export async function defaultHome(): Promise<string> {
  const [own, user] = HOME_VARIABLES.map((name) => Deno.env.get(name));
  if (own || user) return resolve(Deno.cwd(), own || `${user}/.tenon`);
  if (!HOME_VARIABLES.every((name) => denoAllows("env", name))) {
    throw new TenonError("USAGE", `Tenon needs ${flagFor("env", HOME_VARIABLES)} to find its home. ${SEE_PERMISSIONS}`);
  }
  try {
    if (Deno.permissions.querySync({ name: "sys" }).state === "granted") {
      return resolve((await import("node:os")).userInfo().homedir, ".tenon");
    }
  } catch { /* The user has no entry in the system's database, as in many containers. */ }
  throw new TenonError("USAGE", `${HOME_VARIABLES[1]} is not set; set TENON_HOME to a folder for Tenon's files.`);
}
