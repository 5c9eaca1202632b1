/**
 * Confinement: a module runs in a child process that holds only its row's permissions, with a kernel of its own whose
 * services stand in for the host's. Nothing that the child says is trusted.
 * @module
 */

export { confine, DEFAULT_EVENTS, DEFAULT_SERVICES } from "./_host.ts";
