/** `tenon code FILE`: a program that no model wrote, through the whole policy chain, as a logged session. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { inert, print, printError } from "../kernel/boot/mod.ts";
import { type Agent, type AgentOptions, workingFolder } from "../plugins/core/agents/mod.ts";
import { readOutputSchema } from "../plugins/core/answers/mod.ts";
import { startOptions } from "../plugins/core/conversation/mod.ts";
import { countRequests, describeBill, resultUsage } from "../plugins/core/tokens/mod.ts";
import { MAX_PROGRAM_LENGTH, TOO_LONG } from "./_bridge.ts";
import { declarationFile } from "./_declarations.ts";
import { readText } from "./_input.ts";
import { showProgress } from "./_progress.ts";
import { misfitOf, performProgram, readyForPrograms } from "./_session.ts";

export const name = "codemode/command";
export const inject = ["app", "agents", "sessions", "tools", "codeRuntime"] as const;
export const Config = z.object({
  json: z.boolean().default(false).describe("Print the session's events as JSON Lines, then the result"),
  dryRun: z.boolean().default(false).describe("Print the diff that the program would make, and change nothing"),
  types: z.boolean().default(false).describe("Print the declarations of what a program can use, and run nothing"),
  outputSchema: z.string().optional().describe("A file with the JSON Schema that the program's value must fit"),
  resume: z.string().optional(),
  fork: z.string().optional(),
});

type Ctx = Context<typeof inject>;
type Settings = z.infer<typeof Config>;

const PROGRAM_LIMIT = { length: MAX_PROGRAM_LENGTH, message: TOO_LONG };
const STDIN_LIMIT = { length: 32 * 2 ** 20, message: "it is over 32 MiB; split it, and run the program on each part." };

export function apply(ctx: Ctx, config: Settings): void {
  if (!config.types) ctx.codeRuntime.warm();
  ctx.app.run((signal) => config.types ? printTypes(ctx) : runFile(ctx, config, signal));
}

async function printTypes(ctx: Ctx): Promise<number> {
  if (ctx.app.args.length) throw new TenonError("USAGE", "--types runs no program: tenon code --types > tenon.d.ts");
  const agent = await ctx.agents.create({ origin: "code" });
  await ctx.get("mcp")?.ready(agent);
  print(await declarationFile(ctx.tools, ctx.tools.list(agent)));
  await agent.dispose();
  return 0;
}

async function runFile(ctx: Ctx, config: Settings, signal: AbortSignal): Promise<number> {
  const [file, ...args] = ctx.app.args;
  if (!file) throw new TenonError("USAGE", "Name one program: tenon code FILE [ARG...], or - for stdin.");
  if (config.outputSchema && config.dryRun && !config.json) {
    throw new TenonError("USAGE", "stdout cannot be both one JSON value and a diff; add --json to get the two.");
  }
  const open = () => file === "-" ? Deno.stdin : Deno.open(file);
  const code = await readText(open, `the program ${file}`, PROGRAM_LIMIT, signal);
  const schema = config.outputSchema ? await readOutputSchema(ctx.app.cwd, config.outputSchema) : undefined;

  const billSoFar = countRequests(ctx);
  const agent = await openSession(ctx, config);
  signal.throwIfAborted();
  signal.addEventListener("abort", () => agent.cancel({ kind: "user" }));
  if (!agent.session.latest("session/title")) agent.session.append("session/title", { title: `tenon code ${file}` });
  const dry = config.dryRun ? await startDryRun(ctx, agent) : undefined;
  const progress = Deno.stderr.isTerminal() && !config.json ? showProgress(ctx, billSoFar) : undefined;
  giveInput(ctx, agent, { file, args, progress });
  const ending = await performProgram(ctx, agent, code, args).finally(() => progress?.[Symbol.dispose]());
  const problem = ending.problem ?? (schema && await misfitOf(ending.value, schema, "--output-schema"));
  const diff = await dry?.diff();
  const patch = diff?.patches.join("");
  await agent.dispose();

  const { text, logs = [] } = ending;
  const value = schema && !problem ? ending.value : undefined;
  if (config.json) {
    const usage = resultUsage(await billSoFar());
    const result = { type: "result", ok: !problem, sessionId: agent.id, text, value, patch, usage, error: problem };
    print(`${JSON.stringify(result)}\n`);
  } else if (schema) {
    const remarks = problem ? text : logs.join("\n");
    if (remarks) printError(remarks);
    if (!problem) print(`${JSON.stringify(value)}\n`);
  } else {
    const output = (text && text.replace(/\n?$/, "\n")) + (patch ?? "");
    print(Deno.stdout.isTerminal() ? inert(output) : output);
  }
  if (diff) {
    ctx.warn(
      [`dry run: ${diff.summary.replace("changed", "would change") || "no file would change"}.`, ...diff.warnings]
        .join("\n"),
    );
  }
  if (problem) ctx.warn(problem);
  if ((problem || dry) && agent.session.latest("code/answered") && !ctx.sessions.ephemeral) {
    // Where a `#!` line ends in `--`, the flag would be the program's.
    ctx.warn(
      `to run it again without paying twice for the answers so far: tenon code --resume ${agent.id} ${file} ...`,
    );
  }
  const bill = progress && await billSoFar();
  if (bill?.usage.outputTokens) printError(describeBill(bill));
  return problem ? 1 : 0;
}

/** A new session, or one that goes on from an earlier run with that run's answers and store. */
async function openSession(ctx: Ctx, config: Settings): Promise<Agent> {
  const setup: AgentOptions["setup"] = (agent) => {
    const { id, session } = agent;
    if (session.header.origin !== "code") {
      throw new TenonError("USAGE", `Session ${id} is no run of tenon code. To start from a copy of it: --fork ${id}.`);
    }
    // The program's paths would lead into the other folder.
    if ((config.resume || config.fork) && agent.cwd !== workingFolder(ctx)) {
      throw new TenonError(
        "USAGE",
        `Session ${config.resume ?? config.fork} ran in ${agent.cwd}; go on with it there.`,
      );
    }
    readyForPrograms(ctx, agent);
  };
  let mainId: string | undefined;
  ctx.on("agent/setup", ({ agent }) => void (mainId ??= agent.id), { prepend: true });
  if (config.json) {
    ctx.on("session/event", ({ session, event }) => session.id === mainId && print(`${JSON.stringify(event)}\n`));
  }
  return await ctx.agents.create({ ...await startOptions(ctx, config), origin: "code", delegationDepth: 0, setup });
}

function giveInput(
  ctx: Ctx,
  agent: Agent,
  { file, args, progress }: { file: string; args: string[]; progress?: Disposable },
): void {
  let text: Promise<string> | undefined;
  function stdin(signal: AbortSignal): Promise<string> {
    if (file === "-") throw new TenonError("USAGE", "stdin held the program itself. Put the program in a file.");
    if (!text && Deno.stdin.isTerminal()) {
      // It would be drawn over what is typed.
      progress?.[Symbol.dispose]();
      ctx.warn("reading stdin from the terminal; end it with Ctrl-D.");
    }
    return text ??= readText(() => Deno.stdin, "stdin", STDIN_LIMIT, signal);
  }
  ctx.on(
    "code/input",
    (exec, next) => exec.agent === agent && !exec.parent ? { args, stdin, stderr: printError } : next(),
  );
}

async function startDryRun(ctx: Ctx, agent: Agent) {
  const checkpoints = ctx.get("checkpoints");
  if (!checkpoints) throw new TenonError("INVALID_CONFIG", '--dry-run needs the row "checkpoints"; enable it.');
  const stop = ctx.on("tools/result", ({ exec }) => {
    if (ctx.tools.get(exec.name, agent)?.kind !== "run") return;
    ctx.warn("dry run: commands run read-only on the real files, and do not see the staged writes.");
    stop();
  });
  return await checkpoints.dryRun(agent);
}
