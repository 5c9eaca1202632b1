/** Any ACP agent as a subagent. It is a loop like any other, so its session, cancellation and follow-ups are the usual. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent, Turn } from "../../core/agents/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type { TurnEnd } from "../../core/sessions/mod.ts";
import type { Process } from "../../machines/subprocess/mod.ts";
import { withBans } from "../../policy/sandbox/mod.ts";

export const name = "subagent/acp";
export const inject = ["subprocess", "tools"] as const;
export const Config = z.object({
  provider: z.string().default("acp").describe("The name that the model chooses it by"),
  description: z.string().default("another coding agent").describe("Tells the model when to choose it"),
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}).describe("It inherits no secret, so give its key here"),
  network: z.boolean().default(false).describe("Lets it reach its model even when its parent has no network"),
  writable: z.array(z.string().regex(/^([A-Za-z]:)?[\\/]/, "must be an absolute path")).default([]).describe(
    "Absolute folders for its own state",
  ),
});

type Host = Context<typeof inject>;
type Settings = z.infer<typeof Config>;

export function apply(ctx: Host, config: Settings): void {
  ctx.inject(["subagents"], ({ subagents }) =>
    subagents.registerProvider({
      name: config.provider,
      description: config.description,
      setup(child) {
        // Its tools are its own, and no mask or guard sees them: it is as powerful as a command.
        if (!ctx.tools.get("bash", child) || ctx.get("planMode")?.get(child)) {
          throw new TenonError(
            "SUBAGENT_DENIED",
            `"${config.provider}" needs a parent that has bash and is not in plan mode; leave out provider.`,
          );
        }
        child.ctx.get("agents")!.registerLoop((turn) => runTurn(ctx, config, turn));
      },
    }));
}

/** A turn is one step and one process, which is told the conversation so far. */
async function runTurn(ctx: Host, config: Settings, { agent, turn, signal, claim }: Turn): Promise<TurnEnd> {
  const { session } = agent;
  const messages = claim();
  const at = { turn, step: 1 };
  const entry = await agent.ctx.waterfall(
    "agent/pre-step",
    { ...at, agent, signal, messages },
    () => ({ kind: "enter", messages }),
  );
  if (entry.kind === "reject") return { kind: "blocked", message: entry.message };
  const earlier = session.deriveMessages().map(({ role, content }) => frame("earlier", textOf(content), { role }));
  session.append("step/start", at);
  for (const message of entry.messages) session.append("user/message", message);
  const prompt = [...earlier, ...entry.messages.map(({ content }) => textOf(content))].join("\n\n");

  const { converse } = await import("./_acp_client.ts");
  await using _covered = await ctx.get("checkpoints")?.cover(agent);
  const { text, end } = await converse(await spawn(ctx, config, agent), config.command, agent.cwd, prompt, signal);
  const source = { kind: "model", provider: "acp", model: config.provider } as const;
  if (text) {
    session.append("assistant/message", {
      ...at,
      message: { id: crypto.randomUUID(), role: "assistant", content: [{ type: "text", text }], source },
    });
  }
  return end;
}

async function spawn(ctx: Host, { command, args, env, network, writable }: Settings, agent: Agent): Promise<Process> {
  let argv = [command, ...args];
  const policy = ctx.subprocess.remote ? undefined : ctx.get("sandboxPolicy")?.resolve({ agent });
  const temp = policy?.temp;
  if (policy?.bounds) {
    const bounds = await withBans(policy);
    const sandbox = ctx.get("sandbox");
    if (!sandbox) throw new TenonError("SANDBOX_UNAVAILABLE", `Cannot confine ${command}: enable the row "sandbox".`);
    const own = { network: network || bounds.network, writable: [...bounds.writable, ...writable] };
    argv = await sandbox.confine(argv, { ...bounds, ...own });
  }
  return ctx.subprocess.spawn({ argv, cwd: agent.cwd, env: { ...temp && { TMPDIR: temp }, ...env }, stdin: "piped" });
}
