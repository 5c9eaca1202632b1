/** What people do about servers: `/mcp`, signing in and out, and `tenon doctor`. */
import { didYouMean, TenonError } from "tenon";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Checkup } from "../../core/doctor/mod.ts";
import { forgetAnswers } from "./_inputs.ts";
import { choose, ifNobodyAnswers, personAt } from "./_person.ts";
import type { Member, Servers } from "./_servers.ts";
import type { Person } from "./mod.ts";

export function offerChecks(servers: Servers): void {
  const checkAll = (checkup: Checkup) => Promise.all([...servers.all].map((member) => check(servers, member, checkup)));
  servers.ctx.on("doctor/check", checkAll);
}

/** `/mcp`. */
export async function execute(servers: Servers, agent: Agent, input: string, signal: AbortSignal): Promise<string> {
  const [members, person] = [servers.visible(agent.ctx.scope), personAt(servers.ctx, agent, signal)];
  if (!input) return await review(servers, members, person);
  const [, action, name] = /^(login|logout)\s+(.+)$/.exec(input) ?? [];
  if (!action) throw new TenonError("USAGE", "Usage: /mcp, /mcp login SERVER or /mcp logout SERVER.");
  const member = memberNamed(name, members);
  if (action === "logout") return await logout(servers, member);
  if (person) return await login(servers, member, person);
  throw new TenonError("USAGE", `There is nobody here to sign in; run: tenon mcp login ${name}`);
}

async function review(servers: Servers, members: readonly Member[], person?: Person): Promise<string> {
  const isDown = ({ isStarted, mounted }: Member) => !isStarted || mounted.connection.state === "failed";
  await Promise.all(
    members.map((member) => isDown(member) ? servers.start(member, person) : member.mounted.connection.settled),
  );
  for (const member of members.filter(isDown)) {
    if (!person || !member.mounted.connection.link?.authorization?.challenge) continue;
    const question = `The MCP server "${member.server.name}" asks you to sign in.`;
    const picked = await choose(person, { question }, ["Sign in", "Not now"]).catch(ifNobodyAnswers);
    if (picked === "Sign in") await login(servers, member, person);
  }
  return members.map((member) => `${member.server.name}: ${describe(member)}`).join("\n") ||
    "There are no MCP servers here. Name a file of them with --mcp-config, or /trust a project that has one.";
}

export function memberNamed(name: string, members: readonly Member[]): Member {
  const member = members.find(({ server }) => server.name === name);
  if (member) return member;
  const names = members.map(({ server }) => server.name);
  const known = names.length ? ` There are: ${names.join(", ")}.` : "";
  const hint = didYouMean(name, names) ||
    `${known} Name its file with --mcp-config, or run tenon trust if it is the project's.`;
  throw new TenonError("USAGE", `There is no MCP server "${name}".${hint}`);
}

export async function login(servers: Servers, member: Member, person: Person): Promise<string> {
  const [{ usesOAuth }, { signIn }] = await Promise.all([import("./_oauth.ts"), import("./_oauth_login.ts")]);
  const { server: { name, transport }, mounted: { connection } } = member;
  if (!usesOAuth(member.server)) {
    const reason = transport === "stdio"
      ? 'it is a local program, which takes its keys from "env"'
      : 'its entry has an Authorization header, or "oauth": false';
    throw new TenonError("USAGE", `There is no sign-in to "${name}": ${reason}.`);
  }
  // Its refusal says where to sign in, and for what.
  if (connection.state !== "connected") await unlessAborted(servers.start(member, person), person.signal);
  const { unusable } = connection.server;
  if (unusable) throw new TenonError("MCP_SIGN_IN", `Cannot sign in to "${name}": ${unusable}.`);
  await signIn(connection.link!.authorization!, person);
  await unlessAborted(servers.start(member), person.signal);
  if (connection.state === "connected") return `Signed in to "${name}": ${describe(member)}.`;
  await connection.link!.authorization!.remember();
  throw new TenonError("MCP_UNAVAILABLE", `Signed in to "${name}", but ${connection.problem}`);
}

export async function logout(servers: Servers, member: Member): Promise<string> {
  const [{ Authorization, usesOAuth }, { signOut }] = await Promise.all([
    import("./_oauth.ts"),
    import("./_oauth_login.ts"),
  ]);
  const { source, isStarted } = member;
  const server = await servers.complete(member);
  const signedOut = usesOAuth(server) && await signOut(new Authorization(servers.ctx, server, ""));
  const count = source && await forgetAnswers(servers.ctx, source.written, source.inputs);
  const said = [signedOut, count && `Forgot ${counted(count, "input")} of "${server.name}".`].filter(Boolean);
  if (said.length && isStarted) await servers.start(member);
  return said.join(" ") || `Nothing is stored for "${server.name}".`;
}

async function check(servers: Servers, member: Member, { report }: Checkup): Promise<void> {
  const { server, source, mounted: { connection } } = member;
  await (member.isStarted ? connection.settled : servers.start(member));
  const [subject, place] = [`mcp ${server.name}`, source?.written.file ?? 'the row "mcp"'];
  // Where a person is needed, the message has said how.
  const needsPerson = connection.link?.authorization?.challenge || (connection.server.unusable && !server.unusable);
  // A package whose copy is edited keeps Tenon from starting.
  const way = source?.places.pluginRoot
    ? `Try "tenon plugin update", or put ${server.name}: { disabled: true } among the servers of your row "mcp".`
    : `Mend its entry in ${place}, or set "disabled": true there.`;
  const fix = connection.problem && !needsPerson ? way : undefined;
  report({ subject, status: connection.problem ? "fail" : "ok", message: describe(member), fix });
  const ignored = source?.written.ignored ?? [];
  if (ignored.length) {
    report({ subject, status: "warn", message: `Tenon does not act on ${ignored.join(", ")} in ${place}.` });
  }
}

function describe({ mounted: { connection: { state, problem }, tools, prompts, reader } }: Member): string {
  if (problem) return `${state}: ${problem}`;
  const parts = [
    state,
    counted(tools.length, "tool"),
    prompts.length && counted(prompts.length, "prompt"),
    reader && "resources",
  ];
  return parts.filter(Boolean).join(", ");
}
