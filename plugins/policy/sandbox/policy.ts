import { type Context, messageOf, Registry } from "tenon";
import * as z from "zod";
import { type Grants, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type {} from "../../core/home/mod.ts";
import { boundsOf, HIDDEN, type Verdict, verdictOn } from "./_bounds.ts";
import { bindDeclaredChanges } from "./_declared_changes.ts";
import { escalations, type Grant, rank } from "./_escalation.ts";
import { banOn } from "./_files.ts";
import { gitControlTest } from "./_git.ts";
import { choose, presets } from "./_presets.ts";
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
export const Config = z.strictObject({
  mode: Mode.default("workspace-write").describe("For new sessions"),
  override: Mode.optional().describe("A mode that also replaces that of a resumed session, as the flag does"),
  network: z.boolean().default(false).describe("Confined commands and web_fetch may use the network without asking"),
  writable: Paths.describe("More folders that workspace-write may change, such as ~/.cache"),
  addDirs: Paths.describe("The same, from --add-dir; each must exist"),
  hide: Paths.describe("More paths to hide from commands and file tools"),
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
  const temps = new WeakMap<object, string>();
  let cache = new WeakMap<object, { key: string; until: number; policy: Policy }>();

  const narrower = (a: SandboxMode, b = a) => rank(b) < rank(a) ? b : a;
  const absolute = (path: string) =>
    resolvePath(app.cwd, path.replace(/^~(?=\/|$)/, () => Deno.env.get("HOME") ?? Deno.env.get("USERPROFILE") ?? "~"));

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

  function build(agent: Agent | undefined, mode: SandboxMode, network: boolean): Policy {
    const { grants } = app;
    const owner = agent && rootOf(agent);
    const bans = pathBans.list((agent?.ctx ?? ctx).scope);
    if (mode === "danger-full-access" && !grants && bans.length === 0) {
      return { mode, network, agent, owner, bans, denial: () => undefined };
    }

    const registered = (registry: Registry<PathsFor>) =>
      registry.list((agent?.ctx ?? ctx).scope)
        .flatMap((paths) => typeof paths === "string" ? paths : (agent && paths(agent)) ?? []).map(absolute);
    const workspace = workspaceOf(agent);
    const revealed = config.reveal.map(absolute);
    const secrets = [...HIDDEN.map(absolute).filter((path) => !revealed.includes(path)), ...config.hide.map(absolute)];
    const temp = mode === "read-only" ? undefined : tempOf(owner);
    // A project could link its skills folder to a key, so nothing outside Tenon's own home is ever exposed.
    const exposed = [...ifPresent(`${app.home}/skills`), ...registered(exposures)].filter((path) =>
      within(app.home, path)
    ).map(
      realPath,
    );
    const bounds = boundsOf({
      mode,
      network,
      grants,
      temp,
      roots: [workspace, ...config.writable.map(absolute).filter((path) => !within(workspace, path)).map(realPath)],
      hidden: [app.home, ...secrets].map(realPath),
      protected: [
        ...[app.home, absolute("~/.ssh")].filter((path) => !within(realPath(path), workspace)),
        app.codeFolder,
        ...app.configPaths(),
        ...registered(protections),
      ],
      exposed,
    });
    const isGitControl = gitControlTest();
    const denial: Policy["denial"] = (access, path) => {
      const isOurs = (temp && within(temp, path)) || (access === "read" && exposed.some((root) => within(root, path)));
      if (grants && !isOurs && !grants.allows(access, path)) {
        return `Cannot ${access} ${path}: this run was not started with --allow-${access} for it.`;
      }
      const ban = banOn({ agent, bans }, access, path);
      if (ban || mode === "danger-full-access") return ban;
      const verdict = verdictOn(bounds, access, path) ??
        (access === "write" && isGitControl(path) ? "protected" : undefined);
      return verdict && `Cannot ${access} ${path}: ${explain(verdict, mode, access, temp)}`;
    };
    // The temp folder may be in `/tmp`, but no deeper, or a command could move a folder on the way to it.
    const named = [workspace, ...Object.values(bounds).filter(Array.isArray).flat(), resolvePath(temp ?? "/", "../..")];
    const privateTmp = !!temp && !grants && !named.some((path) => !within(temp, path) && within("/tmp", path)) &&
      !bounds.writable.includes("/");
    return { mode, network, bounds, agent, owner, temp, privateTmp, bans, denial };
  }

  function resolve(agent: Agent | undefined, grant?: Grant): Policy {
    const standing = modeOf(agent);
    const mode = grant && grant !== "network" ? narrower(grant, capOf(agent)) : standing;
    const network = config.network || grant === "network" || mode === "danger-full-access";
    const key = `${mode} ${network}`;
    let entry = cache.get(agent ?? ctx);
    if (entry?.key !== key || entry.until < performance.now()) {
      cache.set(
        agent ?? ctx,
        entry = { key, policy: build(agent, mode, network), until: performance.now() + FRESH_MS },
      );
    }
    return entry.policy;
  }

  const grantOf = escalations(ctx, ({ agent }) => {
    const { mode, network } = resolve(agent);
    return { mode, network, cap: capOf(agent) };
  });

  ctx.provide("sandboxPolicy", (caller): SandboxPolicy => {
    const register = <T>(registry: Registry<T>) => (entry: T) => {
      cache = new WeakMap();
      return registry.add(caller, Symbol(), entry);
    };
    return {
      resolve: (call) => resolve(call.agent, grantOf(call)),
      mode: modeOf,
      setMode: (agent, mode) => choose(ctx, agent, mode, ctx.get("approval")?.policy(agent) ?? "never"),
      limit: (cap) => caps.add(caller, Symbol(), cap),
      protect: register(protections),
      ban: register(pathBans),
      expose: register(exposures),
    };
  });
  ctx.on("app/changed", () => void (cache = new WeakMap()));
  ctx.inject(["fs", "sandboxPolicy", "tools"], bindDeclaredChanges);
  presets(ctx as Context, config);

  ctx.systemPrompt.context({
    name: "sandbox",
    text(agent) {
      const mode = modeOf(agent);
      const remote = ctx.get("subprocess")?.remote;
      if (remote) return mode === "read-only" ? `${remote} Mode read-only: no writes, no commands.` : remote;
      const limits = app.grants && describeGrants(app.grants);
      if (mode === "danger-full-access") return limits ?? "Sandbox: off.";
      const isReadOnly = mode === "read-only" || grantsNone(app.grants?.write);
      const hasShell = ctx.get("subprocess") !== undefined;
      const writes = isReadOnly
        ? "no writes"
        : `write only in the workspace${hasShell ? " or the shell's $TMPDIR" : ""}`;
      const canAsk = !capOf(agent) && !grantsNone(app.grants?.write) && ctx.get("approval")?.policy(agent) === "ask" &&
        agent.ctx.listeners("approval/request").length > 0;
      return [
        `Sandbox: ${isReadOnly ? "read-only" : mode} (${writes}${config.network ? "" : ", no network"}).`,
        !isReadOnly && "Git's hooks and config and Tenon's own settings are protected.",
        hasShell && !config.network && Deno.build.os === "linux" &&
        "Commands cannot reach the user's localhost ports, nor the user theirs.",
        limits,
        canAsk
          ? "If it blocks a call, repeat it with sandbox_permissions and a justification."
          : "You cannot ask for more.",
      ].filter(Boolean).join(" ");
    },
  });

  // Only the model is spared such tools. A program that a person wrote is told which flag it lacks.
  const { write, net } = app.grants ?? {};
  const useless = [...grantsNone(write) ? ["change"] : [], ...grantsNone(net) ? ["fetch"] : []];
  if (useless.length === 0) return;
  ctx.on("agent/pre-step", ({ agent }, next) => {
    const deny = ctx.tools.list(agent).filter(({ kind }) => useless.includes(kind!)).map(({ name }) => name);
    if (deny.length) agent.ctx.get("tools")?.restrict({ deny });
    return next();
  });
}

function grantsNone(granted: Grants["write"] | undefined): boolean {
  return granted !== true && granted?.length === 0;
}

/** The limits of `--allow-*`, which no approval lifts. */
function describeGrants({ read, write }: Grants): string | undefined {
  const limit = (verb: string, paths: Grants["read"]) =>
    paths === true ? [] : [`${verb} ${paths.length ? `only in ${paths.join(", ")}` : "nothing"} (--allow-${verb})`];
  const limits = [...limit("read", read), ...limit("write", write)];
  return limits.length ? `This run may ${limits.join(" and ")}.` : undefined;
}

function explain(verdict: Verdict, mode: SandboxMode, access: "read" | "write", temp?: string): string {
  if (access === "read") return `the ${mode} sandbox hides it.`;
  const why = {
    hidden: "hides it",
    protected: "protects it, as it decides what runs outside the sandbox",
    outside: mode === "read-only"
      ? "allows no writes"
      : `allows writes only in the workspace${temp ? ` and ${temp}` : ""}`,
  }[verdict];
  const wider = mode === "read-only" ? '"workspace-write" (or "danger-full-access")' : '"danger-full-access"';
  return `the ${mode} sandbox ${why}. If it is needed, repeat the call with sandbox_permissions ${wider} and a justification.`;
}

/** The backend makes a missing folder in order to show it, which runs side by side must not do to one that they share. */
function ifPresent(path: string): string[] {
  try {
    return Deno.statSync(path).isDirectory ? [path] : [];
  } catch {
    return [];
  }
}
