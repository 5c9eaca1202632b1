import { type Cleanup, type Disposer, Effects } from "./effects.ts";
import { messageOf, TenonError } from "./errors.ts";
import { cascade, type Listener, Listeners } from "./events.ts";
import { Fiber, type MountOptions, type Plugin } from "./fiber.ts";
import type { Events, Services, Waterfalls } from "./mod.ts";
import { type Provider, Realm, setVisible } from "./realm.ts";
import { Scope } from "./scope.ts";

/** What a plugin is handed. With `Context<typeof inject>`, using a service that it did not declare fails to compile. */
export type Context<Inject extends readonly (keyof Services)[] = readonly (keyof Services)[]> =
  & Omit<Activation, "activate" | "deactivate" | "forget">
  & Pick<Services, Inject[number]>;

/** The top of a tree. It can read every active service, and disposing it unloads everything. */
export type Root = Context & AsyncDisposable & { dispose(): Promise<void> };

/** What all the fibers of one tree share. */
export interface Tree {
  scope: Scope;
  listeners: Listeners;
  transitions: Set<Promise<void>>;
  warn(message: string): void;
}

type Args<K extends keyof Waterfalls> = Waterfalls[K] extends (...args: infer A) => unknown ? A : never;
type Decision<K extends keyof Waterfalls> = Waterfalls[K] extends (...args: never) => infer D ? D : never;
type Middleware<K extends keyof Waterfalls> = (
  ...args: [...Args<K>, next: () => Promise<Decision<K>>]
) => Decision<K> | void | Promise<Decision<K> | void>;

type Callbacks =
  & { [K in keyof Events]: (payload: Events[K]) => unknown }
  & { [K in keyof Waterfalls]: Middleware<K> };
type Dispatches = { [K in keyof Waterfalls]: [...Args<K>, fallback: () => Decision<K> | Promise<Decision<K>>] };

interface ListenOptions {
  /** Go ahead of the listeners that are already there. */
  prepend?: boolean;
  /** Hear the event in every scope. */
  global?: boolean;
}

export function createRoot(warn: (message: string) => void = console.warn): Root {
  const tree: Tree = { scope: new Scope(), listeners: new Listeners(), transitions: new Set(), warn };
  const root = new Activation("root", tree, new Realm(), tree.scope);
  root.activate();
  const dispose = () => root.deactivate();
  return Object.assign(root, { dispose, [Symbol.asyncDispose]: dispose }) as unknown as Root;
}

/**
 * One run of a plugin, from `apply` to unload. Everything registered through it is its effect. A plugin that runs
 * again gets a new one, so a context kept from an earlier run can register nothing.
 */
export class Activation {
  #tree: Tree;
  #realm: Realm;
  #parent?: Activation;
  #effects: Effects;
  #injected: readonly Provider[];
  #provided: Provider[] = [];
  #children = new Map<Fiber, Disposer>();
  #views = new WeakMap<Provider, unknown>();
  #active = false;

  constructor(
    readonly name: string,
    tree: Tree,
    realm: Realm,
    readonly scope: Scope,
    parent?: Activation,
    injected: readonly Provider[] = [],
  ) {
    this.#tree = tree;
    this.#realm = realm;
    this.#parent = parent;
    this.#injected = injected;
    this.#effects = new Effects(name, tree.warn);
  }

  /** Runs `setup` now and undoes it, with the function that it returns, when the plugin unloads. */
  effect(setup: () => Cleanup | Promise<Cleanup>): Disposer {
    return this.#effects.add(setup);
  }

  /** Mounts a child. Awaiting the result waits for a stable state, which may be PENDING or DISPOSED. */
  plugin(plugin: Plugin, config?: unknown, options: MountOptions = {}): Fiber & PromiseLike<Fiber> {
    let fiber!: Fiber;
    const release = this.effect(() =>
      (fiber = new Fiber(this, this.#tree, this.#realm, plugin, config, options)).dispose
    );
    this.#children.set(fiber, release);
    const then: PromiseLike<Fiber>["then"] = (resolve, reject) => fiber.ready().then(() => fiber).then(resolve, reject);
    return Object.create(fiber, { then: { value: then } });
  }

  /** Runs `apply` as a child plugin whenever all of `names` are there. */
  inject<const Names extends readonly (keyof Services)[]>(
    names: Names,
    apply: (ctx: Context<Names>) => Cleanup | Promise<Cleanup>,
  ): Fiber & PromiseLike<Fiber> {
    return this.plugin({ inject: names, apply });
  }

  /**
   * Offers a service, visible once this plugin is active. A function is called once for each consumer, with that
   * consumer's context, so that what the consumer registers is undone when the consumer unloads.
   */
  provide<K extends keyof Services>(name: K, service: Services[K] | ((caller: Context) => Services[K])): Disposer {
    return this.effect(() => {
      if (this.#realm.isSealedOff(name)) {
        throw new TenonError(
          "SEALED",
          `Cannot provide "${name}" to the whole process from here; add isolate: {${name}: true}.`,
        );
      }
      const slot = this.#realm.slot(name);
      if (slot.provider) {
        throw new TenonError(
          "DUPLICATE_PROVIDER",
          `Cannot provide "${name}": "${slot.provider.owner}" already does; disable one of the two.`,
        );
      }
      const view = typeof service === "function" ? service as Provider["view"] : () => service;
      const provider = slot.provider = { owner: this.name, slot, visible: false, view };
      Activation.#expose(name);
      this.#provided.push(provider);
      if (this.#active) setVisible(provider, true);
      return async () => {
        this.#provided.splice(this.#provided.indexOf(provider), 1);
        if (provider.visible) await setVisible(provider, false);
        slot.provider = undefined;
      };
    });
  }

  /** The optional read: the active provider's service, or `undefined`. Nothing reloads when it changes. */
  get<K extends keyof Services>(name: K): Services[K] | undefined {
    const { provider } = this.#realm.slot(name);
    return provider?.visible ? this.#view(provider) as Services[K] : undefined;
  }

  /** Listens to what is dispatched from this context's scope or from any scope inside it. */
  on<K extends keyof Callbacks>(event: K, callback: Callbacks[K], options: ListenOptions = {}): Disposer {
    const { prepend = false, global = false } = options;
    const scope = global ? this.#tree.scope : this.scope;
    return this.effect(() => this.#tree.listeners.add(scope, event, { owner: this.name, callback }, prepend));
  }

  /** Who would hear an event dispatched from here. An event about an agent is dispatched from the agent's context. */
  listeners(event: keyof Events | keyof Waterfalls): readonly Listener[] {
    return this.#tree.listeners.of(this.scope, event);
  }

  /** Tells every listener now. Their failures are reported and change nothing. */
  emit<K extends keyof Events>(event: K, payload: Events[K]): void {
    for (const { owner, callback } of this.listeners(event)) {
      const report = (error: unknown) => this.warn(`"${owner}" failed on ${event}: ${messageOf(error)}`);
      try {
        const result = callback(payload);
        if (result instanceof Promise) result.catch(report);
      } catch (error) {
        report(error);
      }
    }
  }

  /** Awaits each listener in turn. A throw propagates, but nothing that one returns can keep the next from running. */
  async announce<K extends keyof Events>(event: K, payload: Events[K]): Promise<void> {
    for (const { callback } of this.listeners(event)) await callback(payload);
  }

  /** Awaits each listener, and stops at the first result other than `undefined`, `null` or `false`. */
  async serial<K extends keyof Events>(event: K, payload: Events[K]): Promise<unknown> {
    for (const { callback } of this.listeners(event)) {
      const result = await callback(payload);
      if (result !== undefined && result !== null && result !== false) return result;
    }
  }

  /** Reaches a decision through the listeners; the last argument decides when none of them does. */
  waterfall<K extends keyof Waterfalls>(
    event: K,
    ...args: Dispatches[K]
  ): Promise<Decision<K>> {
    return cascade(event, this.listeners(event), args.slice(0, -1), args.at(-1) as () => Decision<K>);
  }

  /** Tells the user of a problem that stops nothing. */
  warn(message: string): void {
    this.#tree.warn(message);
  }

  /** Resolves when no fiber of the tree is loading or unloading. Awaiting it inside `apply` would wait for ever. */
  async settled(): Promise<void> {
    while (this.#tree.transitions.size) await Promise.all(this.#tree.transitions);
  }

  /** For the fiber: `apply` has resolved. Returns the providers to show. */
  activate(): readonly Provider[] {
    this.#active = true;
    return [...this.#provided];
  }

  /** For the fiber: hides its services at once, waits for their dependants to unload, then undoes its effects. */
  async deactivate(): Promise<void> {
    this.#active = false;
    this.#effects.close();
    await Promise.all(this.#provided.filter(({ visible }) => visible).map((provider) => setVisible(provider, false)));
    await this.#effects.unwind();
  }

  /** For the fiber: a child has been disposed, so its parent need not remember it. */
  forget(child: Fiber): void {
    this.#children.get(child)?.();
    this.#children.delete(child);
  }

  /** Makes `ctx.<name>` a getter on every context, which is all that a Proxy would be needed for. */
  static #expose(name: string): void {
    if (Object.hasOwn(this.prototype, name)) return;
    Object.defineProperty(this.prototype, name, {
      get(this: Activation): unknown {
        const slot = this.#realm.slot(name);
        const provider = this.#parent ? this.#declared(slot) : slot.provider;
        if (provider) return this.#view(provider);
        throw new TenonError(
          "NOT_INJECTED",
          `"${this.name}" cannot use ctx.${name}: add "${name}" to its inject list.`,
        );
      },
    });
  }

  #declared(slot: Provider["slot"]): Provider | undefined {
    const fills = (provider: Provider) => provider.slot === slot;
    const own = this.#injected.find(fills) ?? this.#provided.find(fills);
    return own ?? (this.#parent && this.#parent.#declared(slot));
  }

  #view(provider: Provider): unknown {
    if (!this.#views.has(provider)) this.#views.set(provider, provider.view(this as unknown as Context));
    return this.#views.get(provider);
  }
}
