import { type Context, messageOf, Registry, TenonError } from "tenon";
import * as z from "zod";
import { covers, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { withoutTraces } from "../../../lib/files/mod.ts";
import { isHostPattern } from "../../../lib/hosts/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type {} from "../../core/home/mod.ts";
import { looksSecret } from "../../machines/subprocess/mod.ts";
import { boundsOf, CACHES, HIDDEN, type Verdict, verdictOn } from "./_bounds.ts";
import { bindDeclaredChanges } from "./_declared_changes.ts";
import { escalations, type Grant, NO_GRANT, rank } from "./_escalation.ts";
import { banOn } from "./_files.ts";
import { gitControlTest } from "./_git.ts";
import { choose, presets } from "./_presets.ts";
import { tellModel } from "./_prompt.ts";
import { workTreeAt } from "./_repositories.ts";
import {
  type PathBan,
  type PathsFor,
  type Policy,
  SANDBOX_MODES,
  type SandboxMode,
  type SandboxPolicy,
  within,
} from "./mod.ts";

export const name = "sandbox/policy";
export const inject = ["app", "tools", "systemPrompt"] as const;

const Mode = z.enum(SANDBOX_MODES);
const Paths = z.array(z.string().min(1)).default([]);
const HiddenPath = z.string().min(1).refine(
  (path) => !/\*|^\$/.test(path),
  "must be a plain path, such as ~/notes; for a pattern, write a deny rule such as Read(*.pem)",
);
const Host = z.string().trim().refine(
  isHostPattern,
  "must be host, host:port or *.domain, with no scheme or path and a port up to 65535",
);
export const Config = z.strictObject({
  mode: Mode.default("workspace-write").describe("For new sessions"),
  override: Mode.optional().describe("A mode that also replaces that of a resumed session, as the flag does"),
  network: z.union([z.boolean(), z.array(Host)], "must be true, or a list such as [pypi.org]").default(false).describe(
    "The hosts that confined commands and web_fetch may reach without asking (host, host:port, *.domain); true for all",
  ),
  env: z.array(z.string().regex(/^[^=*\s]*\*?$/, "must be a name, or PREFIX_*")).default([]).describe(
    "Variables that reach commands though they look secret; PREFIX_* for several",
  ),
  writable: Paths.describe("More folders that workspace-write may change, such as ~/.cache"),
  addDirs: Paths.describe("The same, from --add-dir; each must exist"),
  hide: z.array(HiddenPath).default([]).describe("More paths to hide from commands and file tools"),
  reveal: Paths.describe("Paths to take off the built-in hidden list, such as ~/.npmrc"),
});

/** How long resolved paths are trusted: a burst of calls shares them, and a changed link is soon seen. */
const FRESH_MS = 250;

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const { app } = ctx;
  const caps = new Registry<(agent: Agent) => SandboxMode | undefined>("sandbox limit");
  const protections = new Registry<PathsFor>("protected path");
  const exposures = new Registry<PathsFor>("exposed path");
  const pathBans = new Registry<PathBan>("path ban");
  const hostFilters = new Registry<true>("host filter");
  const temps = new WeakMap<object, string>();
  let cache = new WeakMap<object, { key: string; grant: Grant; until: number; policy: Policy }>();

  const narrower = (a: SandboxMode, b = a) => rank(b) < rank(a) ? b : a;
  const absolute = (path: string) => locate(app.cwd, path);
  const folders = [...config.writable, ...config.addDirs];
  for (const folder of config.addDirs) {
    const real = realPath(absolute(folder));
    if (!isFolder(real)) throw new TenonError("USAGE", `--add-dir ${folder}: there is no such folder.`);
    if (hiddenPaths().includes(real)) {
      throw new TenonError("USAGE", `--add-dir ${folder}: the sandbox hides it. See "reveal" in the row "sandbox".`);
    }
  }

  function hiddenPaths(): string[] {
    const revealed = config.reveal.map(absolute);
    const usual = HIDDEN.map(absolute).filter((path) => !revealed.includes(path));
    return withoutTraces(() => [app.home, ...usual, ...config.hide.map(absolute)].map(realPath));
  }

  function capOf(agent?: Agent): SandboxMode | undefined {
    let cap = agent?.parent && modeOf(agent.parent);
    for (const capFor of agent ? caps.list(agent.ctx.scope) : []) {
      const mode = capFor(agent!);
      if (mode) cap = narrower(mode, cap);
    }
    return cap;
  }

  function modeOf(agent?: Agent): SandboxMode {
    return narrower(agent?.session.latest("sandbox/mode")?.data.mode ?? config.override ?? config.mode, capOf(agent));
  }

  /** A child that works elsewhere than in its parent's workspace gains nothing by it. */
  function workspaceOf(agent?: Agent): string {
    const own = realPath(agent?.cwd ?? app.cwd);
    const inherited = agent?.parent ? workspaceOf(agent.parent) : own;
    return within(inherited, own) ? own : inherited;
  }

  function tempOf(owner?: Agent): string | undefined {
    const holder = owner?.ctx ?? ctx;
    if (temps.has(holder)) return temps.get(holder);
    try {
      const temp = realPath(Deno.makeTempDirSync({ dir: Deno.env.get("TMPDIR") || undefined, prefix: "tenon-" }));
      temps.set(holder, temp);
      ctx.get("leftovers")?.note({ kind: "tree", path: temp });
      holder.effect(() => () => Deno.remove(temp, { recursive: true }).catch(() => {}));
      return temp;
    } catch (error) {
      temps.set(holder, undefined!);
      if (!(error instanceof Deno.errors.NotCapable)) ctx.warn(`Commands have no temp folder: ${messageOf(error)}`);
    }
  }

  function build(agent: Agent | undefined, mode: SandboxMode, grant: Grant): Policy {
    const { grants } = app;
    const owner = agent && rootOf(agent);
    const workspace = workspaceOf(agent);
    const network = config.network === true || grant.level === "network" || mode === "danger-full-access";
    const hosts = [...Array.isArray(config.network) ? config.network : [], ...grant.hosts];
    const bans = pathBans.list((agent?.ctx ?? ctx).scope);
    const facts = { mode, network, hosts, workspace, agent, owner, bans, isCapped: capOf(agent) !== undefined };
    const isFiltered = hostFilters.list((agent?.ctx ?? ctx).scope).length > 0;
    const isFree = mode === "danger-full-access" && !grants && bans.length === 0 && !isFiltered;
    if (isFree) return { ...facts, denial: () => undefined };

    const registered = (registry: Registry<PathsFor>) =>
      registry.list((agent?.ctx ?? ctx).scope)
        .flatMap((paths) => typeof paths === "string" ? paths : (agent && paths(agent)) ?? []).map(absolute);
    const temp = mode === "read-only" ? undefined : tempOf(owner);
    // The backend makes a missing folder in order to show it, which runs side by side must not do to one that they share.
    const skills = [`${app.home}/skills`].filter(isFolder);
    // A project could link its skills folder to a key, so nothing outside Tenon's own home is ever exposed.
    const exposed = [...skills, ...registered(exposures)].filter((path) => within(app.home, path)).map(realPath);
    // `--worktree` works in Tenon's home, perhaps in a subfolder.
    const worktrees = `${realPath(app.home)}/worktrees`;
    const worktree = within(worktrees, workspace) && workTreeAt(workspace);
    if (worktree && within(worktrees, worktree)) exposed.push(worktree);
    const bounds = boundsOf({
      mode,
      network: network && !isFiltered,
      grants,
      temp,
      roots: [workspace, ...folders.map(absolute).filter((path) => !within(workspace, path)).map(realPath)],
      opened: grant.writable,
      hidden: hiddenPaths().filter((path) => !grant.revealed.includes(path)),
      protected: [
        ...[app.home, absolute("~/.ssh")].filter((path) => !within(realPath(path), workspace)),
        app.codeFolder,
        ...app.configPaths(),
        ...registered(protections),
      ],
      exposed: [...exposed, ...grant.revealed],
    });
    // File tools may read what commands have downloaded.
    const ownFolders = [...exposed, `${realPath(app.home)}/${CACHES}`];
    const isGitControl = gitControlTest();
    const denial: Policy["denial"] = (access, path) => {
      const isOwnFile = access === "read" && ownFolders.some((root) => within(root, path));
      if (grants && !isOwnFile && !(temp && within(temp, path)) && !grants.allows(access, path)) {
        return `Cannot ${access} ${path}: this run was not started with --allow-${access} for it.`;
      }
      const ban = banOn(facts, access, path);
      if (ban || isOwnFile || mode === "danger-full-access") return ban;
      const verdict = verdictOn(bounds, access, path) ??
        (access === "write" && isGitControl(path) ? "protected" : undefined);
      return verdict && `Cannot ${access} ${path}: ${explain(verdict, mode, access, path, temp)}`;
    };
    // The temp folder may be in `/tmp`, but no deeper, or a command could move a folder on the way to it.
    const named = [workspace, ...Object.values(bounds).filter(Array.isArray).flat(), resolvePath(temp ?? "/", "../..")];
    const privateTmp = !!temp && !grants && !named.some((path) => !within(temp, path) && within("/tmp", path)) &&
      !bounds.writable.includes("/");
    const opened = [...grant.writable, ...grant.revealed].join("\0");
    return { ...facts, bounds, temp, privateTmp, opened, denial };
  }

  function resolve(agent: Agent | undefined, grant = NO_GRANT): Policy {
    const cap = capOf(agent);
    const mode = grant.level && grant.level !== "network" ? narrower(grant.level, cap) : modeOf(agent);
    const key = `${mode} ${cap}`;
    const entry = cache.get(agent ?? ctx);
    if (entry?.key === key && entry.grant === grant && entry.until > performance.now()) return entry.policy;
    const policy = build(agent, mode, grant);
    cache.set(agent ?? ctx, { key, grant, policy, until: performance.now() + FRESH_MS });
    return policy;
  }

  /** Of those that commands would not get by themselves. */
  function variables(): Record<"passed" | "withheld", Record<string, string>> {
    const { grants } = app;
    const all = Deno.env.toObject();
    const sorted = { passed: {} as Record<string, string>, withheld: {} as Record<string, string> };
    for (const [name, value] of Object.entries(all)) {
      if (!looksSecret(name, value) || (grants && !grants.allows("env", name))) continue;
      const isNamed = Array.isArray(grants?.env) && grants.env.includes(name);
      sorted[isNamed || covers({ env: config.env }, "env", name) ? "passed" : "withheld"][name] = value;
    }
    return sorted;
  }

  const grantOf = escalations(ctx, ({ agent }) => resolve(agent));

  ctx.provide("sandboxPolicy", (caller): SandboxPolicy => {
    const register = <T>(registry: Registry<T>) => (entry: T) => {
      cache = new WeakMap();
      return registry.add(caller, Symbol(), entry);
    };
    return {
      resolve: (call) => resolve(call.agent, grantOf(call)),
      mode: modeOf,
      override: config.override,
      passedVariables: () => config.env.length || app.grants ? variables().passed : {},
      setMode: (agent, mode) => choose(ctx, agent, mode, ctx.get("approval")?.policy(agent) ?? "never"),
      limit: (cap) => caps.add(caller, Symbol(), cap),
      protect: register(protections),
      ban: register(pathBans),
      filterHosts: () => register(hostFilters)(true),
      expose: register(exposures),
    };
  });
  ctx.on("app/changed", () => void (cache = new WeakMap()));
  ctx.inject(["fs", "sandboxPolicy", "tools"], bindDeclaredChanges);
  presets(ctx as Context, config);

  tellModel(ctx, (agent) => ({
    mode: modeOf(agent),
    isCapped: capOf(agent) !== undefined,
    network: config.network,
    folders: folders.map(absolute),
    withheld: () => Object.keys(variables().withheld).sort(),
  }));
}

function explain(verdict: Verdict, mode: SandboxMode, access: "read" | "write", path: string, temp?: string): string {
  if (access === "read") return `the ${mode} sandbox hides it.`;
  const why = {
    hidden: "hides it",
    protected: "protects it, as it decides what runs outside the sandbox",
    outside: mode === "read-only"
      ? "allows no writes"
      : `allows writes only in the workspace${temp ? ` and ${temp}` : ""}`,
  }[verdict];
  const narrowest = verdict === "outside" ? `sandbox_access ${JSON.stringify([path])}, or else with ` : "";
  const wider = mode === "read-only" ? '"workspace-write" (or "danger-full-access")' : '"danger-full-access"';
  return `the ${mode} sandbox ${why}. If it is needed, repeat the call with a justification and ${narrowest}` +
    `sandbox_permissions ${wider}.`;
}

function isFolder(path: string): boolean {
  try {
    return Deno.statSync(path).isDirectory;
  } catch {
    return false;
  }
}
