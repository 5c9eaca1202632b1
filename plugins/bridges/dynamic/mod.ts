/** Plugins that an agent writes for itself. They run confined, in its own scope. */
import type { Kind } from "../../../kernel/boot/mod.ts";

/** One version of a plugin. */
export interface Definition {
  name: string;
  code: string;
  /** Paths are absolute. */
  permissions: Partial<Record<Kind | "services", readonly string[]>>;
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    "plugin/defined": Definition;
    "plugin/undefined": { name: string };
  }
}
