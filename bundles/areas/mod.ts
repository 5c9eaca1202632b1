import type { Product, Row } from "../../kernel/boot/mod.ts";

/** One area's share of the product. `base` holds the rows that it adds to the bundle of that name. */
export type Area = Partial<Omit<Product, "version" | "defaults">> & { base?: readonly Row[] };
