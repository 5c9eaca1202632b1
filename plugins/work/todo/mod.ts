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

/** The list to show after `event`. A new turn clears one that is done. Start from `[]`. */
export function foldTodos(todos: readonly Todo[], { type, data }: SessionEvent): readonly Todo[] {
  if (type === "todo/write") return data.todos;
  const isOver = type === "turn/start" && todos.length > 0 && todos.every(({ status }) => status === "completed");
  return isOver ? [] : todos;
}
