/** The service proper. It loads with the first change, so a run that only reads pays nothing. */
import { messageOf } from "tenon";
import { realPath, within } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import { agentOf, type Execution, textIn, type Tool } from "../../core/tools/mod.ts";
import { checkoutOf, denier, locate } from "../../policy/sandbox/mod.ts";
import { DryRun } from "./_dry_run.ts";
import { repositoryOf } from "./_entries.ts";
import { CHECKPOINT_ID, type Ctx, Folders, type Settings } from "./_folders.ts";
import { dangerOf, lossFrom } from "./_gaps.ts";
import { History, SOURCE } from "./_history.ts";
import { Recorder } from "./_recorder.ts";
import type { Savepoint, Target } from "./mod.ts";

export class Engine {
  #ctx: Ctx;
  #folders: Folders;
  #history: History;
  #dryRun?: DryRun;
  #opening = new WeakMap<Agent, Promise<Recorder>>();
  #recorders = new Map<Agent, Recorder>();

  constructor(ctx: Ctx, settings: Settings) {
    this.#ctx = ctx;
    this.#folders = new Folders(ctx, settings);
    this.#history = new History(ctx, this.#folders);
  }

  /** Of an agent whose family has changed something. */
  recorderOf(agent: Agent | undefined): Recorder | undefined {
    return agent && this.#recorders.get(rootOf(agent));
  }

  /** Does a session's first, slow look while the model is still writing its call, which reports any failure. */
  async warm(agent: Agent, willScan: boolean): Promise<void> {
    if (this.#dryRun || this.#opening.has(rootOf(agent)) || this.#ctx.sandboxPolicy.mode(agent) === "read-only") return;
    await this.#open(agent).then((recorder) => recorder.lookAhead(willScan), () => {});
  }

  /** Resolves once what the call may change is kept. */
  async before(exec: Execution, tool: Tool): Promise<void> {
    if (this.#dryRun) return;
    const ctx = this.#ctx;
    const policy = ctx.sandboxPolicy.resolve(exec);
    const name = tool.kind === "change" ? textIn("path", tool, exec.arguments) : undefined;
    if (name === undefined) {
      if (tool.sandboxed && policy.mode === "read-only") return;
      const recorder = await this.#open(agentOf(exec));
      return await recorder.beforeAnything(exec, exec, textIn("command", tool, exec.arguments));
    }
    // The call itself says what is wrong with its path.
    const real = await locate(ctx, policy, name).catch(() => undefined);
    if (!real || denier(ctx, exec, "write")(real) || (policy.temp && within(policy.temp, real))) return;
    await (await this.#open(agentOf(exec))).beforeChange(exec, real);
  }

  /** Why a command should ask first, if it should. */
  async risk(exec: Execution, command: string): Promise<string | undefined> {
    const danger = dangerOf(command);
    const policy = this.#ctx.sandboxPolicy.resolve(exec);
    if ((!danger.files && !danger.history) || policy.mode === "read-only") return undefined;
    const recorder = await this.#open(agentOf(exec));
    const { workspace } = recorder;
    // Only a scan can tell what is too large.
    await recorder.beforeAnything(danger, exec, command);
    recorder.after(danger);
    const { commonDir } = danger.history && !workspace.uncovered && checkoutOf(workspace.root) || {};
    const isBare = commonDir && !within(workspace.root, commonDir) && !repositoryOf(commonDir);
    const loss = isBare
      ? "the git repository is a bare one, outside the workspace"
      : lossFrom(command, danger, workspace);
    return loss && `it may destroy work, and undo could not take that back: ${loss}`;
  }

  async cover(agent: Agent): Promise<AsyncDisposable> {
    const recorder = await this.#open(agent);
    const work = {
      [Symbol.asyncDispose]() {
        recorder.after(work);
        return recorder.flush();
      },
    };
    await recorder.beforeAnything(work);
    return work;
  }

  async startDryRun({ cwd }: Agent): Promise<DryRun> {
    return this.#dryRun ??= new DryRun(this.#ctx, await this.#folders.workspaceAt(cwd));
  }

  async changedBy(program: Execution): Promise<string | undefined> {
    return this.#dryRun?.changed() ?? await this.recorderOf(program.agent)?.changedBy(program);
  }

  async savepoint(program: Execution): Promise<Savepoint> {
    if (this.#dryRun) return this.#dryRun.savepoint();
    const recorder = await this.#open(agentOf(program));
    return recorder.savepoint(program, (real) => denier(this.#ctx, program, "write")(real));
  }

  /** With all that this process has yet to record of the target. */
  async history(target: Target): Promise<History> {
    for (const [agent, recorder] of this.#recorders) {
      if ("folder" in target || agent.id === target.id) await recorder.flush();
    }
    return this.#history;
  }

  async news({ session }: Agent): Promise<Message[]> {
    try {
      const news = await this.#history.news(session);
      return news ? [pluginMessage(SOURCE, news.text, { undone: news.undone })] : [];
    } catch (error) {
      this.#ctx.warn(`Cannot tell whether anything was undone: ${messageOf(error)}`);
      return [];
    }
  }

  forget(orphans: (pattern: RegExp) => string[]): Promise<void> {
    return this.#folders.drop(orphans(CHECKPOINT_ID));
  }

  discard(cwd: string): Promise<void> {
    return this.#folders.discard(cwd);
  }

  async close(): Promise<void> {
    await Promise.all(this.#recorders.values().map((recorder) => recorder.close()));
    this.#recorders.clear();
    await this.#folders.close();
  }

  #open(member: Agent): Promise<Recorder> {
    const agent = rootOf(member);
    return this.#opening.getOrInsertComputed(agent, async () => {
      const workspace = await this.#folders.workspaceAt(agent.cwd).catch((error) => {
        this.#opening.delete(agent);
        throw error;
      });
      if (this.#ctx.fs.remote) workspace.uncovered = "they run on another machine";
      else if (within(workspace.root, realPath(userHome()))) workspace.uncovered = "the workspace is a home folder";
      const recorder = new Recorder(this.#ctx, agent, this.#folders, workspace);
      this.#recorders.set(agent, recorder);
      agent.ctx.effect(() => () => this.#recorders.delete(agent) ? recorder.close() : undefined);
      return recorder;
    });
  }
}
