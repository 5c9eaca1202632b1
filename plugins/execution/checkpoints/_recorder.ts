/** Keeps the checkpoints of one agent and its subagents: it decides when windows open and close. */
import { codeOf, messageOf, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import { net, ownNet } from "./_entries.ts";
import type { Ctx, Folders } from "./_folders.ts";
import { gapsOf, ignoredAtRisk } from "./_gaps.ts";
import { namesOf } from "./_patch.ts";
import { restore } from "./_restore.ts";
import { Turn } from "./_turn.ts";
import { listed, report } from "./_words.ts";
import type { Workspace } from "./_workspace.ts";
import type { Savepoint } from "./mod.ts";

/** Commands that follow each other more closely than this, or than a scan takes, share a window. */
const LINGER_MS = 20;
/** A window may open on a look that is this old. An edit of the user's in between counts as one during the command. */
const LOOK_AHEAD_MS = 100;

/** A place among a turn's changes. */
interface Mark {
  turn: Turn;
  start: number;
  uncovered: number;
}

/** Calls that change a file each, and share a window, which is open until the last of them has ended. */
interface Group {
  parent?: Execution;
  paths: string[];
  unfinished: number;
  window: Promise<string>;
}

export class Recorder {
  readonly workspace: Workspace;
  #ctx: Ctx;
  #agent: Agent;
  #folders: Folders;
  #queue: Promise<unknown> = Promise.resolve();
  #turn?: Turn;
  /** The window on the whole workspace, and the work that keeps it open. */
  #window?: string;
  #running = new Set<unknown>();
  #jobs = new Set<string>();
  #groups = new Map<Execution, Group>();
  /** The group whose window is yet to open, and which further calls of its program may join. */
  #forming?: Group;
  /** The programs that are running, and where among their turn's changes each began. */
  #programs = new Map<Execution, Mark>();
  /** How many calls have run with no window. */
  #uncovered = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #lookedAheadAt = -Infinity;

  constructor(ctx: Ctx, agent: Agent, folders: Folders, workspace: Workspace) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.#folders = folders;
    this.workspace = workspace;
  }

  /** Reads the journal and, if commands are to come, scans, so that the first call need not. That reports a failure. */
  async lookAhead(willScan: boolean): Promise<void> {
    const { workspace } = this;
    const look = async () => {
      await workspace.observe();
      this.#lookedAheadAt = performance.now();
    };
    const work = () => workspace.use(() => willScan ? this.#ifCovered(look) : undefined);
    await this.#inOrder(work).catch(() => {});
  }

  /** Before a call that changes one file. */
  async beforeChange(exec: Execution, real: string): Promise<void> {
    const group = exec.parent && this.#forming?.parent === exec.parent ? this.#forming : this.#newGroup(exec);
    group.paths.push(this.workspace.relative(real));
    await group.window;
    group.unfinished++;
    this.#groups.set(exec, group);
  }

  #newGroup(exec: Execution): Group {
    const window = this.#prepare(exec, async (turn) => {
      stopForming();
      const [path, ...others] = group.paths;
      const id = await this.workspace.open(turn, { path, others: others.length ? others : undefined });
      turn.collect();
      return id;
    });
    const group: Group = this.#forming = { parent: exec.parent, paths: [], unfinished: 0, window };
    const stopForming = (): void => {
      if (this.#forming === group) this.#forming = undefined;
    };
    window.catch(stopForming);
    return group;
  }

  /** Before work that may change anything. `work` is what `after` will be given. */
  beforeAnything(work: unknown, exec?: Execution, command?: string): Promise<void> {
    return this.#prepare(exec, async (turn) => {
      clearTimeout(this.#timer);
      this.#window ??= await this.#openWide(turn, command);
      if (!this.#window) this.#uncovered++;
      else if (command) await this.workspace.include(ignoredAtRisk(command, this.workspace));
      this.#running.add(work);
    });
  }

  /** Any call has ended, hooks and all. */
  after(work: unknown): void {
    const exec = work as Execution;
    const group = this.#groups.get(exec);
    this.#groups.delete(exec);
    if (group && --group.unfinished > 0) return;
    if (!group && !this.#running.has(work) && !this.#programs.has(exec)) return;
    this.#inBackground(async () => {
      this.#programs.delete(exec);
      this.#running.delete(exec);
      if (group) await this.workspace.close(await group.window);
      // The call's own card shows that change.
      if (group && exec.direct && exec.agent === this.#agent) this.#turn!.skip();
      else this.#settleSoon();
    });
  }

  /** A job keeps the window open for the rest of its turn. After that, its changes cannot be told from a person's. */
  onJob(key: string, isLive: boolean): void {
    if (isLive && this.#running.size) this.#jobs.add(key);
    else if (!isLive && this.#jobs.delete(key)) this.#settleSoon();
  }

  /** Records and logs all that the turn has changed. It never rejects. */
  endTurn(isOver: boolean): Promise<void> {
    if (isOver) this.#jobs.clear();
    return this.#inBackground(async () => {
      this.#lookedAheadAt = -Infinity;
      await this.#settle();
      await this.#turn?.show();
      if (await this.#turn?.total()) await this.#folders.trim(this.workspace);
    });
  }

  /** The agent has stopped for good. */
  close(): Promise<void> {
    this.#running.clear();
    return this.endTurn(true);
  }

  /** Resolves when what was under way has been recorded. */
  flush(): Promise<void> {
    return this.#inBackground(() => this.#settle());
  }

  async savepoint(program: Execution, denial: (real: string) => string | undefined): Promise<Savepoint> {
    const { workspace } = this;
    const { turn, start, uncovered } = await this.#prepare(program, (turn) => this.#mark(turn));
    const since = Date.now();
    const rollBack = async () => {
      await this.#settle();
      const { changes } = ownNet(turn.changes.slice(start));
      const outcome = await workspace.use(() => restore(workspace, changes, { owner: turn.id, since, denial }));
      if (this.#uncovered > uncovered) outcome.left.push({ path: "what commands did", reason: workspace.uncovered! });
      return report("Rolled back", outcome);
    };
    return { rollBack: () => this.#inOrder(rollBack) };
  }

  changedBy(program: Execution): Promise<string | undefined> {
    return this.#inOrder(async () => {
      const mark = this.#programs.get(program);
      if (!mark) return undefined;
      await this.#settle();
      const names = listed(namesOf(net(mark.turn.changes.slice(mark.start))));
      return [names, this.#uncovered > mark.uncovered && "whatever its commands did"].filter(Boolean).join(", and ");
    });
  }

  /** A change that cannot be kept does not happen. */
  #prepare<T>(exec: Execution | undefined, open: (turn: Turn) => Promise<T>): Promise<T> {
    return this.#inOrder(async () => {
      const turn = await this.#currentTurn();
      for (let program = exec?.parent; program && !this.#programs.has(program); program = program.parent) {
        this.#programs.set(program, await this.#mark(turn));
      }
      return await open(turn);
    }).catch((cause) => {
      const problem = `No checkpoint could be kept, so nothing was changed: ${messageOf(cause)}. ` +
        'Free some disk space, or disable the row "checkpoints".';
      throw new TenonError("CHECKPOINT_FAILED", problem, { cause });
    });
  }

  async #mark(turn: Turn): Promise<Mark> {
    await this.#settle();
    return { turn, start: await this.workspace.use(() => turn.changes.length), uncovered: this.#uncovered };
  }

  async #currentTurn(): Promise<Turn> {
    const turn = this.#agent.session.latest("turn/start")?.data.turn ?? 0;
    if (this.#turn?.turn === turn) return this.#turn;
    const wasOpen = await this.#closeWide();
    await this.#turn?.show();
    this.#turn = new Turn(this.#ctx, this.#agent, this.workspace, turn);
    // A subagent's command is still running.
    if (wasOpen && this.#running.size) this.#window = await this.#openWide(this.#turn);
    return this.#turn;
  }

  /** `undefined` where the workspace cannot be scanned. */
  async #openWide(turn: Turn, command?: string): Promise<string | undefined> {
    const { workspace } = this;
    const isObserved = performance.now() - this.#lookedAheadAt < LOOK_AHEAD_MS;
    this.#lookedAheadAt = -Infinity;
    const window = await this.#ifCovered(() => workspace.open(turn, { command: command?.slice(0, 2000) }, isObserved));
    this.#say(gapsOf(workspace));
    return window;
  }

  /** Runs what scans, unless the workspace is too large for that, or turns out to be. */
  async #ifCovered<T>(scan: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.workspace.uncovered ? undefined : await scan();
    } catch (error) {
      if (codeOf(error) !== "TOO_LARGE_TO_COVER") throw error;
      this.workspace.uncovered = messageOf(error);
    }
  }

  async #closeWide(): Promise<boolean> {
    const window = this.#window;
    this.#window = undefined;
    if (window) await this.workspace.close(window);
    return window !== undefined;
  }

  /** Brings the turn's changes up to date. */
  async #settle(): Promise<void> {
    clearTimeout(this.#timer);
    const isBusy = this.#running.size > 0 || this.#jobs.size > 0;
    if (isBusy && this.#window) await this.workspace.use(() => this.workspace.observe());
    else await this.#closeWide();
  }

  #settleSoon(): void {
    clearTimeout(this.#timer);
    const catchUp = () => this.#inBackground(() => this.#catchUp());
    this.#timer = setTimeout(catchUp, Math.max(LINGER_MS, this.workspace.scanMs));
  }

  /** A program's changes are shown together, at its end. */
  async #catchUp(): Promise<void> {
    if (this.#running.size) return;
    await this.#settle();
    if (this.#programs.size === 0) await this.#turn?.show();
  }

  #say(text: string | undefined): void {
    const { session, ctx } = this.#agent;
    if (!text || session.latest("checkpoint/gap")?.data.text === text) return;
    session.append("checkpoint/gap", { text });
    // Where a person can be asked, the log is in front of them.
    if (ctx.listeners("approval/request").length === 0) this.#ctx.warn(text);
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #inBackground(work: () => Promise<void>): Promise<void> {
    return this.#inOrder(work).catch((error) =>
      this.#ctx.warn(`Cannot record the latest changes yet: ${messageOf(error)}`)
    );
  }
}
