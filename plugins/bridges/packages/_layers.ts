/** From installed packages to patch layers. */
import { TenonError } from "tenon";
import { type Layer, quote, readPatch } from "../../../kernel/boot/mod.ts";
import { changedCopy, folderOf, type Installed, isIntact, readIndex, slugOf } from "./_store.ts";

export const PATCH = "tenon.patch.yml";
export const DOCTOR: Layer = {
  source: "packages",
  operations: [{ insert: [{ id: "packages", name: "packages/doctor" }] }],
};

export async function installedLayers(home: string, onFile: (path: string) => void): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const installed of readIndex(home)) {
    const folder = folderOf(home, installed);
    onFile(folder);
    // It may hold somebody's guards, so the run cannot just go on without it.
    if (!await isIntact(home, installed)) throw new TenonError("INVALID_CONFIG", changedCopy(home, installed));
    const name = quote(installed.name);
    const advice = `That row is of the package ${name}. To go on without it, run "tenon plugin remove ${name}".`;
    for (const layer of await layersOf(installed, folder, onFile)) layers.push({ ...layer, advice });
  }
  return layers.length ? [DOCTOR, ...layers] : [];
}

export async function layersOf(
  { name, hasPatch, parts }: Installed,
  root: string,
  onFile: (path: string) => void = () => {},
): Promise<Layer[]> {
  const layers = hasPatch ? await readPatch(`${root}/${PATCH}`, true, onFile) : [];
  if (parts) {
    const namespace = slugOf(name);
    const row = {
      id: `package-${namespace}`,
      name: "packages/claude",
      inject: parts.hooks.length ? ["hooks"] : undefined,
      config: { root, namespace, ...parts },
    };
    layers.push({ source: root, operations: [{ insert: [row] }] });
  }
  return layers.map((layer) => ({ ...layer, source: `package ${name}` }));
}
