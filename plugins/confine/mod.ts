/**
 * Confinement: a module runs in a child process that holds only its row's permissions, with a kernel of its own whose
 * services stand in for the host's. Nothing that the child says is trusted.
 * @module
 */
import type { Confine } from "../../kernel/boot/mod.ts";

/** What every confined plugin may inject. */
export const DEFAULT_SERVICES = ["tools", "systemPrompt", "commands", "fs"] as const;

/** The families of events that every confined plugin may hear. Any other takes `services: [family]`. */
export const DEFAULT_EVENTS = ["tools", "agent", "session", "app", "hmr"] as const;

export const confine: Confine = async (confinement) => (await import("./_host.ts")).confine(confinement);
