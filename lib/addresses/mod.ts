/** Where a connection that somebody else chose would really go. */
import { lookup } from "node:dns/promises";
import ipaddr from "ipaddr.js";
import { hostAndPort, matchesHost } from "../hosts/mod.ts";

/** Most of IPv6 outside this block is unassigned, and some of it embeds IPv4 addresses. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

export async function addressesOf(hostname: string): Promise<readonly string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

export function isPublic(text: string): boolean {
  const address = ipaddr.parse(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

/** Whether `entry` is that address, or a range such as `10.0.0.0/8` that holds it. */
export function isInRange(entry: string, text: string): boolean {
  const range = entry.includes("/") ? entry : `${entry}/${entry.includes(":") ? 128 : 32}`;
  if (!ipaddr.isValid(text) || !ipaddr.isValidCIDR(range)) return false;
  const [address, [base, bits]] = [ipaddr.parse(text), ipaddr.parseCIDR(range)];
  return base.kind() === address.kind() && address.match(base, bits);
}

/** The address that a URL's host name is, if it is one. */
export function literalAddress(hostname: string): string | undefined {
  const bare = hostname.replace(/^\[|\]$/g, "");
  return ipaddr.isValid(bare) ? bare : undefined;
}

/** The user's proxy for a URL, by the usual variables. */
export function proxyFor(url: URL): URL | undefined {
  const variable = (name: string) => Deno.env.get(name) || Deno.env.get(name.toUpperCase());
  const proxy = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  const exempts = (entry: string) => {
    const domain = entry.replace(/^\*?\./, "");
    return entry === "*" || isInRange(entry, literalAddress(url.hostname) ?? "") ||
      [domain, `*.${domain}`].some((pattern) => matchesHost(pattern, hostAndPort(url)));
  };
  if (!proxy || variable("no_proxy")?.split(/[\s,]+/).some(exempts)) return undefined;
  const parsed = URL.parse(proxy.includes("://") ? proxy : `http://${proxy}`);
  // It may hold a password, so it is not quoted.
  if (!parsed) throw new Error("the user's proxy variable is no URL");
  return parsed;
}
