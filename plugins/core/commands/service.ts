import { type Context, didYouMean, messageOf, Registry, TenonError } from "tenon";
import type { Command, CommandResult, Commands } from "./mod.ts";

export const name = "commands/service";

export function apply(ctx: Context<[]>): void {
  const commands = new Registry<Command>("command");

  ctx.provide("commands", (caller): Commands => {
    const list: Commands["list"] = (agent) =>
      commands.list((agent?.ctx ?? caller).scope).toSorted((a, b) => a.name < b.name ? -1 : 1);
    const find: Commands["find"] = (name, agent) => commands.get((agent?.ctx ?? caller).scope, name);
    return {
      register(command) {
        if (/^[a-z][a-z0-9_-]*$/.test(command.name)) return commands.add(caller, command.name, command);
        throw new TenonError(
          "INVALID_COMMAND",
          `Cannot register "${command.name}": a command is a lowercase word with no slash.`,
        );
      },
      list,
      find,
      async execute(agent, line, signal = new AbortController().signal) {
        // "/usr/bin is empty" is no command.
        const [, name, input = ""] = /^\/([a-z][a-z0-9_-]*)(?:\s+(.*))?$/s.exec(line.trimEnd()) ?? [];
        if (!name) return undefined;
        const command = find(name, agent);
        if (!command) {
          const names = list(agent).map((known) => `/${known.name}`);
          const hint = didYouMean(`/${name}`, names) ||
            ` There are ${names.join(", ")}. If this is for the model, start it with another word.`;
          return { ok: false, text: `There is no command /${name}.${hint}`, unknown: true };
        }
        agent.session.append("command/run", { name, input });
        const result: CommandResult = await Promise.try(() => command.execute({ agent, input, signal })).then(
          (text) => ({ ok: true, text: text ?? "" }),
          (error) => ({ ok: false, text: messageOf(error) }),
        );
        agent.session.append("command/done", { name, ...result });
        return result;
      },
    };
  });
}
