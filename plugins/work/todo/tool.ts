import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { agentOf } from "../../core/tools/mod.ts";
import type { Todo } from "./mod.ts";

export const name = "todo/tool";
export const inject = ["tools"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "todo_write",
    kind: "manage",
    roles: { checklist: "todos" },
    description: "Replace your checklist. For work of several steps.",
    readOnly: true,
    isConcurrencySafe: () => false,
    parameters: z.object({
      todos: z.array(z.object({ content: z.string().trim(), status: z.enum(["pending", "in_progress", "completed"]) })),
    }),
    execute({ todos }, exec) {
      const seen = new Set<string>();
      for (const { content } of todos) {
        if (!content) throw new TenonError("INVALID_ARGS", "A todo is blank; give each one content.");
        if (seen.has(content)) throw new TenonError("INVALID_ARGS", `"${content}" is listed twice; list it once.`);
        seen.add(content);
      }
      agentOf(exec).session.append("todo/write", { todos });
      const count = (status: Todo["status"]): number => todos.filter((todo) => todo.status === status).length;
      return {
        todos,
        counts: { pending: count("pending"), inProgress: count("in_progress"), completed: count("completed") },
      };
    },
    output: {
      render: (_, { counts }) =>
        `${counts.pending} pending, ${counts.inProgress} in progress, ${counts.completed} completed.`,
    },
  });
}
