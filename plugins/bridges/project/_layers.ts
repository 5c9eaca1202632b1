/** The project's place among the layers. */
import { TenonError } from "tenon";
import { type Layer, readPatch, type Recipe } from "../../../kernel/boot/mod.ts";
import type { Location } from "../../policy/sandbox/mod.ts";
import { type Pins, review } from "./_review.ts";
import { fingerprintsOf } from "./_store.ts";
import { passedOver } from "./_words.ts";

/** What a run remembers between reloads. `--trust` is for the files as they were, not as the agent may leave them. */
const runs = new WeakMap<Recipe, { pins?: Pins; loaded: Set<string> }>();

export async function layersOf(
  recipe: Recipe,
  location: Location,
  warn: (message: string) => void,
  onFile: (path: string) => void,
): Promise<Layer[]> {
  const has = (flag: string) => recipe.flags.some(([name]) => name === flag);
  if (!runs.has(recipe)) {
    runs.set(recipe, { pins: has("trust") ? await pinsOf(location, recipe.home) : undefined, loaded: new Set() });
  }
  const { pins, loaded } = runs.get(recipe)!;
  const found = await review(location, recipe.home, pins, has("dump-config") ? undefined : "patch");

  const layers: Layer[] = [];
  for (const { status, source: { path, holds } } of found.files) {
    // To go on without it would drop its guards too.
    if (status === "changed" && loaded.has(path)) {
      throw new TenonError("INVALID_CONFIG", `${path} has changed since you trusted it; type /trust to apply it.`);
    }
    if (status !== "trusted") continue;
    loaded.add(path);
    // The row `project` loads the other files, so a dump names them there.
    if (holds.includes("patch")) layers.push(...await readPatch(path, true, onFile));
    else layers.push({ source: path, operations: [{ id: "project" }] });
  }
  if (pins) layers.push({ source: "--trust", operations: [{ id: "project", config: { pins } }] });
  const line = has("dump-config") && passedOver(found);
  if (line) warn(line);
  return layers;
}

async function pinsOf(location: Location, home: string): Promise<Pins> {
  const found = await review(location, home);
  const problem = found.files.find(({ problem }) => problem)?.problem;
  if (problem) throw new TenonError("INVALID_CONFIG", problem);
  return { [found.project]: fingerprintsOf(found) };
}
