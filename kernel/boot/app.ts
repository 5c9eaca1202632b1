/** Boots a composed tree, with `ctx.app` at its root. */
import { createRoot, type Fiber, messageOf, type Root } from "tenon";
import { flatten } from "./compose.ts";
import { codeFolder } from "./entry.ts";
import { grantsOf } from "./grants.ts";
import { composeProfile, type Recipe } from "./layers.ts";
import { mount } from "./loader.ts";
import type { App, Product } from "./mod.ts";

export interface Launch extends Recipe {
  cwd: string;
  args: readonly string[];
  warn(message: string): void;
}

export interface Booted {
  root: Root;
  /** Starts the surface and resolves to its exit code. `undefined` if the tree has none. */
  run(signal: AbortSignal): Promise<number> | undefined;
}

/** Resolves once every enabled row is active. On failure, whatever started has been disposed. */
export async function boot(product: Product, launch: Launch): Promise<Booted> {
  const { tree, files } = await composeProfile(product, launch, launch.warn);
  const grants = grantsOf(launch.flags, launch.cwd);
  const root = createRoot(launch.warn);
  const fibers = new Map<string, Fiber>();
  const started = Promise.withResolvers<AbortSignal>();
  const exit = Promise.withResolvers<number>();
  let hasSurface = false;

  root.provide("app", (caller): App => ({
    version: product.version,
    home: launch.home,
    cwd: launch.cwd,
    profile: launch.profile,
    args: launch.args,
    codeFolder: codeFolder(),
    grants,
    run: (main) =>
      caller.effect(() => {
        hasSurface = true;
        const unload = new AbortController();
        let running: Promise<void> | undefined;
        started.promise.then((signal) => {
          if (unload.signal.aborted) return;
          // A surface that is being reloaded ends without ending the process.
          const unlessUnloaded = <T>(settle: (value: T) => void) => (value: T) =>
            void (unload.signal.aborted || settle(value));
          running = main(AbortSignal.any([signal, unload.signal]))
            .then(unlessUnloaded(exit.resolve), unlessUnloaded(exit.reject));
        });
        return () => {
          unload.abort();
          return running;
        };
      }),
    rows: () =>
      flatten(tree).map(({ id, name, origins, permissions }) => {
        const fiber = fibers.get(id);
        return {
          id,
          name,
          origins,
          state: fiber?.state ?? "DISABLED",
          permissions,
          error: fiber?.state === "FAILED" ? messageOf(fiber.error) : undefined,
        };
      }),
    configPaths: () => [...files, ...flatten(tree).flatMap(({ name }) => name && !product.catalog[name] ? [name] : [])],
  }));

  try {
    await mount(root, tree, product.catalog, fibers);
  } catch (error) {
    await root.dispose();
    throw error;
  }
  return {
    root,
    run(signal) {
      started.resolve(signal);
      return hasSurface ? exit.promise : undefined;
    },
  };
}

/** `TENON_HOME`, else `.tenon` in the user's home folder. */
export function defaultHome(): string {
  return absolute(
    Deno.env.get("TENON_HOME") || `${Deno.env.get(Deno.build.os === "windows" ? "USERPROFILE" : "HOME")}/.tenon`,
  );
}

/** A path from the command line or the environment, made independent of the working folder. */
export function absolute(path: string): string {
  return /^([A-Za-z]:)?[\\/]/.test(path) ? path : `${Deno.cwd()}/${path.replace(/^\.\//, "")}`;
}
