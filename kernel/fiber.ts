import { Activation, type Tree } from "./context.ts";
import type { Cleanup } from "./effects.ts";
import { type Isolate, type Provider, type Realm, setVisible } from "./realm.ts";
import { parseConfig, type Schema } from "./schema.ts";
import type { Scope } from "./scope.ts";

export interface Plugin {
  readonly name?: string;
  /** The services that it needs. It waits for them, unloads when one leaves, and returns with it. */
  readonly inject?: readonly string[];
  readonly Config?: Schema;
  // deno-lint-ignore no-explicit-any
  apply(ctx: any, config: any): Cleanup | Promise<Cleanup>;
}

export interface MountOptions {
  /** Stands for the plugin in errors; by default its own name, else its parent's. */
  name?: string;
  /** Services to wait for besides the plugin's own. */
  inject?: readonly string[];
  isolate?: Isolate;
  /** It and its children may provide only services that they isolate. */
  sealed?: boolean;
  /** Where its registrations are visible; by default its parent's scope. */
  scope?: Scope;
}

export type FiberState = "PENDING" | "LOADING" | "ACTIVE" | "UNLOADING" | "FAILED" | "DISPOSED";

/** The config that `apply` would get. Throws `INVALID_CONFIG`. */
export function configure(plugin: Pick<Plugin, "Config">, config: unknown): unknown {
  return plugin.Config ? parseConfig(plugin.Config, config ?? {}) : config ?? {};
}

/**
 * One mounted plugin. Whatever happens to it only moves its target; a single loop then takes it there, one transition
 * at a time. Its methods are arrows so that the awaitable handle from `ctx.plugin` can inherit them.
 */
export class Fiber {
  state: FiberState = "PENDING";
  /** Why it is FAILED. */
  error: unknown;
  readonly name: string;
  readonly inject: readonly string[];

  #plugin: Plugin;
  #config: unknown;
  #place: { tree: Tree; realm: Realm; scope: Scope; parent: Activation };
  #activation?: Activation;
  /** The providers of the latest activation, kept after a failure so that only a new one retries it. */
  #providers: Provider[] = [];
  #outdated = true;
  #failed = false;
  #disposed = false;
  #moving?: Promise<void>;

  constructor(parent: Activation, tree: Tree, realm: Realm, plugin: Plugin, config: unknown, options: MountOptions) {
    this.name = options.name ?? plugin.name ?? parent.name;
    this.inject = [...new Set([...plugin.inject ?? [], ...options.inject ?? []])];
    this.#plugin = plugin;
    this.#config = config;
    this.#place = {
      tree,
      parent,
      realm: options.isolate || options.sealed ? realm.isolate(options.isolate ?? {}, !!options.sealed) : realm,
      scope: options.scope ?? parent.scope,
    };
    for (const name of this.inject) this.#place.realm.slot(name).dependants.add(this);
    this.reconcile();
  }

  /** The injected services that have no active provider. */
  missing = (): string[] => this.inject.filter((name) => !this.#place.realm.slot(name).provider?.visible);

  /** Waits for a stable state, PENDING included, and rethrows a start-up error. */
  ready = async (): Promise<void> => {
    while (this.#moving) await this.#moving;
    if (this.state === "FAILED") throw this.error;
  };

  /** Runs the plugin anew, with `config` if given. Invalid config is refused before anything stops. */
  restart = async (config: unknown = this.#config): Promise<void> => {
    configure(this.#plugin, config);
    this.#config = config;
    this.#outdated = true;
    this.reconcile();
    await this.ready();
  };

  /** Unloads it for good and waits until all its work has stopped. */
  dispose = (): Promise<void> => {
    this.#disposed = true;
    return this.reconcile();
  };

  /** For the kernel: the target may have moved. */
  reconcile(): Promise<void> {
    if (this.#moving) return this.#moving;
    const { promise, resolve } = Promise.withResolvers<void>();
    const { transitions } = this.#place.tree;
    transitions.add(this.#moving = promise);
    this.#move(() => {
      this.#moving = undefined;
      transitions.delete(promise);
      resolve();
    });
    return promise;
  }

  async #move(arrived: () => void): Promise<void> {
    while (true) {
      const stale = this.#isStale();
      if (this.#activation) {
        if (stale || this.#failed) await this.#unload(this.#activation);
        else break;
      } else if (stale && !this.#disposed && this.missing().length === 0) await this.#load();
      else break;
    }
    if (this.#disposed) {
      for (const name of this.inject) this.#place.realm.slot(name).dependants.delete(this);
      this.state = "DISPOSED";
      this.#place.parent.forget(this);
    } else if (!this.#activation) this.state = this.#failed ? "FAILED" : "PENDING";
    arrived();
  }

  #isStale(): boolean {
    return this.#disposed || this.#outdated || this.#providers.some((provider) => !provider.visible);
  }

  async #load(): Promise<void> {
    const { tree, realm, scope, parent } = this.#place;
    this.state = "LOADING";
    this.#outdated = this.#failed = false;
    this.error = undefined;
    this.#providers = this.inject.map((name) => realm.slot(name).provider!);
    const ctx = this.#activation = new Activation(this.name, tree, realm, scope, parent, this.#providers);
    try {
      await undefined; // Plugin code never runs inside the call that mounted it or that offered its service.
      const cleanup = await this.#plugin.apply(ctx, configure(this.#plugin, this.#config));
      ctx.effect(() => cleanup);
    } catch (error) {
      this.#failed = true;
      this.error = error;
    }
    if (this.#failed || this.#isStale()) return;
    this.state = "ACTIVE";
    for (const provider of ctx.activate()) setVisible(provider, true);
  }

  async #unload(ctx: Activation): Promise<void> {
    this.state = "UNLOADING";
    await ctx.deactivate();
    this.#activation = undefined;
  }
}
