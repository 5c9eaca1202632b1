/** What a batch adds to the log of a task's session. */
import type { Json } from "tenon";

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The task has succeeded, its background work included, and this is its answer. */
    "task/done": { text: string; value?: Json };
  }
}
