/** What servers that were mounted together hear of the agents that can see them. */
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import { RUN_CODE } from "../../core/tools/mod.ts";
import { personAt } from "./_person.ts";
import { completions, withMentioned } from "./_resources.ts";
import type { Client, Member, Servers } from "./_servers.ts";

/** A front end comes up while the servers start; a step, a program or an unknown command waits for them. */
export function listen(own: Client, servers: Servers, group: ReadonlySet<Member>): void {
  const mounted = () => [...group].map((member) => member.mounted);
  const settle = ({ agent, signal }: { agent?: Agent; signal: AbortSignal }) =>
    unlessAborted(servers.settle([...group], personAt(own, agent, signal)), signal);
  // One that lacks an input waits for the first step, where a person can be asked.
  const startEarly = async (member: Member): Promise<void> => {
    if ((await servers.complete(member)).unusable === member.server.unusable) await servers.settle([member]);
  };
  own.on("agent/session-start", () => void Promise.allSettled([...group].map(startEarly)));
  own.on("command/missing", settle);
  own.on("tools/execute", (exec, next) => exec.name === RUN_CODE ? settle(exec).then(next) : next());
  own.on("agent/pre-step", async (step, next) => {
    await settle(step);
    const entry = await next();
    if (entry.kind === "reject") return entry;
    return { kind: "enter", messages: await withMentioned(own, mounted(), entry.messages, step) };
  });
  own.on("context/completions", async ({ query }, next) => [...await next(), ...completions(mounted(), query)]);
  own.on("tools/pre-execute", ({ name, agent }, next) => {
    // The sandbox cannot reach into a server, so where nothing may be changed a person decides.
    const mayWrite = agent && own.get("sandboxPolicy")?.mode(agent) === "read-only" &&
      mounted().some(({ tools }) => tools.includes(name)) && !own.tools.get(name, agent)?.readOnly;
    return mayWrite ? { kind: "ask", reason: "the session is read-only, and this tool may change things" } : next();
  });
}

/** Gives the folders that agents work in, or else `folder`, and tells the servers when those change. */
export function watchFolders(own: Client, group: ReadonlySet<Member>, folder: string): () => string[] {
  const agents = new Set(own.get("agents")?.list().filter(({ ctx }) => ctx.scope.chain().includes(own.scope)));
  const folders = () => agents.size ? [...new Set([...agents].map((agent) => rootOf(agent).cwd))] : [folder];
  const change = (how: () => unknown): void => {
    const before = JSON.stringify(folders());
    how();
    if (JSON.stringify(folders()) === before) return;
    for (const { mounted } of group) mounted.connection.link?.rootsChanged();
  };
  own.on("agent/session-start", ({ agent }) => change(() => agents.add(agent)));
  own.on("agent/disposed", ({ agent }) => change(() => agents.delete(agent)));
  return folders;
}
