import type { Context } from "./context.ts";
import type { Fiber } from "./fiber.ts";

/** One offer of a service. A provider that reloads makes a new one, which is how dependants notice. */
export interface Provider {
  owner: string;
  slot: Slot;
  visible: boolean;
  /** The service as one caller sees it. */
  view(caller: Context): unknown;
}

/** The place of one service in one realm. */
export interface Slot {
  provider?: Provider;
  /** The fibers that inject it. */
  dependants: Set<Fiber>;
}

/** `true` gives a subtree a private service; subtrees with equal labels share one. */
export type Isolate = Readonly<Record<string, true | string>>;

/** Maps service names to slots. Only the names that a realm isolates differ from its parent's. */
export class Realm {
  #slots = new Map<string, Slot>();
  #parent?: Realm;
  #sealed = false;

  slot(name: string): Slot {
    let slot = this.#slots.get(name) ?? this.#parent?.slot(name);
    if (!slot) this.#slots.set(name, slot = { dependants: new Set() });
    return slot;
  }

  /** Whether providing `name` here would reach past a seal. */
  isSealedOff(name: string): boolean {
    return !this.#slots.has(name) && (this.#sealed || !!this.#parent?.isSealedOff(name));
  }

  isolate(names: Isolate, sealed: boolean): Realm {
    const child = new Realm();
    child.#parent = this;
    child.#sealed = sealed;
    for (const [name, label] of Object.entries(names)) {
      child.#slots.set(name, label === true ? { dependants: new Set() } : this.slot(`${name}\0${label}`));
    }
    return child;
  }
}

/** Shows or hides a provider. Resolves once the dependants have come to rest. */
export async function setVisible(provider: Provider, visible: boolean): Promise<void> {
  provider.visible = visible;
  await Promise.all(Array.from(provider.slot.dependants, (fiber) => fiber.reconcile()));
}
