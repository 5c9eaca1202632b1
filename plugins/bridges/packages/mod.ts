/** Packages: bundles that `tenon plugin add` has installed. */
import type { LayerSource } from "../../../kernel/boot/mod.ts";

export const packageLayers: LayerSource = () => Promise.resolve([]);
