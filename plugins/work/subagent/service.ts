import { type Context, Registry, TenonError } from "tenon";
import * as z from "zod";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import type { Agent, AgentOptions } from "../../core/agents/mod.ts";
import { parseModel, pluginMessage } from "../../core/llm/mod.ts";
import { projection } from "../../core/sessions/mod.ts";
import { Run } from "./_run.ts";
import { standInFor } from "./_stand_ins.ts";
import * as tools from "./_tools.ts";
import type { AgentFolder, SubagentInfo, SubagentProvider, SubagentRequest, SubagentResult, Subagents } from "./mod.ts";

export const name = "subagent/service";
export const inject = ["agents"] as const;
export const Config = z.object({
  maxDepth: z.int().min(0).default(3).describe("How deep subagents may nest"),
});

type Child = ReturnType<Subagents["listChildren"]>[number];
type Launch = (signal?: AbortSignal) => Promise<SubagentResult>;

/** A fork inherits no children. One that has not ended in the log, and is not running, died with its process. */
const childrenOf = projection(() => new Map<string, Child>(), (children, { type, seq, data }, { header }) => {
  if (seq < (header.seedLength ?? 0)) return children;
  if (type === "subagent/started") children.set(data.id, { ...data, callId: undefined, status: "aborted" });
  if (type === "subagent/ended") children.set(data.id, { ...children.get(data.id)!, status: data.stopReason });
  return children;
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const providers = new Registry<SubagentProvider>("subagent provider");
  const folders = new Registry<AgentFolder>("agent folder");
  const runs = new Map<string, Run>();
  const inJobs = new Set<string>();

  function providerOf(parent: Agent, name: string): SubagentProvider {
    const provider = providers.get(parent.ctx.scope, name) ??
      providers.get(parent.ctx.scope, name.toLowerCase().replaceAll(" ", "-")) ?? standInFor(name);
    if (provider) return provider;
    const known = providers.list(parent.ctx.scope).map(({ name }) => name).join(", ");
    throw new TenonError("SUBAGENT_PROVIDER", `There is no subagent provider "${name}". Use one of: ${known}.`);
  }

  /** Checks a request, and returns the function that runs its new child. */
  function prepare(request: SubagentRequest): { info: SubagentInfo; launch: Launch } {
    const { parent, prompt, model, callId } = request;
    const { delegationDepth, agentPreset } = parent.session.header;
    if (delegationDepth >= config.maxDepth) {
      throw new TenonError("SUBAGENT_DEPTH", `Subagents nest at most ${config.maxDepth} deep; do this work yourself.`);
    }
    const provider = providerOf(parent, request.provider ?? "spawn");
    const label = oneLine(request.label || prompt, 80);
    const info = { id: crypto.randomUUID(), label, provider: provider.name, callId };
    const options: AgentOptions = {
      id: info.id,
      origin: "subagent",
      parentSession: parent.id,
      delegationDepth: delegationDepth + 1,
      agentPreset,
      fork: provider.forks ? { id: parent.id, through: parent.session.latest("turn/end")?.seq ?? -1 } : undefined,
      config: model ? parseModel(model) : parent.config,
      async setup(child) {
        child.session.append("subagent/descriptor", { label, provider: provider.name });
        await provider.setup?.(child);
        await request.setup?.(child);
      },
    };
    return { info, launch: launcher(parent, info, options, prompt) };
  }

  function launcher(parent: Agent, info: SubagentInfo, options: AgentOptions, prompt: string): Launch {
    const setup = (child: Agent): unknown => {
      // Its authority rests on this, so no listener of `agent/setup` may have moved it.
      child.ctx.scope.parent = parent.ctx.scope;
      return options.setup?.(child);
    };
    return async (signal) => {
      signal?.throwIfAborted();
      const run = new Run(parent, info, { ...options, setup }, prompt);
      const stop = (): void => run.stop();
      runs.set(info.id, run);
      signal?.addEventListener("abort", stop);
      try {
        return await run.result;
      } finally {
        signal?.removeEventListener("abort", stop);
        runs.delete(info.id);
      }
    };
  }

  /** Returns the job's id. */
  function inBackground(parent: Agent, { id, label }: SubagentInfo, launch: Launch): string {
    const jobs = ctx.get("jobs");
    if (!jobs) throw new TenonError("NO_JOBS", "Background jobs are switched off; run a subagent in the foreground.");
    return jobs.start({
      owner: parent,
      kind: "subagent",
      label: `${label} (${id})`,
      awaited: true,
      async run({ signal, write }) {
        inJobs.add(id);
        const { output, stopReason, problem } = await launch(signal).finally(() => inJobs.delete(id));
        write(output);
        return { failed: stopReason !== "completed", detail: problem };
      },
    }).id;
  }

  async function followup(parent: Agent, id: string, message: string): Promise<void> {
    const child = childrenOf(parent.session).get(id);
    if (!child) throw new TenonError("SUBAGENT_NOT_FOUND", `"${id}" is no subagent of yours; see list_agents.`);
    for (let run; (run = runs.get(id));) {
      if (run.send(message)) return;
      await run.result.catch(() => {});
    }
    const { status: _, ...info } = child;
    const provider = providerOf(parent, info.provider);
    inBackground(parent, info, launcher(parent, info, { resume: id, setup: (it) => provider.setup?.(it) }, message));
  }

  function reportFrom({ id }: Agent, message: string): void {
    const run = runs.get(id);
    if (!run) throw new TenonError("SUBAGENT_NOT_FOUND", `"${id}" is no running subagent, so it has nobody to tell.`);
    const about = { id, label: run.info.label };
    const report = pluginMessage("subagent", `A subagent reports.\n${frame("report", message, about)}`, about);
    // A session that only runs programs has no model to wake.
    run.parent[run.parent.session.latest("request/header") ? "steer" : "inject"](report);
  }

  function interrupt(ancestor: Agent, id: string): boolean {
    const run = runs.get(id);
    let above = run?.parent;
    while (above && above !== ancestor) above = above.parent;
    if (!above && !childrenOf(ancestor.session).has(id)) {
      throw new TenonError("SUBAGENT_NOT_FOUND", `"${id}" is no subagent under you; see list_agents.`);
    }
    run?.stop();
    return run !== undefined;
  }

  ctx.on("agent/cancelled", ({ agent }) => {
    runs.get(agent.id)?.stop();
    // Those in the background are jobs, which stop or go on by their own rule.
    for (const [id, run] of runs) if (run.parent === agent && !inJobs.has(id)) run.stop();
  });
  ctx.effect(() => () => Promise.allSettled(Array.from(runs.values(), (run) => (run.stop(), run.result))));

  providers.add(ctx, "spawn", { name: "spawn" });
  providers.add(ctx, "fork", { name: "fork", forks: true });
  ctx.provide("subagents", (caller): Subagents => ({
    registerProvider: (provider) => providers.add(caller, provider.name, provider),
    providers: (agent) => providers.list((agent?.ctx ?? caller).scope),
    addFolder: (folder) => folders.add(caller, Symbol(), folder),
    folders: (agent) => folders.list((agent?.ctx ?? caller).scope),
    start: async (request) => await prepare(request).launch(request.signal),
    startContinuable(request) {
      const { info, launch } = prepare(request);
      return { subagentId: info.id, jobId: inBackground(request.parent, info, launch) };
    },
    followup,
    reportFrom,
    interrupt,
    listChildren: (parent) =>
      Array.from(childrenOf(parent.session).values(), (it) => runs.has(it.id) ? { ...it, status: "running" } : it),
  }));
  ctx.plugin(tools);
}
