/** Finds a backend, and keeps a running sandbox for each agent and set of bounds that is in use. */
import { type Context, messageOf, TenonError } from "tenon";
import { entryCommand, entryNeeds, entryUrl, realPath } from "../../../kernel/boot/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/home/mod.ts";
import { localSpawner, type Process, type Spawner } from "../../machines/subprocess/mod.ts";
import { type Backend, BACKENDS, NETWORK_HOLDER, type Plan, SYSTEM } from "./_backends.ts";
import { withBans } from "./_bounds.ts";
import { environmentOf, trustedPath } from "./_environment.ts";
import { MAX_FOLDERS, nestedRepositories } from "./_git.ts";
import { Instance } from "./_instance.ts";
import { clear, type Layout, layOut, restore } from "./_layout.ts";
import { Scratch } from "./_scratch.ts";
import { type Bounds, type Enforcement, type Policy, within } from "./mod.ts";

const NOTHING: Bounds = { network: false, writable: [], protected: [], hidden: [], exposed: [] };

interface Running {
  stamp: string;
  instance: Promise<Instance>;
  /** How often it has been handed out. */
  uses: number;
  close(): Promise<void>;
}

/** What a root agent and its subagents hold. */
interface Family {
  /** Those that are not closed, stale ones too. */
  instances: Set<Running>;
  network?: { pid: Promise<number | undefined>; close?(): Promise<void> };
  /** The nested repositories of each writable folder. */
  repositories: Map<string, Promise<string[]>>;
}

export class Sandboxes {
  #ctx: Context<["app"]>;
  #candidates: Backend[];
  #maxAbi?: number;
  #needs = entryNeeds();
  #host = localSpawner(() => ({ ...this.#needs.env, PATH: trustedPath(this.#ctx.app).join(":") }));
  #backend?: Promise<Backend>;
  #abi?: number;
  #running = new WeakMap<object, Map<string, Running>>();
  #families = new WeakMap<object, Family>();
  #scratches = new WeakMap<object, Scratch | undefined>();
  #placeholders = new Set<string>();

  constructor(ctx: Context<["app"]>, config: { backends?: readonly string[]; landlockAbi?: number }) {
    this.#ctx = ctx;
    this.#candidates = BACKENDS.filter(({ os, name }) =>
      os === Deno.build.os && (config.backends?.includes(name) ?? true)
    );
    this.#maxAbi = config.landlockAbi;
    this.#needs.read = this.#needs.read.map(realPath);
  }

  async enforcement(): Promise<Enforcement> {
    const backend = await this.#choose();
    if (this.#abi === undefined) await this.#tryOut(backend);
    return { backend: backend.name, gaps: backend.gaps(this.#abi!), denial: backend.denial };
  }

  async confine(argv: readonly string[], bounds: Bounds): Promise<string[]> {
    return (await this.#choose()).wrap({ ...this.#plan(bounds), argv });
  }

  async enter(policy: Policy): Promise<Spawner> {
    // The best backend usually works, so it is probed only once it has failed. That failure alone is no reason to take
    // a weaker one: a command might have brought it about.
    let backend = await this.#backend ?? this.#candidates[0] ?? await this.#choose();
    const plan = this.#plan(await withBans(policy), await this.#repositoriesFor(policy));
    const instance = await this.#instanceFor(backend, plan, policy).catch(async (error) => {
      if (backend === await this.#choose()) throw error;
      return this.#instanceFor(backend = await this.#choose(), plan, policy);
    });
    this.#backend ??= Promise.resolve(backend);
    const watch = <P extends Pick<Process, "done">>(process: P): P => {
      const done = process.done.finally(() => this.#restore(plan.layout));
      done.catch(() => {});
      return { ...process, done };
    };
    return {
      spawn: (spec) => instance.spawn(spec).then(watch),
      spawnTerminal: async (spec) => {
        if (backend.name !== "landlock") return watch(await instance.spawnTerminal(spec));
        // Landlock cannot open one terminal and keep the user's shut, so it is opened before the sandbox is built.
        const env = { ...environmentOf(this.#ctx.app, policy), ...spec.env };
        const argv = backend.wrap({
          ...plan,
          argv: ["env", ...Object.keys(this.#needs.env).flatMap((name) => ["-u", name]), ...spec.argv],
        });
        return watch(await (await this.#host).spawnTerminal({ ...spec, argv, env }));
      },
    };
  }

  async locate(policy: Policy, path: string): Promise<string> {
    const backend = await this.#choose().catch(() => undefined);
    return this.#scratchOf(backend, policy)?.locate(path) ?? path;
  }

  /** Closes the family's sandboxes in which nothing runs. The next command builds another. */
  async release(owner: Agent): Promise<void> {
    const family = this.#families.get(owner);
    if (!family) return;
    for (const running of [...family.instances]) {
      const { uses } = running;
      const isBusy = await running.instance.then((instance) => instance.isBusy(), () => false);
      if (!isBusy && running.uses === uses) await running.close();
    }
    if (family.instances.size === 0) await family.network?.close?.();
  }

  async close(): Promise<void> {
    await (await this.#host).close();
    clear(this.#placeholders);
  }

  #choose(): Promise<Backend> {
    return this.#backend ??= (async () => {
      const problems = [];
      for (const backend of this.#candidates) {
        try {
          await (backend.probe ? this.#succeed(backend.probe) : this.#tryOut(backend));
          return backend;
        } catch (error) {
          problems.push(` ${backend.name}: ${messageOf(error)}`);
        }
      }
      const fix = Deno.build.os === "linux" ? "Install bubblewrap" : "Use WSL or a remote machine";
      throw new TenonError(
        "SANDBOX_UNAVAILABLE",
        `Cannot run commands: no sandbox works here.${problems.join("")} ${fix}, or run them unconfined with ` +
          "--sandbox danger-full-access.",
      );
    })();
  }

  async #succeed(argv: readonly string[]): Promise<void> {
    const { stdout, stderr, done } = await (await this.#host).spawn({ argv, cwd: "/" });
    const [complaint, { exitCode }] = await Promise.all([new Response(stderr).text(), done, stdout.cancel()]);
    if (exitCode !== 0) throw new Error(`${complaint.trim() || "it failed"}.`);
  }

  async #tryOut(backend: Backend): Promise<void> {
    await (await this.#start(backend.wrap(this.#plan(NOTHING)), {})).close();
  }

  #familyOf({ owner }: Policy): Family {
    return this.#families.getOrInsertComputed(owner ?? this, () => ({ instances: new Set(), repositories: new Map() }));
  }

  /** They are looked for once, so that those that the agent makes later stay its own to change and remove. */
  async #repositoriesFor(policy: Policy): Promise<Map<string, string[]>> {
    const search = async (root: string) => {
      const { found, isComplete } = await nestedRepositories(root);
      const limit =
        `${root} has over ${MAX_FOLDERS} folders, so the hooks of repositories deep inside it are not protected`;
      if (!isComplete) this.#ctx.warn(`${limit} from commands. Start Tenon in a smaller folder.`);
      return found;
    };
    const { repositories } = this.#familyOf(policy);
    const nested = new Map<string, string[]>();
    for (const root of policy.mode === "workspace-write" ? policy.bounds!.writable : []) {
      nested.set(root, await repositories.getOrInsertComputed(root, search));
    }
    return nested;
  }

  /** The supervisor runs Tenon's own code, which it must be able to read, and which no command may change. */
  #plan(given: Bounds, repositories?: Map<string, string[]>): Plan {
    const { read } = this.#needs;
    const programs = () => trustedPath(this.#ctx.app).filter((folder) => !SYSTEM.some((root) => within(root, folder)));
    const bounds = {
      ...given,
      readable: given.readable && [...SYSTEM, ...programs(), ...read, ...given.readable],
      protected: [...given.protected, ...read],
      exposed: [...given.exposed, ...read],
    };
    const supervisor: Plan["supervisor"] = ({ linux, argv }) => [
      ...entryCommand(entryUrl("plugins/policy/sandbox/_supervisor.ts")),
      JSON.stringify({ argv, linux: linux && { ...linux, maxAbi: this.#maxAbi } }),
    ];
    const layout = layOut(bounds, this.#placeholders, (root) => repositories?.get(root) ?? []);
    for (const path of this.#placeholders) this.#ctx.get("leftovers")?.note({ kind: "empty", path });
    const broker = entryUrl("plugins/policy/sandbox/_broker.ts").href;
    return { bounds, layout, supervisor, broker };
  }

  async #instanceFor(backend: Backend, plan: Plan, policy: Policy): Promise<Instance> {
    const holder = policy.agent?.ctx ?? this.#ctx;
    const scratch = this.#scratchOf(backend, policy);
    scratch?.refresh();
    plan = { ...plan, scratch: scratch?.folder };
    const running = this.#running.get(holder) ?? new Map<string, Running>();
    this.#running.set(holder, running);
    const key = `${backend.name} ${policy.mode} ${policy.network}`;
    const stamp = plan.layout.stamp + JSON.stringify(plan.bounds);
    const last = running.get(key);
    const { instances } = this.#familyOf(policy);
    if (last?.stamp === stamp && instances.has(last)) {
      last.uses++;
      const instance = await last.instance.catch(() => undefined);
      if (instance?.isOpen) return instance;
      if (running.get(key) !== last) return this.#instanceFor(backend, plan, policy);
    }
    // A stale sandbox gets no more commands, but what is running inside it goes on.
    last?.instance.then(async (instance) => await instance.isBusy() || last.close(), last.close);
    const instance = this.#open(backend, plan, policy);
    instance.catch(() => {});
    // It ends with its agent or with this plugin, whichever goes first.
    const end = this.#ctx.effect(() => () =>
      instance.then((instance) => this.#retire(instance, plan.layout), () => {})
    );
    const close = holder.effect(() => () => {
      instances.delete(opened);
      return end();
    });
    const opened: Running = { stamp, instance, uses: 0, close };
    running.set(key, opened);
    instances.add(opened);
    return instance;
  }

  async #open(backend: Backend, plan: Plan, policy: Policy): Promise<Instance> {
    const env = environmentOf(this.#ctx.app, policy);
    // Under Deno's own flags Tenon may be unable to make a temp folder, but bubblewrap brings one.
    if (backend.name === "bubblewrap" && !policy.temp && policy.mode !== "read-only") env.TMPDIR = "/dev/shm";
    const network = backend.name === "bubblewrap" && !plan.bounds.network && await this.#networkOf(policy);
    // Where the family's network cannot be joined, one of its own is just as tight.
    const joined = network && await this.#start(backend.wrap({ ...plan, network }), env).catch(() => undefined);
    return joined || this.#start(backend.wrap(plan), env);
  }

  #scratchOf(backend: Backend | undefined, { owner, privateTmp, temp }: Policy): Scratch | undefined {
    if (backend?.name !== "bubblewrap" || !privateTmp || this.#needs.read.some((path) => within("/tmp", path))) return;
    return this.#scratches.getOrInsertComputed(owner ?? this, () => Scratch.open(temp!));
  }

  #networkOf(policy: Policy): Promise<number | undefined> {
    const family = this.#familyOf(policy);
    const hold = async () => {
      const { stdin, stdout, stderr, done } = await (await this.#host).spawn({
        argv: NETWORK_HOLDER,
        cwd: "/",
        stdin: "piped",
      });
      const reader = stdout.getReader();
      const forget = () => void (family.network === network && delete family.network);
      network.close = (policy.owner?.ctx ?? this.#ctx).effect(() => () => {
        forget();
        return Promise.allSettled([stdin!.close(), reader.cancel(), stderr.cancel(), done]);
      });
      done.then(forget);
      return parseInt(new TextDecoder().decode((await reader.read()).value)) || undefined;
    };
    const network: NonNullable<Family["network"]> = family.network ??= { pid: hold().catch(() => undefined) };
    return network.pid;
  }

  async #start(argv: readonly string[], env: Record<string, string>): Promise<Instance> {
    const instance = new Instance(await (await this.#host).spawn({ argv, cwd: "/", stdin: "piped" }));
    this.#abi = await instance.hello(env) ?? 0;
    return instance;
  }

  async #retire(instance: Instance, { watched }: Layout): Promise<void> {
    // With nothing left running inside, a link that has changed since the last command is the user's doing.
    const wasBusy = watched.size > 0 && await instance.isBusy();
    await instance.close();
    const suspect = [...watched].filter(([, target]) => wasBusy || target === undefined);
    this.#restore({ watched: new Map(suspect), missingRepositories: [] });
  }

  #restore(layout: Pick<Layout, "watched" | "missingRepositories">): void {
    for (const path of restore(layout)) {
      this.#ctx.warn(`A command changed the protected ${path}; that was undone, and kept beside it as *.blocked-*.`);
    }
  }
}
