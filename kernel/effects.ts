import { messageOf, TenonError } from "./errors.ts";

/** Undoes a registration. It runs once; repeat callers await the same completion. It never rejects. */
export type Disposer = () => Promise<void>;

export type Cleanup = void | (() => unknown);

/** Everything that one activation of a plugin has registered, and how to undo it. */
export class Effects {
  #disposers = new Set<Disposer>();
  #open = true;
  #owner: string;
  #warn: (message: string) => void;

  constructor(owner: string, warn: (message: string) => void) {
    this.#owner = owner;
    this.#warn = warn;
  }

  add(setup: () => Cleanup | Promise<Cleanup>): Disposer {
    if (!this.#open) {
      throw new TenonError("INACTIVE_EFFECT", `Cannot register anything for "${this.#owner}": it has been unloaded.`);
    }
    const made = setup();
    const cleanup = made instanceof Promise ? made.catch((error) => this.#report("set up", error)) : made;
    let completion: PromiseWithResolvers<void> | undefined;
    const dispose = async () => {
      if (completion) return completion.promise;
      completion = Promise.withResolvers();
      try {
        // No await ahead of a synchronous cleanup: `off()` must take effect before it returns.
        const undo = cleanup instanceof Promise ? await cleanup : cleanup;
        if (typeof undo === "function") await undo();
      } catch (error) {
        this.#report("clean up", error);
      }
      this.#disposers.delete(dispose);
      completion.resolve();
    };
    this.#disposers.add(dispose);
    return dispose;
  }

  /** Refuses further effects. */
  close(): void {
    this.#open = false;
  }

  /** Runs the disposers newest first, one at a time. */
  async unwind(): Promise<void> {
    for (const dispose of [...this.#disposers].reverse()) await dispose();
  }

  #report(action: string, error: unknown): void {
    this.#warn(`"${this.#owner}" failed to ${action} an effect: ${messageOf(error)}`);
  }
}
