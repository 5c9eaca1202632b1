/** The model's checklist for the task in hand. It lives in the log alone. */
import type { SessionEvent } from "../../core/sessions/mod.ts";

export interface Todo {
  content: string;
  status: "pending" | "in_progress" | "completed";
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The whole list, which replaces the last. */
    "todo/write": { todos: readonly Todo[] };
  }
}

/** The list to show after `event`; a new turn clears it. Start from `[]`. */
export function foldTodos(todos: readonly Todo[], event: SessionEvent): readonly Todo[] {
  if (event.type === "todo/write") return event.data.todos;
  return event.type === "turn/start" && todos.length ? [] : todos;
}
