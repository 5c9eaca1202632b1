/** Where the paths of rules start. */
import { type Location, locationOf } from "../sandbox/mod.ts";

/** On another machine, all three folders are the working one. */
export interface Place extends Location {
  isRemote: boolean;
  /** For a task of a batch, where that was started. A task's own folder must not move a rule off what it guards. */
  started?: Place;
}

export function placeOf(folder: string, isRemote: boolean): Place {
  if (isRemote) return { cwd: folder, top: folder, project: folder, isRemote };
  return { ...locationOf(folder), isRemote };
}
