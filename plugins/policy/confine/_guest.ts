/** The confined process. It mounts the module in a kernel of its own, whose services and events lead to the host. */
import { configure, type Context, createRoot, messageOf, type Plugin, TenonError } from "tenon";
import { importLinked, print } from "../../../kernel/boot/mod.ts";
import { readLines } from "../../../lib/text/mod.ts";
import { explained, surroundings } from "./_advice.ts";
import { type Any, Channel, type Handlers } from "./_channel.ts";
import { remoteTool } from "./_guest_tool.ts";

const REGISTERS = /^(tools\.(register|guard|restrict)|systemPrompt\.(section|context)|commands\.register)$/;

const tag = Deno.args.at(-1)!;
const root = createRoot((message) => channel.notify("warn", message));
/** Requests that their caller does not await. The plugin has not started until they have all succeeded. */
let starting: Promise<unknown>[] | undefined = [];
let loaded: { plugin: Plugin; name: string; config: unknown; inject?: string[] };

const handlers: Handlers = {
  ping() {},
  async load({ module, cwd, absent, ...row }) {
    Object.assign(surroundings, { cwd, absent });
    const plugin = await importLinked(module, () => import("../../api.ts")).catch((error) =>
      Promise.reject(explained(error))
    );
    configure(plugin, row.config);
    loaded = { ...row, plugin };
    return [...plugin.inject ?? [], ...row.inject ?? []];
  },
  async apply(services: [string, object][]) {
    for (const [name, fields] of services) provide.call(root, name, (caller: Context) => standIn(caller, name, fields));
    const { plugin, config, name, inject } = loaded;
    const failure = await root.plugin(plugin, config, { name, inject }).then(() => undefined, explained);
    await root.settled();
    // A refusal is the likelier cause of whatever else went wrong.
    await Promise.all(starting!);
    starting = undefined;
    if (failure) throw failure;
  },
  stop: () => root.dispose(),
};
const channel: Channel = new Channel({ tag, send: print, handlers, sharesFunctions: true });

/** A method of a service answers with a promise here, and so does everything else but a registration. */
function standIn(caller: Context, service: string, fields: Any): unknown {
  const use = (method: string, args: unknown[]): Promise<unknown> => {
    const used = channel.request("use", service, method, args).then(({ value, effect }) =>
      effect === undefined ? value : caller.effect(() => () => channel.request("undo", effect))
    );
    starting?.push(used.catch((error) => error.code === "CANNOT_CONFINE" && Promise.reject(error)));
    starting?.at(-1)?.catch(() => {});
    return used;
  };
  const methodOf = (method: string) => (...args: Any[]) => {
    if (!REGISTERS.test(`${service}.${method}`)) return use(method, args);
    const what = service === "tools" && method === "register" ? remoteTool(args[0]) : bound(args[0]);
    return register(caller, "register", service, method, what);
  };
  return new Proxy(fields, {
    get: (_, key) => typeof key !== "string" || key === "then" || key in fields ? fields[key] : methodOf(key),
  });
}

function register(caller: Context, method: string, ...args: unknown[]): unknown {
  return caller.effect(() => {
    const registered = channel.request(method, ...args);
    starting?.push(registered);
    const id = registered.catch((error) => void (starting || caller.warn(messageOf(error))));
    return async () => channel.request("undo", await id);
  });
}

/** A callback, or an object's methods, ready to be called from the host. */
function bound(what: Any, owner?: object): unknown {
  if (typeof what === "function") {
    return (...args: unknown[]) =>
      Promise.try(() => what.apply(owner, args)).catch((error) => Promise.reject(explained(error)));
  }
  return owner ? what : Object.fromEntries(Object.entries(what).map(([key, value]) => [key, bound(value, what)]));
}

const contexts = Object.getPrototypeOf(root);
const { provide } = contexts;
const refuse = (action: string) =>
  function (this: Context, what: string): never {
    throw new TenonError(
      "CANNOT_CONFINE",
      `"${this.name}" cannot ${action} "${what}" from a process of its own; if you trust it, write "permissions: inherit".`,
    );
  };
Object.assign(contexts, {
  on(this: Context, event: string, callback: Handlers[string], options?: object) {
    const listener = (args: unknown[], id?: number) =>
      id === undefined ? callback(...args) : callback(...args, () => channel.request("next", id));
    return register(this, "on", event, bound(listener), options);
  },
  emit(this: Context, event: string, payload: unknown) {
    channel.request("emit", event, payload).catch((error) => this.warn(messageOf(error)));
  },
  provide: refuse("provide"),
  announce: refuse("dispatch"),
  serial: refuse("dispatch"),
  waterfall: refuse("dispatch"),
});

// stderr is kept for the runtime's last words.
console.error = console.warn = console.log;
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!starting) root.warn(`"${loaded.name}" left an error unhandled: ${messageOf(explained(event.reason))}`);
});

/** `Deno.stdin.readable` would add a new buffer and a web stream's queue to every call. */
async function* input(): AsyncIterable<Uint8Array> {
  const buffer = new Uint8Array(2 ** 16);
  for (let count; (count = await Deno.stdin.read(buffer)) !== null;) yield buffer.subarray(0, count);
}

await readLines(input(), (line) => channel.receive(line.slice(tag.length)));
Deno.exit();
