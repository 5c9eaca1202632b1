/** Hosts as people list them: `host`, `host:port` and `*.domain`. */

export interface Host {
  /** As a URL has it: in lower case and punycode, an IPv4 address in its plain form, an IPv6 one in brackets. */
  name: string;
  port?: number;
}

const HOST = /^(\[[\da-f:.]+\]|[^\s:/\\@?#%*,[\]]+)(?::(\d{1,5}))?$/i;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** `undefined` if it is no `host` or `host:port`. */
export function parseHost(text: string): Host | undefined {
  const [, written, digits] = HOST.exec(text) ?? [];
  const name = written && URL.parse(`http://${written}`)?.hostname.replace(/\.$/, "");
  const port = digits === undefined ? undefined : Number(digits);
  return name && port !== 0 && (port ?? 0) < 65536 ? { name, port } : undefined;
}

export function isHostPattern(text: string): boolean {
  return parseHost(text.replace(/^\*\./, "")) !== undefined;
}

/** A pattern without a port covers every port, and `*.domain` every name under the domain. */
export function matchesHost(pattern: string, host: string): boolean {
  const isWildcard = pattern.startsWith("*.");
  const listed = parseHost(isWildcard ? pattern.slice(2) : pattern);
  const wanted = parseHost(host);
  if (!listed || !wanted || (listed.port !== undefined && listed.port !== wanted.port)) return false;
  if (isWildcard) return wanted.name.endsWith(`.${listed.name}`);
  return wanted.name === listed.name || (isLoopback(pattern) && isLoopback(host));
}

/** Whether a policy opens `host`, with the whole network or by its list. Without a policy, nothing is open. */
export function opensHost(policy: { network: boolean; hosts: readonly string[] } | undefined, host: string): boolean {
  if (!policy) return false;
  return policy.network || policy.hosts.some((pattern) => matchesHost(pattern, host));
}

export function hostAndPort({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** As people would list it: with no port if that is the web's. */
export function shortHost(host: string): string {
  return isLoopback(host) ? host : host.replace(/:(80|443)$/, "");
}

/** Whether it is one of the three usual names of this machine, which stand for each other. */
export function isLoopback(host: string): boolean {
  return LOOPBACK.includes(parseHost(host)?.name!);
}
