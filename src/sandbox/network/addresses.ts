import { BlockList } from "node:net";
import { networkInterfaces } from "node:os";

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, "");

const familyOf = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");

/** A test for addresses in any of `ranges`, which are written as `10.0.0.0/8`. */
export function inRanges(ranges: readonly string[]): (address: string) => boolean {
  const lists = { ipv4: new BlockList(), ipv6: new BlockList() };
  for (const [first, bits] of ranges.map((range) => range.split("/") as [string, string])) {
    lists[familyOf(first)].addSubnet(first, Number(bits), familyOf(first));
  }
  return (address) => lists[familyOf(address)].check(address, familyOf(address));
}

const LOCAL_IPV4 = [
  ...["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"],
  // Carriers, VPNs and clouds use these as private ones. The last is Azure's service for its own machines.
  ...["100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "224.0.0.0/3", "168.63.129.16/32"],
];
/** On a network that has only IPv6, this prefix leads to the IPv4 address that follows it. */
const NAT64 = "64:ff9b::";

const isGlobal = inRanges(["0.0.0.0/0", "2000::/3", `${NAT64}/96`]);
const isLocal = inRanges([
  ...LOCAL_IPV4,
  ...LOCAL_IPV4.map((range) => NAT64 + range.replace(/\d+$/, (bits) => String(Number(bits) + 96))),
  // Teredo and 6to4, which tunnel to any IPv4 address.
  ...["2001::/32", "2002::/16"],
]);

const isOwn = (address: string): boolean =>
  Object.values(networkInterfaces()).some((list) => list?.some((own) => own.address === address));

/** Whether an address leads away from this machine and the networks that trust it. */
export const isPublic = (address: string): boolean =>
  isGlobal(address) && !isLocal(address) && !isOwn(address);
