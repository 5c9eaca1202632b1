/** The ways out of a sandbox that has no network: a proxy for hosts, and a listener for each of the user's ports. */
import { messageOf } from "tenon";
import { settingsNamed } from "../../../lib/git/mod.ts";
import { isLoopback, parseHost } from "../../../lib/hosts/mod.ts";
import type { Gate } from "./_gate.ts";
import type { Connection, Instance } from "./_instance.ts";
import { repositoryAt } from "./_repositories.ts";
import type { Policy } from "./mod.ts";

/** It needs `node:http`, which most sessions never do. */
const loadProxy = () => import("./_proxy.ts");

/** Where no host is listed and none can be asked for, package managers would try again for over a minute. */
export const NO_RETRIES = { npm_config_fetch_retries: "0", PIP_RETRIES: "0", CARGO_NET_RETRY: "0" };

/** Each check for an update, and each report of use, would be one more question. */
const NO_CALLING_HOME = {
  npm_config_update_notifier: "false",
  NO_UPDATE_NOTIFIER: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  DO_NOT_TRACK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
};

/** SSH knows no HTTP proxy, but it can talk through a command. This one takes the host and the port. */
const TUNNEL = `exec 3<>/dev/tcp/127.0.0.1/\${HTTP_PROXY##*:}; printf 'CONNECT %s:%s HTTP/1.1\\r\\n\\r\\n' "$1" "$2" >&3
read -r _ status _ <&3; read -r _ <&3; [ "$status" = 200 ] || exec cat <&3 >&2; cat <&3 & exec cat >&3`;

/** Starts the proxy, and resolves to the variables that send programs to it. */
export async function openProxy(
  instance: Instance,
  gate: Gate,
  { workspace }: Policy,
  listed: readonly string[],
  env: Readonly<Record<string, string>>,
): Promise<Record<string, string>> {
  const serve = async (connection: Connection) => (await loadProxy()).serveProxy(connection, gate, instance);
  const port = await instance.listen({ hostname: "127.0.0.1", port: 0 }, serve);
  const url = `http://127.0.0.1:${port}`;
  // A listener cannot stand for every port, so then the user's loopback is reached through the proxy.
  const hasAllPorts = listed.some((host) => isLoopback(host) && !parseHost(host)!.port);
  const direct = hasAllPorts ? "" : "localhost,127.0.0.1,::1,0.0.0.0";
  const java = ["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`);
  const ssh = env.GIT_SSH_COMMAND ?? env.GIT_SSH ??
    settingsNamed(repositoryAt(workspace), "core.sshcommand").findLast(({ conditional }) => !conditional)?.value ??
    "ssh";
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
  return {
    ...Object.fromEntries(names.map((name) => [name, url])),
    ...NO_CALLING_HOME,
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    MAVEN_OPTS: [env.MAVEN_OPTS, ...java, "-Daether.connector.http.useSystemProperties=true"].join(" ").trim(),
    GRADLE_OPTS: [env.GRADLE_OPTS, ...java].join(" ").trim(),
    SANDBOX_TUNNEL: TUNNEL,
    GIT_SSH_COMMAND: `${ssh} -o 'ProxyCommand=bash -c "$SANDBOX_TUNNEL" - %h %p'`,
  };
}

const openPorts = new WeakMap<Instance, Set<number>>();

/** Has the sandbox answer on each of the user's ports that is listed. One that is taken there is tried again next time. */
export async function relayPorts(
  instance: Instance,
  gate: Gate,
  listed: readonly string[],
): Promise<void> {
  const open = openPorts.getOrInsert(instance, new Set());
  for (const host of listed.filter(isLoopback)) {
    const { port } = parseHost(host)!;
    if (!port || open.has(port)) continue;
    const serve = async (connection: Connection) => (await loadProxy()).servePort(connection, gate, host);
    try {
      await instance.listen({ hostname: "127.0.0.1", port }, serve);
      open.add(port);
      await instance.listen({ hostname: "::1", port }, serve).catch(() => {});
    } catch (error) {
      if (Object(error).code === "EADDRINUSE") continue;
      open.add(port);
      gate.warn(`Commands cannot be given ${host}: ${port < 1024 ? "its port is below 1024" : messageOf(error)}.`);
    }
  }
}
