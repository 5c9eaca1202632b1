/** A confined module as an ordinary plugin: each activation has one process, and what it registers are its effects. */
import { type Context, type Disposer, TenonError } from "tenon";
import type { Confine, Confinement } from "../../../kernel/boot/mod.ts";
import { type Any, type Handlers, own } from "./_channel.ts";
import { surroundingsOf } from "./_fs.ts";
import { handleOf, untilAborted } from "./_handles.ts";
import { type Child, start } from "./_process.ts";
import { callerFor, cannotCross, notGranted, REGISTRATIONS } from "./_services.ts";

/** What every confined plugin may inject. */
export const DEFAULT_SERVICES = ["tools", "systemPrompt", "commands", "fs"] as const;

/** The families of events that every confined plugin may hear. Any other takes `services: [family]`. */
export const DEFAULT_EVENTS = ["tools", "agent", "session", "app", "hmr"] as const;

const MAX_REGISTRATIONS = 10_000;

interface Guest {
  child: Child;
  inject: string[];
  /** Lets it act through `ctx`. Until then it can do nothing in the host. */
  attach(ctx: Context): void;
}

export const confine: Confine = async (confinement) => {
  let spare: Guest | undefined = await open(confinement);
  const take = (): Guest | undefined => {
    const taken = spare;
    spare = undefined;
    return taken;
  };

  async function apply(ctx: Context): Promise<void> {
    const { child, attach } = take() ?? await open({ ...confinement, signal: undefined });
    ctx.effect(() => child.stop);
    attach(ctx);
    // Functions do not cross, so this leaves each service's plain fields, such as `fs.cwd`.
    const services = servicesOf(confinement).map((name) => [name, ctx.get(name as "app")] as const);
    const fieldsOf = (service: object) => Object.entries(service).filter(([, value]) => typeof value !== "object");
    await child.startWith(
      "apply",
      services.flatMap(([name, service]) => service ? [[name, Object.fromEntries(fieldsOf(service))]] : []),
    );
    // What it registered stays and now throws, which is what keeps its policy closed.
    child.ended.then((error) => {
      if (!error) return;
      confinement.onFailure(error);
      ctx.warn(error.message);
    });
  }
  return { plugin: { inject: spare.inject, apply }, discard: async () => await take()?.child.stop() };
};

async function open(confinement: Confinement): Promise<Guest> {
  const { name, module, config, permissions } = confinement;
  let attached: Context | undefined;
  const disposers = new Map<number, Disposer>();
  const nexts = new Map<number, () => unknown>();
  const callService = callerFor(confinement);
  let count = 0;

  const context = (): Context => {
    if (attached) return attached;
    throw new TenonError("INACTIVE_EFFECT", `"${name}" is not active.`);
  };
  const keep = (disposer: Disposer): number => {
    if (disposers.set(++count, disposer).size <= MAX_REGISTRATIONS) return count;
    undo(count);
    throw new TenonError("TOO_MANY", `"${name}" holds over ${MAX_REGISTRATIONS} registrations; undo some first.`);
  };
  const undo = (id: number): Promise<void> | undefined => {
    const dispose = disposers.get(id);
    disposers.delete(id);
    return dispose?.();
  };
  const checkEvent = (event: string, open: readonly string[]): void => {
    const [family] = event.split("/");
    if (event === "llm/stream") throw cannotCross(name, `listen to ${event}`);
    if (![name, ...open, ...permissions.services ?? []].includes(family)) throw notGranted(name, event, family);
  };

  const handlers: Handlers = {
    on(event: string, listener: Handlers[string], options: { prepend?: boolean }) {
      if (event !== "llm/usage") checkEvent(event, DEFAULT_EVENTS);
      const callback = async (...args: Any[]): Promise<unknown> => {
        const signal = args[0]?.signal ?? args[0]?.exec?.signal;
        if (typeof args.at(-1) !== "function") {
          // What it returns is dropped, or it could stop a serial event from reaching the listeners after it.
          const isMuted = !child.channel.isOpen && !event.endsWith("-intent"); // An intent is refused by throwing.
          return void (isMuted || await untilAborted(listener(args), signal));
        }
        const id = ++count;
        nexts.set(id, args.pop());
        try {
          return await untilAborted(listener(args, id), signal);
        } finally {
          nexts.delete(id);
        }
      };
      return keep(
        context().on(event as Any, callback, { prepend: options?.prepend === true && !confinement.innermost }),
      );
    },
    next(id: number) {
      const next = nexts.get(id);
      if (confinement.innermost) nexts.delete(id);
      if (!next) throw new TenonError("NO_DECISION", `"${name}" cannot call next() any more.`);
      return next();
    },
    emit(event: string, payload: unknown) {
      checkEvent(event, []);
      context().emit(event as Any, payload);
    },
    async register(service: string, method: string, what: unknown) {
      const register = own(REGISTRATIONS, `${service}.${method}`);
      return keep((await context().inject([service as "app"], (ctx) => register(ctx as Context, what, child))).dispose);
    },
    async use(service: string, method: string, args: unknown[]) {
      const value = await callService(context(), service, method, args);
      return typeof value === "function" ? { effect: keep(value as Disposer) } : { value };
    },
    undo,
    warn: (message) => context().warn(String(message)),
  };

  const child: Child = await start(confinement, { handlers, handleOf: (value) => handleOf(value, name) });
  try {
    const row = { name, module, config, inject: confinement.inject };
    const inject: string[] = await child.startWith("load", { ...row, ...surroundingsOf(confinement) });
    const refused = inject.find((service) => !servicesOf(confinement).includes(service));
    if (refused !== undefined) throw notGranted(name, `ctx.${refused}`, refused);
    return { child, inject, attach: (ctx) => attached = ctx };
  } catch (error) {
    await child.stop();
    throw error;
  }
}

function servicesOf({ permissions }: Confinement): string[] {
  return [...new Set([...DEFAULT_SERVICES, ...permissions.services ?? []])];
}
