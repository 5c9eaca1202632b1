/** What a root agent and its subagents share: a network, a `/tmp`, the project's caches, and the gate to the outside. */
import type { Context, Disposer } from "tenon";
import type { Spawner } from "../../machines/subprocess/mod.ts";
import { verdictOn } from "./_bounds.ts";
import { openCaches, removeCaches, staleCaches, usersCaches } from "./_caches.ts";
import { look } from "./_entries.ts";
import { Gate } from "./_gate.ts";
import type { Instance } from "./_instance.ts";
import { type Namespace, openNamespace } from "./_namespace.ts";
import { checkoutOf, MAX_FOLDERS, nestedRepositories } from "./_repositories.ts";
import { Scratch } from "./_scratch.ts";
import { type Bounds, type Policy, within } from "./mod.ts";

export interface Running {
  stamp: string;
  instance: Promise<Instance>;
  /** How often it has been handed out. */
  uses: number;
  close(): Promise<void>;
}

export class Family {
  /** Those that are not closed, stale ones too. */
  readonly instances = new Set<Running>();
  readonly gate: Gate;
  readonly usersCaches = usersCaches();
  #ctx: Context<["app"]>;
  #holder: Context<[]>;
  #host: Spawner;
  #repositories = new Map<string, Promise<string[]>>();
  #caches?: string | null;
  #scratch?: Scratch | null;
  #namespace?: Promise<Namespace | undefined>;
  #closeNamespace?: Disposer;
  #layers: Namespace["layers"] = new Map();

  constructor(ctx: Context<["app"]>, { owner }: Policy, host: Spawner) {
    this.#ctx = ctx;
    this.#holder = owner?.ctx ?? ctx;
    this.#host = host;
    this.gate = new Gate(ctx, owner);
  }

  /** They are looked for once, so that those that the agent makes later stay its own to change and remove. */
  repositoriesIn(root: string): Promise<string[]> {
    return this.#repositories.getOrInsertComputed(root, async () => {
      const { found, isComplete } = await nestedRepositories(root);
      const limit =
        `${root} has over ${MAX_FOLDERS} folders, so the hooks of repositories deep inside it are not protected`;
      if (!isComplete) this.#ctx.warn(`${limit} from commands. Start Tenon in a smaller folder.`);
      return found;
    });
  }

  /** With what commands may write beyond the file tools: the workspace's repository, and the project's caches. */
  widen(bounds: Bounds, policy: Policy): Bounds {
    if (policy.mode !== "workspace-write") return bounds;
    const { commonDir } = checkoutOf(policy.workspace) ?? {};
    const isWritable = (path: string) => bounds.writable.some((root) => within(root, path));
    const isAllowed = (path: string) =>
      !verdictOn(bounds, "read", path) && (this.#ctx.app.grants?.allows("write", path) ?? true);
    const isOuter = commonDir && isWritable(policy.workspace) && !isWritable(commonDir) && isAllowed(commonDir);
    const own = this.#projectCaches(policy) && this.cachesFor(policy);
    return {
      ...bounds,
      writable: [...bounds.writable, ...isOuter ? [commonDir] : [], ...own ? [own] : []],
      // Tenon's home is hidden all the same.
      protected: bounds.protected.filter((path) => !(own && within(path, own) && bounds.hidden.includes(path))),
    };
  }

  /** The folder for the caches that have no layer. Where nothing may be stored, it goes with the session. */
  cachesFor(policy: Policy): string | undefined {
    const project = policy.mode === "workspace-write" && this.#projectCaches(policy);
    return project ? `${project}/own` : policy.temp && `${policy.temp}/.caches`;
  }

  /** `named` are further paths that a sandbox must show where they are. */
  scratchFor({ privateTmp, temp, workspace }: Policy, named: readonly string[]): Scratch | undefined {
    if (!privateTmp) return undefined;
    if (this.#scratch === undefined) {
      const paths = [...named, checkoutOf(workspace)?.commonDir ?? "/", ...[...this.usersCaches.values()].filter(look)];
      this.#scratch = paths.some((path) => within("/tmp", path)) ? null : Scratch.open(temp!) ?? null;
    }
    return this.#scratch ?? undefined;
  }

  /** `undefined` where it cannot be had. */
  namespace(policy: Policy): Promise<Namespace | undefined> {
    const open = async () => {
      const project = this.#projectCaches(policy);
      const lower = new Map([...this.usersCaches].filter(([, path]) => look(path)?.isDirectory));
      const namespace = await openNamespace(this.#host, lower, project);
      const forget = () => void (this.#namespace === opening && (this.#namespace = undefined));
      this.#layers = namespace.layers;
      this.#closeNamespace = this.#holder.effect(() => () => {
        forget();
        return namespace.close();
      });
      namespace.ended.then(forget);
      return namespace;
    };
    const opening: Promise<Namespace | undefined> = this.#namespace ??= open().catch(() => undefined);
    return opening;
  }

  /** Where on this machine the file is that commands have put in one of the user's caches. */
  inLayer(path: string): string | undefined {
    for (const [folder, { changes }] of this.#layers) {
      const changed = changes + path.slice(folder.length);
      const info = within(folder, path) && look(changed);
      if (info && (info.isFile || (info.isDirectory && !look(path)))) return changed;
    }
  }

  /** Closes the sandboxes in which nothing runs. The next command builds another. */
  async release(): Promise<void> {
    for (const running of [...this.instances]) {
      const { uses } = running;
      const isBusy = await running.instance.then((instance) => instance.isBusy(), () => false);
      if (!isBusy && running.uses === uses) await running.close();
    }
    if (this.instances.size === 0) await this.#closeNamespace?.();
  }

  #projectCaches({ workspace }: Policy): string | undefined {
    const { home, grants } = this.#ctx.app;
    if (this.#caches !== undefined || grants || this.#ctx.get("sessions")?.ephemeral) return this.#caches ?? undefined;
    try {
      this.#caches = openCaches(home, checkoutOf(workspace)?.commonDir ?? workspace);
      // It goes on in the background, and a later run finishes what is left.
      removeCaches(this.#host, staleCaches(home));
    } catch {
      // A home that is full or read-only is no reason to fail the command.
      this.#caches = null;
    }
    return this.#caches ?? undefined;
  }
}
