/** The dynamic plugins of one agent that have been started. */
import { type Context, type Disposer, messageOf, type Plugin, TenonError } from "tenon";
import { link } from "../../../kernel/boot/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { confine } from "../../policy/confine/mod.ts";
import type { Definition } from "./mod.ts";

const MAX_RUNNING = 20;

interface Run {
  definition: Definition;
  plugin: Plugin;
  stop: Disposer;
}

export class Running {
  /** Why each plugin that ended by itself did so. */
  readonly failures = new Map<string, string>();
  #runs = new Map<string, Run>();
  #ctx: Context<["app"]>;
  #agent: Agent;

  constructor(ctx: Context<["app"]>, agent: Agent) {
    this.#ctx = ctx;
    this.#agent = agent;
  }

  versionOf(name: string): Definition | undefined {
    return this.#runs.get(name)?.definition;
  }

  /** Takes the place of the running version only if the new one starts in full. */
  async run(definition: Definition, signal: AbortSignal): Promise<void> {
    const { name, code, permissions } = definition;
    const old = this.#runs.get(name);
    if (!old && this.#runs.size >= MAX_RUNNING) {
      throw new TenonError("TOO_MANY", `${MAX_RUNNING} plugins are running; stop one first.`);
    }
    const { plugin, discard } = await confine({
      name: `dynamic:${name}`,
      module: await link(`/${name}.ts`, { code, permissions: {} }),
      permissions,
      innermost: true,
      signal,
      app: { ...this.#ctx.app, cwd: this.#agent.cwd },
      services: Promise.resolve(this.#ctx as Context),
      onFailure: (error) => {
        this.stop(name);
        this.failures.set(name, messageOf(error));
      },
    });
    try {
      await this.stop(name);
      await this.#mount(definition, plugin);
    } catch (error) {
      await discard();
      if (old) await this.#mount(old.definition, old.plugin);
      throw error;
    }
  }

  async stop(name: string): Promise<void> {
    const run = this.#runs.get(name);
    this.#runs.delete(name);
    this.failures.delete(name);
    await run?.stop();
  }

  async #mount(definition: Definition, plugin: Plugin): Promise<void> {
    const { name } = definition;
    const fiber = this.#ctx.plugin(plugin, undefined, { name, scope: this.#agent.ctx.scope });
    const stop = this.#agent.ctx.effect(() => fiber.dispose);
    try {
      await fiber;
      if (fiber.state !== "ACTIVE") throw new Error(`Nothing provides ${fiber.missing().join(", ")} here.`);
      this.#runs.set(name, { definition, plugin, stop });
    } catch (error) {
      await stop();
      throw error;
    }
  }
}
