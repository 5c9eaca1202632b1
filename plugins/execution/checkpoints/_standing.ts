/** Which of a session's changes stand, and which are undone or no longer kept. */
import type { SessionView } from "../../core/sessions/mod.ts";
import { type Change, matters, net } from "./_entries.ts";
import type { Checkpoint } from "./_store.ts";
import { listed } from "./_words.ts";

export function hasChanges({ changes }: Checkpoint): boolean {
  return net(changes).some(matters);
}

export function standing({ changes, reverted }: Checkpoint): Change[] {
  return net(changes).filter(({ path }) => !reverted.has(path));
}

/** What one turn comes to or, with none, all of them. */
export function standingIn(checkpoints: readonly Checkpoint[], turn?: number): Change[] {
  return net(checkpoints.filter((checkpoint) => isAskedFor(checkpoint, turn)).flatMap(standing));
}

export function isAskedFor(checkpoint: Checkpoint, turn?: number): boolean {
  return turn === undefined || checkpoint.turn === turn;
}

export function nextToRedo(checkpoints: readonly Checkpoint[]): Checkpoint | undefined {
  return checkpoints.filter(({ undone }) => undone).sort((a, b) => b.undone! - a.undone!)[0];
}

/** The turns that the log says changed something, and that have no checkpoint now. */
export function lostTurns({ events }: SessionView, kept: readonly Checkpoint[]): number[] {
  const turns = new Set(events.flatMap(({ type, data }) => type === "checkpoint/total" ? data.turn : []));
  return [...turns.difference(new Set(kept.map(({ turn }) => turn)))];
}

/** The same as a warning, if there are any. */
export function losses(session: SessionView, kept: readonly Checkpoint[], turn?: number): string[] {
  const lost = lostTurns(session, kept).filter((each) => (turn ?? each) === each);
  return lost.length ? [`The checkpoints of these turns are no longer kept: ${listed(lost.map(String))}.`] : [];
}
