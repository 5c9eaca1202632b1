const GRACE_MS = 3000;

/** The process groups that one spawner has started. A group outlives its leader for as long as it has members. */
export class Groups {
  #leaders = new Set<number>();
  #orphaned = new Set<number>();
  #sweeper?: ReturnType<typeof setInterval>;

  get size(): number {
    this.#sweep();
    return this.#leaders.size + this.#orphaned.size;
  }

  add(child: Deno.ChildProcess): void {
    this.#leaders.add(child.pid);
    child.status.then(() => {
      this.#leaders.delete(child.pid);
      if (!signalGroup(child.pid, 0)) return;
      this.#orphaned.add(child.pid);
      // The id of a group that has emptied may be given to a stranger, so it must not be kept.
      if (this.#sweeper === undefined) Deno.unrefTimer(this.#sweeper = setInterval(() => this.#sweep(), 500));
    });
  }

  /** `first` asks it to stop; SIGKILL follows. */
  async stop(id: number, first: Deno.Signal = "SIGTERM"): Promise<void> {
    const isAlive = () => this.#leaders.has(id) || (this.#orphaned.has(id) && signalGroup(id, 0));
    // The wait after SIGKILL has an end too: where nothing reaps orphans, dead ones stay in the group.
    for (const [signal, patience] of [[first, GRACE_MS], ["SIGKILL", 1000]] as const) {
      if (isAlive()) signalGroup(id, signal);
      for (let waited = 0, pause = 1; waited < patience && isAlive(); waited += pause = Math.min(pause * 2, 50)) {
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
    this.#orphaned.delete(id);
    this.#sweep();
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#leaders, ...this.#orphaned].map((id) => this.stop(id)));
  }

  /** For an exit that cannot wait. */
  killAll(): void {
    for (const id of [...this.#leaders, ...this.#orphaned]) signalGroup(id, "SIGKILL");
  }

  #sweep(): void {
    for (const id of this.#orphaned) if (!signalGroup(id, 0)) this.#orphaned.delete(id);
    if (this.#orphaned.size) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }
}

/** Whether the group was there. The signal 0 only asks. Windows has no groups, so its process tree is ended. */
export function signalGroup(id: number, signal: Deno.Signal | 0): boolean {
  try {
    if (Deno.build.os === "windows") {
      return signal !== 0 && new Deno.Command("taskkill", { args: ["/T", "/F", "/PID", `${id}`] }).outputSync().success;
    }
    Deno.kill(-id, signal);
    return true;
  } catch {
    return false;
  }
}
