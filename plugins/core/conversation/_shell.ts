/** `!command`: the person's own command. It is a call like the model's, so rules, the sandbox and undo all apply. */
import { TenonError } from "tenon";
import { frame, withoutColours } from "../../../lib/text/mod.ts";
import type { Agent } from "../agents/mod.ts";
import type { Command } from "../commands/mod.ts";
import { type Message, pluginMessage, textOf } from "../llm/mod.ts";

/** `!ls` is short for `/shell ls`, and is logged as that. */
export const SHELL = "shell";
/** A person is there to stop it, so it gets all the time that the tool allows. */
const TIMEOUT_MS = 2 ** 31 - 1;

const running = new WeakSet<Agent>();

/** The command in a line such as `!ls`. `![` opens an image in Markdown. */
export function commandIn(line: string): string | undefined {
  return /^!(?!\[\S)/.test(line) ? line.slice(1).trim() : undefined;
}

export function isShellRunning(agent: Agent): boolean {
  return running.has(agent);
}

export const shell: Command = {
  name: SHELL,
  description: "Run a command yourself, and show the model its output; !command for short",
  hint: "<command>",
  async execute({ agent, input, signal }) {
    if (!input) throw new TenonError("USAGE", "Type a command after it, as in !git status.");
    running.add(agent);
    try {
      const { output, isOk } = agent.status === "running"
        ? await run(agent, input, signal, (message) => agent.inject(message))
        : await runAsTurn(agent, input);
      if (isOk) return output;
      throw new TenonError("COMMAND_FAILED", output);
    } finally {
      running.delete(agent);
    }
  },
};

type Outcome = Awaited<ReturnType<typeof run>>;

/** In a turn of its own, what it changes is not taken for part of the model's last one. */
async function runAsTurn(agent: Agent, command: string): Promise<Outcome> {
  let outcome: Outcome = { output: "It did not run.", isOk: false };
  await agent.run(async ({ signal }) => {
    outcome = await run(agent, command, signal, (message) => agent.session.append("user/message", message));
    return { kind: "completed" };
  });
  return outcome;
}

async function run(
  agent: Agent,
  command: string,
  signal: AbortSignal,
  tell: (message: Message) => void,
): Promise<{ output: string; isOk: boolean }> {
  const queue = agent.ctx.get("tools")!.queue({ agent, signal, direct: true, byUser: true });
  const result = await queue.submit({ callId: SHELL, name: "bash", arguments: { command, timeoutMs: TIMEOUT_MS } });
  const output = withoutColours(textOf(result.content));
  tell(pluginMessage(SHELL, `The user ran a command.\n${frame("output", output, { command })}`, { command }));
  for (const message of result.additionalContexts) tell(message);
  return { output, isOk: !result.isError && !result.meta?.failure };
}
