/** Which addresses a fetch may connect to. A URL can come from any page that the model has read. */
import { lookup } from "node:dns/promises";
import ipaddr from "ipaddr.js";
import { messageOf, TenonError } from "tenon";
import type { Resolver } from "./mod.ts";

const SYSTEM: Resolver = {
  resolve: async (hostname) => (await lookup(hostname, { all: true })).map(({ address }) => address),
};
/** Most of IPv6 outside this block is unassigned, and some of it embeds IPv4 addresses. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** The host's addresses, all of them checked. Connect to these: a second look-up may answer differently. */
export async function checkedAddresses(
  url: URL,
  allowPrivate: readonly string[],
  resolver = SYSTEM,
): Promise<readonly string[]> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = ipaddr.isValid(host) ? [host] : await resolver.resolve(host).catch((cause) => {
    throw new TenonError("WEB_FETCH_FAILED", `Cannot find the host ${host}: ${messageOf(cause)}`, { cause });
  });
  if (!addresses.length) throw new TenonError("WEB_FETCH_FAILED", `Cannot find the host ${host}: it has no address.`);
  const named = allowPrivate.some((entry) => entry.toLowerCase() === host);
  const refused = addresses.find((address) => !named && !isAllowed(ipaddr.parse(address), allowPrivate));
  if (refused === undefined) return addresses;
  throw new TenonError(
    "WEB_ADDRESS_REFUSED",
    `Cannot fetch from ${host}: ${refused} is not a public address. ` +
      'The user can allow it with allowPrivate in the row "web-fetch".',
  );
}

function isAllowed(address: ipaddr.IPv4 | ipaddr.IPv6, allowPrivate: readonly string[]): boolean {
  if (address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6))) return true;
  return allowPrivate.some((entry) => {
    const range = entry.includes("/") ? entry : `${entry}/${entry.includes(":") ? 128 : 32}`;
    if (!ipaddr.isValidCIDR(range)) return false;
    const [base, bits] = ipaddr.parseCIDR(range);
    return base.kind() === address.kind() && address.match(base, bits);
  });
}
