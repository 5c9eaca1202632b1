/** One shared connection to another machine, through the user's own `ssh`. */
import type { Disk } from "../fs/mod.ts";
import type { Machine } from "../remote/mod.ts";

/** A call that finds the connection lost makes a new one. */
export interface Ssh extends Machine {
  readonly home: string;
  /** Reading, over SFTP, which costs no process. */
  readonly sftp: Omit<Disk, "write" | "sift">;
}

declare module "tenon" {
  interface Services {
    ssh: Ssh;
  }
}
