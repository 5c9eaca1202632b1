/** What the model is told of its sandbox: only what is true of this run. */
import type { Context } from "tenon";
import type { Grants } from "../../../kernel/boot/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { SandboxMode } from "./mod.ts";

export interface Standing {
  mode: SandboxMode;
  isCapped: boolean;
  network: boolean | readonly string[];
  /** Writable beside the workspace. */
  folders: readonly string[];
  /** The names of the variables that commands do not get. */
  withheld(): readonly string[];
}

const MAX_NAMES = 20;

export function tellModel(ctx: Context<["app", "systemPrompt", "tools"]>, standing: (agent: Agent) => Standing): void {
  ctx.systemPrompt.context({
    name: "sandbox",
    text(agent) {
      const now = standing(agent);
      const subprocess = ctx.get("subprocess");
      const remote = subprocess?.remote;
      if (remote) return now.mode === "read-only" ? `${remote} Mode read-only: no writes, no commands.` : remote;
      const withheld = subprocess && describeWithheld(now.withheld());
      const sentences = now.mode === "danger-full-access"
        ? [describeGrants(ctx.app.grants) ?? "Sandbox: off.", withheld]
        : [...describeSandbox(ctx, agent, now), withheld];
      return sentences.filter(Boolean).join(" ");
    },
  });

  // Only the model is spared such tools. A program that a person wrote is told which flag it lacks.
  const { write, net } = ctx.app.grants ?? {};
  const useless = [...grantsNone(write) ? ["change"] : [], ...grantsNone(net) ? ["fetch"] : []];
  if (useless.length === 0) return;
  ctx.on("agent/pre-step", ({ agent }, next) => {
    const deny = ctx.tools.list(agent).filter(({ kind }) => useless.includes(kind!)).map(({ name }) => name);
    if (deny.length) agent.ctx.get("tools")?.restrict({ deny });
    return next();
  });
}

function describeSandbox(ctx: Context<["app"]>, agent: Agent, now: Standing): (string | false | undefined)[] {
  const { mode, isCapped, network, folders } = now;
  const { grants } = ctx.app;
  const isReadOnly = mode === "read-only" || grantsNone(grants?.write);
  const hasShell = ctx.get("subprocess") !== undefined;
  const canAsk = !isCapped && !grantsNone(grants?.write) && ctx.get("approval")?.policy(agent) === "ask" &&
    agent.ctx.listeners("approval/request").length > 0;
  const places = ["the workspace", ...folders, ...hasShell ? ["the shell's $TMPDIR"] : []];
  const writes = isReadOnly ? "no writes" : `write only in ${places.join(" or ")}`;
  const hosts = network === true ? grants?.net ?? true : network || [];
  const asksForHosts = canAsk && hasShell && hosts !== true && !grantsNone(grants?.net);
  const reach = hosts === true ? "" : hosts.length ? `, network only to ${hosts.join(", ")}` : ", no network";
  return [
    `Sandbox: ${isReadOnly ? "read-only" : mode} (${writes}${reach}).`,
    asksForHosts && "When a command connects to a new host, the user is asked, so just run it.",
    !isReadOnly && "Git's hooks and config and Tenon's own settings are protected.",
    hasShell && hosts !== true && Deno.build.os === "linux" &&
    `Commands have a localhost of their own${canAsk ? "; the user sees a server there after /forward PORT" : ""}.`,
    describeGrants(grants),
    canAsk
      ? "If it blocks a call, repeat it with a justification and sandbox_access (folders or hosts) or sandbox_permissions."
      : "You cannot ask for more.",
  ];
}

function describeWithheld(names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
  return `Commands do not get ${
    names.slice(0, MAX_NAMES).join(", ")
  }${more}, unless the user lists them in sandbox.env.`;
}

/** The limits of `--allow-*`, which no approval lifts. */
function describeGrants(grants?: Grants): string | undefined {
  const { read = true, write = true } = grants ?? {};
  const limit = (verb: string, paths: Grants["read"]) =>
    paths === true ? [] : [`${verb} ${paths.length ? `only in ${paths.join(", ")}` : "nothing"} (--allow-${verb})`];
  const limits = [...limit("read", read), ...limit("write", write)];
  return limits.length ? `This run may ${limits.join(" and ")}.` : undefined;
}

function grantsNone(granted: Grants["write"] | undefined): boolean {
  return granted !== true && granted?.length === 0;
}
