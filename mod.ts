/**
 * Tenon: the program when run, and the library when imported.
 * @module
 */
import { product } from "./bundles/product.ts";
import { main } from "./kernel/boot/main.ts";

export * from "tenon";

if (import.meta.main) Deno.exit(await main(product, Deno.args));
