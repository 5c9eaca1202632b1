/** Brings in every definition, so that a plugin checked alone sees all services and events. */
import type {} from "../bundles/product.ts";
