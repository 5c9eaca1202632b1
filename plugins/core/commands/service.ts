import { type Context, didYouMean, messageOf, Registry, TenonError } from "tenon";
import { type Command, type CommandResult, type Commands, isCommandName } from "./mod.ts";

export const name = "commands/service";

/** What can only be meant as a command. "/usr/bin is empty" and "/Makefile is stale" are for the model. */
const SURELY_A_COMMAND = /^[a-z][a-z0-9_-]*(:[a-z0-9_-]+)*$/;

export function apply(ctx: Context<[]>): void {
  const commands = new Registry<Command>("command");
  const yielding = new Registry<Command>("command");

  ctx.provide("commands", (caller): Commands => {
    const find: Commands["find"] = (name, agent) => {
      const { scope } = agent?.ctx ?? caller;
      return commands.get(scope, name) ?? yielding.get(scope, name);
    };
    const list: Commands["list"] = (agent) => {
      const { scope } = agent?.ctx ?? caller;
      const unclaimed = yielding.list(scope).filter(({ name }) => !commands.get(scope, name));
      return [...commands.list(scope), ...unclaimed].sort((a, b) => a.name < b.name ? -1 : 1);
    };
    return {
      register(command) {
        if (isCommandName(command.name)) {
          return (command.yields ? yielding : commands).add(caller, command.name, command);
        }
        throw new TenonError(
          "INVALID_COMMAND",
          `Cannot register "${command.name}": a command is a lowercase word with no slash.`,
        );
      },
      list,
      find,
      async execute(agent, line, signal = new AbortController().signal) {
        const [, typed, input = ""] = /^\/(\S+)(?:\s+(.*))?$/s.exec(line.trimEnd()) ?? [];
        if (!typed) return undefined;
        if (meantBy(typed, list(agent)).length === 0) await agent.ctx.announce("command/missing", { agent, signal });
        const meant = meantBy(typed, list(agent));
        if (meant.length !== 1) return SURELY_A_COMMAND.test(typed) ? unknown(typed, meant, list(agent)) : undefined;
        const [command] = meant;
        const { name } = command;
        agent.session.append("command/run", { name, input });
        const result: CommandResult = await Promise.try(() => command.execute({ agent, input, signal })).then(
          (text) => ({ ok: true, text: text ?? "" }),
          (error) => ({ ok: false, text: signal.aborted && error === signal.reason ? "Stopped." : messageOf(error) }),
        );
        agent.session.append("command/done", { name, ...result });
        return result;
      },
    };
  });
}

/** For `/git:push`, OpenCode writes `/git/push`, and Claude Code `/mcp__git__push` if it is a server's prompt. */
function meantBy(typed: string, commands: readonly Command[]): Command[] {
  const wanted = typed.toLowerCase().replaceAll("/", ":").replace(/^mcp__(.+?)__/, "$1:");
  const exact = commands.filter(({ name }) => name === wanted);
  return exact.length ? exact : commands.filter(({ name }) => name.endsWith(`:${wanted}`));
}

function unknown(typed: string, meant: readonly Command[], all: readonly Command[]): CommandResult {
  const slashed = (commands: readonly Command[]) => commands.map(({ name }) => `/${name}`);
  const hint = meant.length ? ` Did you mean ${slashed(meant).join(" or ")}?` : didYouMean(`/${typed}`, slashed(all)) ||
    ` There are ${slashed(all).join(", ")}. If this is for the model, start it with another word.`;
  return { ok: false, text: `There is no command /${typed}.${hint}`, unknown: true };
}
