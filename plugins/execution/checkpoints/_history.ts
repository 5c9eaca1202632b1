/** Undo, redo, rewind and diff: what is done with checkpoints once they are kept. */
import { TenonError } from "tenon";
import type { Agent, AgentOptions } from "../../core/agents/mod.ts";
import { cwdOf, projection, type SessionView } from "../../core/sessions/mod.ts";
import { workTreeOf } from "../../machines/fs/mod.ts";
import { matters, net, ownNet } from "./_entries.ts";
import type { Ctx, Folders } from "./_folders.ts";
import { diffOf, namesOf, overviewOf } from "./_patch.ts";
import { type Outcome, restore } from "./_restore.ts";
import { hasChanges, isAskedFor, losses, lostTurns, nextToRedo, standing, standingIn } from "./_standing.ts";
import type { Checkpoint } from "./_store.ts";
import { listed, report } from "./_words.ts";
import type { Workspace } from "./_workspace.ts";
import {
  type Diff,
  type DiffOptions,
  type Restored,
  type Review,
  type RewindPart,
  rewindPoints,
  type Rewound,
  type Target,
} from "./mod.ts";

/** The `plugin` of the messages that tell the model of an undo. Their data has `undone`, the checkpoints that are. */
export const SOURCE = "checkpoints";

/** The turn of each checkpoint that a log cites. A fork cites those that it inherited. */
const citedBy = projection(
  () => new Map<string, number>(),
  (cited, { type, data }) => type === "checkpoint/start" ? cited.set(data.checkpoint, data.turn) : cited,
);
const toldOf = projection((): readonly string[] => [], (told, { type, data }) => {
  const source = type === "user/message" && data.source;
  return source && source.kind === "plugin" && source.plugin === SOURCE ? source.data!.undone as string[] : told;
});

export class History {
  #ctx: Ctx;
  #folders: Folders;

  constructor(ctx: Ctx, folders: Folders) {
    this.#ctx = ctx;
    this.#folders = folders;
  }

  undo(target: Target, turn?: number): Promise<Restored> {
    return this.#with(target, async (checkpoints, workspace) => {
      const changing = checkpoints.filter(hasChanges);
      const at = changing.findLastIndex(({ undone }) => !undone);
      const [latest, lastUndone] = [changing[at], changing[at + 1]];
      // The person may since have put right what the last undo had to leave.
      if (lastUndone && isAskedFor(lastUndone, turn) && standing(lastUndone).some(matters)) {
        const outcome = await this.#restore(workspace!, lastUndone, true);
        if (turn || outcome.done.some(matters)) return report(`Undid ${nameOf(lastUndone, target)}`, outcome);
      }
      if (!latest) throw nothingToUndo(target, checkpoints);
      if (!isAskedFor(latest, turn)) throw notNext("undo", turn!, latest);
      return report(`Undid ${nameOf(latest, target)}`, await this.#restore(workspace!, latest, true));
    });
  }

  redo(target: Target, turn?: number): Promise<Restored> {
    return this.#with(target, async (checkpoints, workspace) => {
      const latest = nextToRedo(checkpoints);
      if (!latest) throw nothingToRedo(target, workspace);
      if (!isAskedFor(latest, turn)) throw notNext("redo", turn!, latest);
      return report(`Redid ${nameOf(latest, target)}`, await this.#restore(workspace!, latest, false));
    });
  }

  diff(target: Target, { turn, maxLength, path }: DiffOptions = {}): Promise<Diff> {
    return this.#with(target, async (all, workspace) => {
      const latest = all.findLast(hasChanges)?.session;
      const session = "folder" in target ? latest && await this.#ctx.sessions.read(latest) : target;
      const own = session ? all.filter(({ id }) => citedBy(session).has(id)) : [];
      const turns = own.filter((checkpoint) => standing(checkpoint).some(matters)).map(({ turn }) => turn);
      const changes = standingIn(own, turn).filter((change) => (path ?? change.path) === change.path);
      const forLog = maxLength !== undefined ? { maxLength, secrets: this.#ctx.get("secrets") } : undefined;
      const diff = await diffOf(workspace?.store!, changes, forLog);
      return { ...diff, warnings: [...diff.warnings, ...session ? losses(session, own, turn) : []], turns };
    });
  }

  review(session: SessionView, turn?: number): Promise<Review> {
    return this.#with(session, async (checkpoints, workspace) => {
      const changing = checkpoints.filter(hasChanges);
      const turns = new Map(changing.map(({ turn, undone }) => [turn, { turn, isUndone: Boolean(undone) }]));
      return {
        ...await overviewOf(workspace?.store!, standingIn(checkpoints, turn)),
        warnings: losses(session, checkpoints, turn),
        turns: [...turns.values()],
        next: { undo: changing.findLast(({ undone }) => !undone)?.turn, redo: nextToRedo(checkpoints)?.turn },
      };
    });
  }

  async rewind(agent: Agent, turn: number, part: RewindPart): Promise<Rewound> {
    const { session } = agent;
    const point = rewindPoints(session).find((point) => point.turn === turn);
    if (!point) {
      throw new TenonError("NOTHING_TO_RESTORE", `No message began a turn ${turn}; /rewind lists those that did.`);
    }
    if (agent.status === "running") throw stillWorking();
    const files = part === "conversation" ? undefined : await this.#undoFrom(session, turn);
    const open: AgentOptions = {
      fork: { id: agent.id, through: point.seq - 1 },
      config: agent.config,
      setup: emptyInbox,
    };
    return {
      ...files ?? { text: `Went back to before turn ${turn}. No file was changed.`, restored: [], left: [] },
      message: point.message,
      open: part === "files" ? undefined : open,
    };
  }

  /** What the model has yet to hear of undos and redos, which another process may have made. */
  news(session: SessionView): Promise<{ text: string; undone: string[] } | undefined> {
    return this.#with(session, (checkpoints) => {
      const told = toldOf(session);
      const lines = checkpoints.filter(({ id, undone }) => Boolean(undone) !== told.includes(id)).map((checkpoint) => {
        const { turn, undone, reverted, changes } = checkpoint;
        const names = listed(namesOf(net(changes).filter(({ path }) => reverted.has(path) === Boolean(undone))));
        return undone
          ? `The user undid the changes of turn ${turn}, so these are as they were before it: ${names || "none"}.`
          : `The user redid the changes of turn ${turn}, so these are as that turn left them: ${names || "none"}.`;
      });
      const undone = checkpoints.filter(({ undone }) => undone).map(({ id }) => id);
      return lines.length
        ? { text: `${lines.join("\n")}\nRead a file again before you rely on it.`, undone }
        : undefined;
    });
  }

  #undoFrom(session: SessionView, turn: number): Promise<Restored> {
    return this.#with(session, async (checkpoints, workspace) => {
      const outcomes: Outcome[] = [];
      for (const checkpoint of checkpoints.filter((each) => each.turn >= turn && !each.undone).reverse()) {
        if (hasChanges(checkpoint)) outcomes.unshift(await this.#restore(workspace!, checkpoint, true));
      }
      const left = new Map(outcomes.flatMap(({ left }) => left).map((each) => [each.path, each]));
      const lost = lostTurns(session, checkpoints).filter((each) => each >= turn)
        .map((each) => ({ path: `the changes of turn ${each}`, reason: "their checkpoint is no longer kept" }));
      return report(`Went back to before turn ${turn}`, {
        done: net(outcomes.flatMap(({ done }) => done)),
        left: [...left.values(), ...lost],
        ignored: net(outcomes.flatMap(({ ignored }) => ignored)),
      });
    });
  }

  /** Undoes a checkpoint, or redoes it. */
  async #restore(workspace: Workspace, checkpoint: Checkpoint, undone: boolean): Promise<Outcome> {
    const { store } = workspace;
    const isRunning = this.#ctx.agents.get(checkpoint.session)?.status === "running";
    if (isRunning || store.windows.values().some((window) => window.checkpoint === checkpoint.id)) throw stillWorking();
    const { changes: all, shared } = ownNet(checkpoint.changes);
    const reverted = new Set(checkpoint.reverted);
    const changes = undone
      ? all.filter(({ path }) => !reverted.has(path))
      : all.filter(({ path }) => reverted.has(path)).map(({ path, before, after }) => ({
        path,
        before: after,
        after: before,
      }));
    for (const { path } of changes) this.#ctx.app.grants?.check("write", workspace.absolute(path));
    const outcome = await restore(workspace, changes, { since: undone ? checkpoint.time : undefined });
    for (const { path } of outcome.done) undone ? reverted.add(path) : reverted.delete(path);
    store.append({ type: "restored", checkpoint: checkpoint.id, undone, reverted: [...reverted] });
    await store.sync();
    const partly = undone ? namesOf(outcome.done.filter(({ path }) => shared.has(path))) : [];
    const reason = "someone else changed it in the middle of the turn, so it goes back only to their version";
    return { ...outcome, left: [...outcome.left, ...partly.map((path) => ({ path, reason }))] };
  }

  /** Runs `work` under the lock, on the target's checkpoints, oldest first. */
  async #with<T>(
    target: Target,
    work: (checkpoints: Checkpoint[], workspace?: Workspace) => T | Promise<T>,
  ): Promise<T> {
    const workspace = "folder" in target
      ? await this.#nearest(target.folder)
      : await this.#folders.existingAt(cwdOf(target));
    if (!workspace) return await work([]);
    return await workspace.use(() => {
      const all = [...workspace.store.checkpoints.values()];
      return work("folder" in target ? all : all.filter(({ id }) => citedBy(target).has(id)), workspace);
    });
  }

  /** From a subfolder where no agent has worked, that of its repository. */
  async #nearest(folder: string): Promise<Workspace | undefined> {
    const own = await this.#folders.existingAt(folder);
    const top = own ? undefined : await workTreeOf(this.#ctx.fs, folder);
    return top ? this.#folders.existingAt(top.folder) : own;
  }
}

function nameOf({ session, turn }: Checkpoint, target: Target): string {
  return "folder" in target ? `turn ${turn} of session ${session}` : `turn ${turn}`;
}

function nothingToUndo(target: Target, checkpoints: readonly Checkpoint[]): TenonError {
  const where = "folder" in target ? `in ${target.folder}` : "in this session";
  const why = checkpoints.some(({ undone }) => undone)
    ? `all changes ${where} are undone`
    : `no changes are kept ${where}`;
  return new TenonError("NOTHING_TO_RESTORE", `There is nothing to undo: ${why}.`);
}

/** After a rewind, what was undone belongs to the conversation that was left. */
function nothingToRedo(target: Target, workspace?: Workspace): TenonError {
  const parent = "header" in target && target.header.parentSession;
  const isParents = workspace?.store.checkpoints.values().some(({ session, undone }) => undone && session === parent);
  const why = isParents
    ? `here. For what was undone in the conversation that this one came from: tenon redo ${parent}`
    : "as nothing has been undone.";
  return new TenonError("NOTHING_TO_RESTORE", `There is nothing to redo ${why}`);
}

function notNext(action: string, turn: number, next: Checkpoint): TenonError {
  return new TenonError("NOTHING_TO_RESTORE", `Turn ${turn} is not the next to ${action}; turn ${next.turn} is.`);
}

function stillWorking(): TenonError {
  return new TenonError("STILL_WORKING", "The agent is still at work. Stop it, or wait, and try again.");
}

/** The copy ends just before the turn, when its message was still queued. */
function emptyInbox(agent: Agent): void {
  for (const { id } of Object.values(agent.inbox).flat()) agent.discard(id);
}
