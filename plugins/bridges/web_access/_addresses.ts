/** Which addresses a fetch may connect to. A URL can come from any page that the model has read. */
import { messageOf, TenonError } from "tenon";
import { addressesOf, isInRange, isPublic, literalAddress } from "../../../lib/addresses/mod.ts";
import type { Resolver } from "../../policy/sandbox/mod.ts";

/** The host's addresses, all of them checked. Connect to these: a second look-up may answer differently. */
export async function checkedAddresses(
  url: URL,
  allowPrivate: readonly string[],
  resolver: Resolver = { resolve: addressesOf },
): Promise<readonly string[]> {
  const literal = literalAddress(url.hostname);
  const host = literal ?? url.hostname;
  const addresses = literal ? [literal] : await resolver.resolve(host).catch((cause) => {
    throw new TenonError("WEB_FETCH_FAILED", `Cannot find the host ${host}: ${messageOf(cause)}`, { cause });
  });
  if (!addresses.length) throw new TenonError("WEB_FETCH_FAILED", `Cannot find the host ${host}: it has no address.`);
  const isAllowed = (address: string) =>
    isPublic(address) || allowPrivate.some((entry) => entry.toLowerCase() === host || isInRange(entry, address));
  const refused = addresses.find((address) => !isAllowed(address));
  if (refused === undefined) return addresses;
  throw new TenonError(
    "WEB_ADDRESS_REFUSED",
    `Cannot fetch from ${host}: ${refused} is not a public address. ` +
      'The user can allow it with allowPrivate in the row "web-fetch".',
  );
}
