import type { Context } from "./context.ts";
import type { Disposer } from "./effects.ts";
import { TenonError } from "./errors.ts";

/** A layer of registrations, such as one agent's or one preset's. Scopes are routing, not security. */
export class Scope {
  constructor(public parent?: Scope) {}

  /** This scope and its ancestors, nearest first. */
  chain(): Scope[] {
    return this.parent ? [this, ...this.parent.chain()] : [this];
  }
}

interface Entry<T> {
  value: T;
  owner: string;
}

/** Named entries, each an effect of the context that added it and visible from that context's scope inward. */
export class Registry<T> {
  #layers = new WeakMap<Scope, Map<string | symbol, Entry<T>>>();
  #lists = new WeakMap<Scope, { parent?: Scope; values: readonly T[] }>();
  #kind: string;

  /** `kind` names an entry in errors: "tool", "command". */
  constructor(kind: string) {
    this.#kind = kind;
  }

  /** Throws if the caller's own layer has the name. Pass a symbol for an entry that has none. */
  add(caller: Pick<Context, "effect" | "scope" | "name">, name: string | symbol, value: T): Disposer {
    return caller.effect(() => {
      const layer = this.#layers.get(caller.scope) ?? new Map<string | symbol, Entry<T>>();
      const first = layer.get(name);
      if (first) {
        throw new TenonError(
          `DUPLICATE_${this.#kind.toUpperCase().replaceAll(" ", "_")}`,
          `Cannot register ${this.#kind} "${String(name)}": "${first.owner}" already has; rename or disable one.`,
        );
      }
      this.#layers.set(caller.scope, layer.set(name, { value, owner: caller.name }));
      this.#lists = new WeakMap();
      return () => {
        layer.delete(name);
        this.#lists = new WeakMap();
      };
    });
  }

  /** The nearest entry of that name. */
  get(scope: Scope | undefined, name: string): T | undefined {
    return scope && (this.#layers.get(scope)?.get(name)?.value ?? this.get(scope.parent, name));
  }

  /** Every visible entry, outermost layer first. The same array comes back until something changes. */
  list(scope: Scope): readonly T[] {
    if (scope.parent && !this.#layers.get(scope)?.size) return this.list(scope.parent);
    let list = this.#lists.get(scope);
    if (!list || list.parent !== scope.parent) {
      const visible = new Map(scope.chain().reverse().flatMap((layer) => [...this.#layers.get(layer) ?? []]));
      list = { parent: scope.parent, values: Array.from(visible.values(), (entry) => entry.value) };
      this.#lists.set(scope, list);
    }
    return list.values;
  }
}
