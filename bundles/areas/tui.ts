import type { Area } from "./mod.ts";

export const area: Area = {};
