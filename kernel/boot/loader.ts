/** Keeps the fibers under one context in step with a composed tree: at boot, in a preset, and on every reload. */
import { configure, type Context, type Fiber, messageOf, TenonError } from "tenon";
import { rowError } from "./compose.ts";
import type { RowStatus } from "./mod.ts";
import { flagsFor } from "./needs.ts";
import { type Host, load, type Loaded, type Plan, type Planned } from "./rows.ts";

interface Entry extends Planned {
  loaded?: Loaded;
  fiber?: Fiber;
  /** A group's context, while it is active. */
  inside?: Context;
  /** Why a confined plugin's process ended while it was active. */
  failure?: unknown;
}

export interface Change {
  started: string[];
  stopped: string[];
}

export class Loader {
  /** False from the moment an update stops a row until a complete tree stands again. */
  isWhole = true;
  #ctx: Context;
  #host: Host;
  #settled?: () => Promise<void>;
  #entries = new Map<string, Entry>();
  #reported = "";

  /** `settled` also waits for what the rows mount in their turn. It cannot be used from inside an `apply`. */
  constructor(ctx: Context, host: Host, settled?: () => Promise<void>) {
    this.#ctx = ctx;
    this.#host = host;
    this.#settled = settled;
  }

  status(id: string): Pick<RowStatus, "state" | "error"> {
    const { fiber, failure } = this.#entries.get(id) ?? {};
    const state = failure ? "FAILED" : fiber?.state ?? "DISABLED";
    return { state, error: state === "FAILED" ? messageOf(failure ?? fiber!.error) : undefined };
  }

  /** Touches only the rows that differ. Unless every row ends up active, it throws and the last tree is back. */
  async update(plan: Plan): Promise<Change> {
    const before = this.#entries;
    const after = new Map(plan.rows.map((row): [string, Entry] => {
      const old = before.get(row.node.id);
      return [row.node.id, old?.key === row.key && !old.failure ? Object.assign(old, row) : { ...row }];
    }));
    const [fresh, stale] = [only(after, before), only(before, after)];
    try {
      await this.#prepare(fresh, after, before.size === 0);
      this.isWhole = false;
      await this.#swap(stale, after);
      this.#verify(plan);
      this.isWhole = true;
    } catch (error) {
      const wasWhole = this.#entries === before ? this.isWhole : undefined;
      await this.#swap(fresh, before);
      this.isWhole = wasWhole ?? stale.every(({ fiber }) => fiber?.state !== "FAILED");
      throw error;
    }
    return { started: fresh.map(({ node }) => node.id), stopped: stale.map(({ node }) => node.id) };
  }

  /** Imports the new rows and checks their config, before anything stops. */
  async #prepare(fresh: Entry[], after: Map<string, Entry>, isFirst: boolean): Promise<void> {
    const services = Promise.withResolvers<Context>();
    const apart = fresh.filter(({ confined }) => confined);
    // Confined plugins go first, so that their processes start up while this one imports the rest.
    const confine = apart.length ? await this.#host.product.confine?.() : undefined;
    const loading = new Map(
      [...apart, ...fresh.filter(({ node, confined }) => !node.group && !confined)].map((entry) => {
        const onFailure = (error: unknown) => void (entry.failure = error);
        const done = load(entry, this.#host, { confine, services: services.promise, onFailure }).then((loaded) => {
          entry.loaded = loaded;
          if (!isFirst) configure(loaded.plugin, loaded.config);
        }).catch((cause) => rowError(entry.node, messageOf(cause), cause));
        return [entry, done];
      }),
    );
    // They may have to wait for one of the rest, though: their sandbox.
    const early = await Promise.all(loading.entries().filter(([{ confined }]) => !confined).map(([, done]) => done));
    if (isFirst && !early.some(Boolean) && apart.length) await this.#swap([], after);
    services.resolve(this.#ctx);
    const problem = early.find(Boolean);
    const late = (await Promise.all(loading.values())).find(Boolean);
    if (problem ?? late) throw problem ?? late;
  }

  async #swap(leaving: Entry[], entries: Map<string, Entry>): Promise<void> {
    for (const entry of leaving.toReversed()) {
      await entry.fiber?.dispose();
      await entry.loaded?.discard?.();
      entry.fiber = entry.failure = undefined;
    }
    this.#entries = entries;
    for (const entry of entries.values()) if (!entry.fiber) this.#mount(entry);
    const moving = () => [...entries.values()].filter(({ fiber }) => fiber?.state.endsWith("LOADING"));
    do {
      await Promise.allSettled([this.#settled?.(), ...moving().map(({ fiber }) => fiber!.ready())]);
    } while (moving().length);
  }

  #mount(entry: Entry): void {
    const { node: { id, group, inject, isolate }, parent, loaded } = entry;
    const ctx = parent === undefined ? this.#ctx : this.#entries.get(parent)!.inside;
    const apply = (inside: Context) => {
      entry.inside = inside;
      for (const child of this.#entries.values()) if (child.parent === id) this.#mount(child);
      return () => entry.inside = undefined;
    };
    const plugin = group ? { apply } : loaded?.plugin;
    if (plugin) entry.fiber = ctx?.plugin(plugin, loaded?.config, { name: id, inject, isolate });
  }

  #verify({ short }: Plan): void {
    const inState = (state: string) => [...this.#entries.values()].filter(({ fiber }) => fiber?.state === state);
    const [failed] = inState("FAILED");
    if (failed) throw rowError(failed.node, messageOf(failed.fiber!.error), failed.fiber!.error);

    const flags = flagsFor(...short.values()).join(" ");
    const waiting = inState("PENDING");
    const needed = waiting.filter(({ node }) => !short.size || !this.#host.product.catalog[node.name!]?.optional);
    const advice = short.size ? `add ${flags}` : "add or enable a provider";
    const problems = needed.map(({ node, fiber }) => {
      const missing = fiber!.missing().map((name) => `"${name}"`).join(", ");
      return rowError(node, `nothing provides ${missing}; ${advice}, or disable this row.`).message;
    });
    if (problems.length) throw new TenonError("INVALID_CONFIG", problems.join("\n"));

    const absent = [...short.keys(), ...waiting.map(({ node }) => node.id)].join(", ");
    if (absent && absent !== this.#reported) this.#ctx.warn(`left out for lack of ${flags}: ${absent}.`);
    this.#reported = absent;
  }
}

/** The entries of `these` that are not among `those`. */
function only(these: Map<string, Entry>, those: Map<string, Entry>): Entry[] {
  return [...these.values()].filter((entry) => those.get(entry.node.id) !== entry);
}
