/** The two uses of a whole tree's needs: printing them as Deno flags, and holding trusted modules to `--allow-*`. */
import type { Launch } from "./app.ts";
import { checkout, codeFolder } from "./entry.ts";
import { grantsOf } from "./grants.ts";
import { composeProfile } from "./layers.ts";
import type { Grants, Permissions, Product } from "./mod.ts";
import { flagsFor, leastPermissions, merged } from "./needs.ts";
import { quote, realPath } from "./paths.ts";
import { plan, type Planned } from "./rows.ts";
import { runScoped } from "./scoped.ts";

/** What `tenon permissions` prints. */
export async function leastFlags(product: Product, launch: Launch): Promise<string> {
  const { needs } = await survey(product, launch, launch.cwd);
  // The single file keeps the right to read its own code, so only a checkout has any use for that flag.
  const source = checkout();
  if (!source) launch.warn("for deno run, add the folder that holds mod.ts to --allow-read.");
  const read = needs.read === true || needs.read?.filter((path) => path !== realPath(codeFolder()));
  const comma = [read, needs.write].flat().find((path) => typeof path === "string" && path.includes(","));
  if (comma) {
    launch.warn(`deno run takes no path with a comma; in place of ${comma}, give it from where you stand, as ".".`);
  }
  return `${flagsFor({ ...needs, read }, { read: source ? [source] : [] }).map(quote).join(" ")}\n`;
}

/**
 * Built-in providers enforce `--allow-*` themselves, but a trusted module can call Deno directly. So a run that has one
 * goes on in a worker that holds just the grants and the harness's own needs. `undefined` if there is none.
 */
export async function runBounded(product: Product, launch: Launch): Promise<number | undefined> {
  const grants = grantsOf(launch.flags, launch.cwd)!;
  // The working folder is the grants' to give, so the home folder stands in for it.
  const { rows, needs } = await survey(product, { ...launch, warn() {} }, launch.home, grants);
  if (!rows.some(({ module, confined }) => module && !confined)) return undefined;
  return runScoped(Deno.mainModule, merged(needs, grants), launch.cwd);
}

async function survey(
  product: Product,
  launch: Launch,
  cwd: string,
  grants?: Grants,
): Promise<{ rows: Planned[]; needs: Permissions }> {
  const files: string[] = [];
  const onFile = (path: string) => void files.push(path);
  const { tree } = await composeProfile(product, launch, launch.warn, onFile);
  const app = { home: launch.home, cwd: launch.cwd, grants, codeFolder: codeFolder(), configPaths: () => files };
  const { rows } = await plan(tree, { product, app, onFile });
  // Within a bounded run, the right to start a sandbox would be a trusted module's right to start anything. But a
  // confined plugin takes that right in any case, and must not go without its sandbox.
  const needsSandbox = !grants || rows.some(({ confined }) => confined);
  const counted = rows.map(({ node }) => node).filter(({ name }) => needsSandbox || !product.catalog[name!]?.confines);
  return { rows, needs: leastPermissions(counted, files, product.catalog, { ...app, cwd }) };
}
