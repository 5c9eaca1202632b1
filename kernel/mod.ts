/**
 * The kernel: fibers and effects, services, scopes and events. It knows no model, tool or file, and runs unchanged in
 * a browser. Plugins import it as `tenon`.
 * @module
 */

export { type Context, createRoot, type Root } from "./context.ts";
export type { Disposer } from "./effects.ts";
export { codeOf, didYouMean, messageOf, TenonError } from "./errors.ts";
export { cascade, type Listener } from "./events.ts";
export { configure, type Fiber, type FiberState, type MountOptions, type Plugin } from "./fiber.ts";
export { inert } from "./inert.ts";
export { deepFreeze, isRecord, type Json, type JsonObject, snapshot } from "./json.ts";
export { describeIssues, type JsonSchema, jsonSchemaOf, type Schema } from "./schema.ts";
export { Registry, Scope } from "./scope.ts";

/** Service name to contract. Definitions fill this map and the two below through `declare module "tenon"`. */
// deno-lint-ignore no-empty-interface
export interface Services {}

/** Event name to payload, for `emit` and `serial`. */
// deno-lint-ignore no-empty-interface
export interface Events {}

/** Waterfall name to signature: the arguments that listeners get before `next`, and the decision they reach. */
// deno-lint-ignore no-empty-interface
export interface Waterfalls {}
