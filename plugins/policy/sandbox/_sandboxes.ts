/** Finds a backend, and keeps a running sandbox for each agent and set of bounds that is in use. */
import { type Context, messageOf, TenonError } from "tenon";
import { entryCommand, entryNeeds, entryUrl, fileNameOf, realPath } from "../../../kernel/boot/mod.ts";
import { isHostPattern } from "../../../lib/hosts/mod.ts";
import { loadLibc } from "../../../lib/libc/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/home/mod.ts";
import { localSpawner, type Process, type Spawner, type SpawnSpec } from "../../machines/subprocess/mod.ts";
import { bubblewrapAdvice } from "./_advice.ts";
import { type Backend, BACKENDS, type Plan, SYSTEM } from "./_backends.ts";
import { withBans } from "./_bounds.ts";
import { cachesOf, cacheVariables, canOverlay, removeCaches } from "./_caches.ts";
import { look } from "./_entries.ts";
import { environmentOf, trustedPath } from "./_environment.ts";
import { Family, type Running } from "./_family.ts";
import { monitorVariables } from "./_hidden_tracked.ts";
import { type Connection, Instance } from "./_instance.ts";
import { clear, type Layout, layOut, type Restorable, restore } from "./_layout.ts";
import type { Namespace } from "./_namespace.ts";
import { NO_RETRIES, openProxy, relayPorts } from "./_network.ts";
import { refusalsIn, type Scene } from "./_refusals.ts";
import type { Scratch } from "./_scratch.ts";
import { type Bounds, type Enforcement, type Policy, type Watch, type WatchOptions, within } from "./mod.ts";

const MAX_ATTEMPTS = 10;
const NOTHING: Bounds = { network: false, writable: [], protected: [], hidden: [], exposed: [] };

export class Sandboxes {
  #ctx: Context<["app"]>;
  #candidates: Backend[];
  #maxAbi?: number;
  #needs = entryNeeds();
  #host = localSpawner(() => ({ ...this.#needs.env, PATH: trustedPath(this.#ctx.app).join(":") }));
  /** Why each backend that was tried does not work. */
  #problems = new Map<Backend["name"], string>();
  #backend?: Promise<Backend>;
  #abi?: number;
  #running = new WeakMap<object, Map<string, Running>>();
  #families = new WeakMap<object, Family>();
  /** How each policy was last enforced. */
  #scenes = new WeakMap<Policy, Scene>();
  /** Those without the host's network. */
  #isolated = new WeakSet<Instance>();
  #placeholders = new Set<string>();
  #entering = new Map<Policy, Promise<Spawner>>();

  constructor(ctx: Context<["app"]>, config: { backends?: readonly string[]; landlockAbi?: number }) {
    this.#ctx = ctx;
    this.#candidates = BACKENDS.filter(({ os, name }) =>
      os === Deno.build.os && (config.backends?.includes(name) ?? true)
    );
    this.#maxAbi = config.landlockAbi;
    loadLibc(); // For `look`: dozens of paths are missing before each command.
    this.#needs.read = this.#needs.read.map(realPath);
  }

  /** If bubblewrap was tried and failed. */
  advice(): string | undefined {
    const problem = this.#problems.get("bubblewrap");
    return problem && bubblewrapAdvice(problem);
  }

  async enforcement(): Promise<Enforcement> {
    const backend = await this.#choose();
    if (this.#abi === undefined) await this.#tryOut(backend);
    return { backend: backend.name, gaps: backend.gaps(this.#abi!) };
  }

  async confine(argv: readonly string[], bounds: Bounds): Promise<string[]> {
    return (await this.#choose()).wrap({ ...this.#plan(bounds), argv });
  }

  /** Commands that start together share one look at the disk. Nothing else can have happened between them. */
  enter(policy: Policy): Promise<Spawner> {
    return this.#entering.getOrInsertComputed(policy, () => {
      setImmediate(() => this.#entering.delete(policy));
      return this.#enter(policy);
    });
  }

  async #enter(policy: Policy): Promise<Spawner> {
    // The best backend usually works, so it is probed only once it has failed. That failure alone is no reason to take
    // a weaker one: a command might have brought it about.
    let backend = await this.#backend ?? this.#candidates[0] ?? await this.#choose();
    const family = this.#familyOf(policy);
    // It takes about as long to make as the plan does.
    this.#namespaceFor(backend, policy);
    const planNow = async () =>
      this.#plan(family.widen(await withBans(policy), policy), await this.#repositoriesFor(policy));
    let plan = await planNow();
    let instance: Instance | undefined;
    for (let attempt = 1; !instance; attempt++) {
      try {
        instance = await this.#instanceFor(backend, plan, policy);
      } catch (error) {
        const tried = { backend, stamp: plan.layout.stamp };
        backend = await this.#choose();
        // Something that was to be protected may have gone meanwhile, such as another run's worktree.
        plan = await planNow();
        if (attempt === MAX_ATTEMPTS || (backend === tried.backend && plan.layout.stamp === tried.stamp)) throw error;
      }
    }
    this.#backend ??= Promise.resolve(backend);
    this.#scenes.set(policy, { ...plan, policy, backend, home: realPath(this.#ctx.app.home) });
    if (this.#isolated.has(instance)) await relayPorts(instance, family.gate, this.#hostsOf(policy));
    const watch = <P extends Pick<Process, "done">>(process: P): P => {
      const done = process.done.finally(() => this.#restore(plan.layout, family));
      done.catch(() => {});
      return { ...process, done };
    };
    const forGit = async <S extends SpawnSpec>(spec: S): Promise<S> => {
      const env = spec.env ?? {};
      return { ...spec, env: { ...env, ...await monitorVariables(instance, plan.layout, env) } };
    };
    return {
      spawn: async (spec) => watch(await instance.spawn(await forGit(spec))),
      spawnTerminal: async (given) => {
        const spec = await forGit(given);
        if (backend.name !== "landlock") return watch(await instance.spawnTerminal(spec));
        // Landlock cannot open one terminal and keep the user's shut, so it is opened before the sandbox is built.
        const env = { ...this.#environment(backend, plan, policy), ...spec.env };
        const argv = backend.wrap({
          ...plan,
          argv: ["env", ...Object.keys(this.#needs.env).flatMap((name) => ["-u", name]), ...spec.argv],
        });
        return watch(await this.#host.spawnTerminal({ ...spec, argv, env }));
      },
    };
  }

  watch(policy: Policy, options: WatchOptions): Watch {
    const { gate } = this.#familyOf(policy);
    const scene = this.#scenes.get(policy)!;
    const waitedBefore = gate.waitedMs;
    return {
      waitedMs: () => gate.waitedMs - waitedBefore,
      examine: (printed) => refusalsIn(printed, scene).forEach(options.onRefusal),
      // One with the host's network opens nothing for the others.
      [Symbol.dispose]: scene.bounds.network ? () => {} : gate.watch(policy, options),
    };
  }

  async locate(policy: Policy, path: string): Promise<string> {
    const inLayer = this.#familyOf(policy).inLayer(path);
    if (inLayer || !policy.privateTmp || !within("/tmp", path)) return inLayer ?? path;
    const backend = await this.#choose().catch(() => undefined);
    return this.#scratchOf(backend, policy)?.locate(path) ?? path;
  }

  async loopback(): Promise<Backend["loopback"]> {
    return (await this.#choose()).loopback;
  }

  /** To a server that one of the agent's family has started, if there is one on that port. */
  async connect(owner: Agent, port: number): Promise<Connection | undefined> {
    for (const running of this.familyOf(owner)?.instances ?? []) {
      const instance = await running.instance.catch(() => undefined);
      const connection = this.#isolated.has(instance!) && await instance!.connect(port).catch(() => undefined);
      if (connection) return connection;
    }
  }

  /** Of a clone that is gone. */
  dropCaches(workTree: string): Promise<void> {
    return removeCaches(this.#host, [cachesOf(this.#ctx.app.home, `${workTree}/.git`)].filter(look));
  }

  familyOf(owner: Agent): Family | undefined {
    return this.#families.get(owner);
  }

  async close(): Promise<void> {
    await this.#host.close();
    clear(this.#placeholders);
  }

  #choose(): Promise<Backend> {
    return this.#backend ??= (async () => {
      for (const backend of this.#candidates) {
        try {
          await (backend.probe ? this.#succeed(backend.probe) : this.#tryOut(backend));
          return backend;
        } catch (error) {
          this.#problems.set(backend.name, messageOf(error));
        }
      }
      const problems = Array.from(this.#problems, ([name, problem]) => ` ${name}: ${problem}`).join("");
      const fix = Deno.build.os === "linux" ? this.advice() ?? "Allow bubblewrap." : "Use WSL or a remote machine.";
      throw new TenonError(
        "SANDBOX_UNAVAILABLE",
        `Cannot run commands: no sandbox works here.${problems} ${fix}\n` +
          "Or run them unconfined, with --sandbox danger-full-access.",
      );
    })();
  }

  async #succeed(argv: readonly string[]): Promise<void> {
    const { stdout, stderr, done } = await this.#host.spawn({ argv, cwd: "/" });
    const [complaint, { exitCode }] = await Promise.all([new Response(stderr).text(), done, stdout.cancel()]);
    if (exitCode !== 0) throw new Error(`${complaint.trim() || "it failed"}.`);
  }

  async #tryOut(backend: Backend): Promise<void> {
    await (await this.#start(backend.wrap(this.#plan(NOTHING)), () => ({}))).close();
  }

  #familyOf(policy: Policy): Family {
    return this.#families.getOrInsertComputed(policy.owner ?? this, () => new Family(this.#ctx, policy, this.#host));
  }

  async #repositoriesFor(policy: Policy): Promise<Map<string, string[]>> {
    const nested = new Map<string, string[]>();
    for (const root of policy.mode === "danger-full-access" ? [] : policy.bounds!.writable) {
      nested.set(root, await this.#familyOf(policy).repositoriesIn(root));
    }
    return nested;
  }

  /** The hosts to make way for. Under `--allow-net`, the whole network is that list. */
  #hostsOf({ network, hosts }: Policy): readonly string[] {
    const granted = this.#ctx.app.grants?.net;
    if (!network) return hosts;
    return Array.isArray(granted) ? granted.filter(isHostPattern) : ["localhost", ...hosts];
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
    const broker = fileNameOf(entryUrl("plugins/policy/sandbox/_broker.ts"));
    return { bounds, layout, supervisor, broker };
  }

  async #instanceFor(backend: Backend, plan: Plan, policy: Policy): Promise<Instance> {
    const holder = policy.agent?.ctx ?? this.#ctx;
    const scratch = this.#scratchOf(backend, policy);
    scratch?.refresh();
    plan = { ...plan, scratch: scratch?.folder };
    const running = this.#running.get(holder) ?? new Map<string, Running>();
    this.#running.set(holder, running);
    const key = `${backend.name} ${policy.mode} ${policy.network} ${policy.opened}`;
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
    const retired = last?.instance.then(async (instance) => await instance.isBusy() || last.close(), last.close);
    // The old one may hold a port that the new one is to listen on.
    const instance = this.#open(backend, plan, policy).finally(() => retired);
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
    const start = (plan: Plan) =>
      this.#start(backend.wrap(plan), (instance) => this.#connect(instance, backend, plan, policy));
    const namespace = await this.#namespaceFor(backend, policy);
    if (!namespace) return start(plan);
    const canWrite = policy.mode === "workspace-write";
    const layers = [...namespace.layers].filter(([path]) => canWrite && canOverlay(plan.bounds, path));
    const overlays = new Map(layers.map(([path, { view }]) => [path, view]));
    // Where the family's namespace cannot be joined, a sandbox on its own is just as tight.
    return start({ ...plan, holder: namespace.pid, overlays }).catch(() => start(plan));
  }

  #namespaceFor(backend: Backend, policy: Policy): Promise<Namespace | undefined> | undefined {
    const family = this.#familyOf(policy);
    const hasCaches = () => policy.mode === "workspace-write" && family.usersCaches.values().some(look);
    const isNeeded = backend.name === "bubblewrap" && (!policy.bounds!.network || hasCaches());
    return isNeeded ? family.namespace(policy) : undefined;
  }

  /** Opens the sandbox's ways out, and resolves to the environment of its commands. */
  async #connect(instance: Instance, backend: Backend, plan: Plan, policy: Policy): Promise<Record<string, string>> {
    const { configs } = plan.layout;
    if (configs.length && backend.os === "linux") {
      instance.answerRenames(async (config) =>
        configs.includes(config) && (await import("./_config_writes.ts")).replaceConfig(config)
      );
    }
    const env = this.#environment(backend, plan, policy);
    if (plan.bounds.network || backend.loopback === "none") return env;
    if (backend.loopback === "private") this.#isolated.add(instance);
    return { ...env, ...await openProxy(instance, this.#familyOf(policy).gate, policy, this.#hostsOf(policy), env) };
  }

  #environment({ name, loopback }: Backend, { bounds, overlays }: Plan, policy: Policy): Record<string, string> {
    const family = this.#familyOf(policy);
    const own = family.cachesFor(policy);
    const canDownload = bounds.network || (loopback !== "none" && this.#hostsOf(policy).length > 0);
    const canAsk = (policy.owner?.ctx ?? this.#ctx).listeners("approval/request").length > 0;
    const env = environmentOf(this.#ctx.app, policy);
    return {
      ...env,
      // Under Deno's own flags Tenon may be unable to make a temp folder, but bubblewrap brings one.
      ...name === "bubblewrap" && !policy.temp && policy.mode !== "read-only" && { TMPDIR: "/dev/shm" },
      ...own && cacheVariables({ bounds, own, places: family.usersCaches, overlays, canDownload }, env),
      ...!canDownload && (loopback === "none" || !canAsk) && NO_RETRIES,
    };
  }

  #scratchOf(backend: Backend | undefined, policy: Policy): Scratch | undefined {
    return backend?.name === "bubblewrap" ? this.#familyOf(policy).scratchFor(policy, this.#needs.read) : undefined;
  }

  async #start(
    argv: readonly string[],
    environmentFor: (instance: Instance) => Record<string, string> | Promise<Record<string, string>>,
  ): Promise<Instance> {
    const instance = new Instance(await this.#host.spawn({ argv, cwd: "/", stdin: "piped" }));
    try {
      this.#abi = await instance.hello(await environmentFor(instance)) ?? 0;
      return instance;
    } catch (error) {
      await instance.close();
      throw error;
    }
  }

  async #retire(instance: Instance, { watched }: Layout): Promise<void> {
    // With nothing left running inside, a link that has changed since the last command is the user's doing.
    const wasBusy = watched.size > 0 && await instance.isBusy();
    await instance.close();
    const suspect = [...watched].filter(([, target]) => wasBusy || target === undefined);
    this.#restore({ watched: new Map(suspect), missingRepositories: [], gitDirs: [] });
  }

  #restore(layout: Restorable, family?: Family): void {
    for (const path of restore(layout)) {
      const message = `A command changed the protected ${path}; that was undone, and kept beside it as *.blocked-*.`;
      this.#ctx.warn(message);
      family?.gate.tell(message, "files");
    }
  }
}
