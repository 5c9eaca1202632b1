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

/** One scope's entries. `version` is unique across the layers of a registry, and grows with each change. */
interface Layer<T> {
  entries: Map<string | symbol, { value: T; owner: string }>;
  version: number;
  /** What is visible from here, and the versions of the layers that it was made from. */
  list?: { versions: string; values: readonly T[] };
}

/** Named entries, each an effect of the context that added it and visible from that context's scope inward. */
export class Registry<T> {
  #layers = new WeakMap<Scope, Layer<T>>();
  #changes = 0;
  #kind: string;

  /** `kind` names an entry in errors: "tool", "command". */
  constructor(kind: string) {
    this.#kind = kind;
  }

  /** Throws if the caller's own layer has the name. Pass a symbol for an entry that has none. */
  add(caller: Pick<Context, "effect" | "scope" | "name">, name: string | symbol, value: T): Disposer {
    return caller.effect(() => {
      const layer: Layer<T> = this.#layers.get(caller.scope) ?? { entries: new Map(), version: 0 };
      const first = layer.entries.get(name);
      if (first) {
        throw new TenonError(
          `DUPLICATE_${this.#kind.toUpperCase().replaceAll(" ", "_")}`,
          `Cannot register ${this.#kind} "${String(name)}": "${first.owner}" already has; rename or disable one.`,
        );
      }
      this.#layers.set(caller.scope, layer);
      layer.entries.set(name, { value, owner: caller.name });
      layer.version = ++this.#changes;
      return () => {
        layer.entries.delete(name);
        layer.version = ++this.#changes;
        layer.list = undefined;
      };
    });
  }

  /** The nearest entry of that name. */
  get(scope: Scope | undefined, name: string): T | undefined {
    return scope && (this.#layers.get(scope)?.entries.get(name)?.value ?? this.get(scope.parent, name));
  }

  /** Every visible entry, outermost layer first. The same array comes back until one of those layers changes. */
  list(scope: Scope): readonly T[] {
    const layers: Layer<T>[] = [];
    let versions = "";
    for (let at: Scope | undefined = scope; at; at = at.parent) {
      const layer = this.#layers.get(at);
      if (!layer?.entries.size) continue;
      layers.push(layer);
      versions += `${layer.version} `;
    }
    const [nearest] = layers;
    if (!nearest) return NONE;
    if (nearest.list?.versions !== versions) {
      const visible = new Map(layers.reverse().flatMap(({ entries }) => [...entries]));
      nearest.list = { versions, values: Array.from(visible.values(), ({ value }) => value) };
    }
    return nearest.list.values;
  }
}

const NONE: readonly never[] = [];
