// Holds the hosts that a command names against the policy.
import { UNKNOWN } from "../../decision.js";
import type { Entry, Review } from "../../entry.js";
import { type Endpoint, isLoopback, parseEndpoint } from "../../hosts.js";

const PORTS = new Map(Object.entries({ http: 80, https: 443, ssh: 22, git: 9418, rsync: 873 }));

/** A user's name and password, in the characters after which every program finds the same host. */
const USER = /^[\w.~%!$&'()*+,;=:-]*@/;

/** A program whose `check` says what it needs, since a sandbox's own loopback needs nothing. */
export const client = (options: string, check: (review: Review) => void, more?: Entry): Entry => ({
  needs: "nothing",
  listedUnder: "network-out",
  options,
  operands: "text...",
  check,
  ...more,
});

export function needNetwork(review: Review): void {
  if (!review.isVouched) review.need("network-out", review.command.words.join(" "));
}

/** The host and port in `scheme://user@host:port/path`, where only the host must be there. */
export function endpointOf(address: string, defaultPort?: number): Endpoint | undefined {
  const [, scheme, authority = "", rest = ""] = /^(?:([a-z][\w+.-]*):\/\/)?([^/?#]*)([^/]*)/i.exec(address)!;
  // In `a?@b`, some programs take `a?` for a user.
  if (rest.includes("@")) return undefined;
  return parseEndpoint(
    authority.replace(USER, ""),
    (scheme && PORTS.get(scheme.toLowerCase())) || defaultPort,
  );
}

/**
 * Holds an address, in any form that `endpointOf` reads, against `hosts`. That list binds under `exec` and
 * allow rules too. It does not ask for `network-out`.
 */
export function checkHost(review: Review, address: string, defaultPort?: number): void {
  const { hosts } = review.bounds;
  if (!hosts || isUnknown(address)) return;
  const endpoint = endpointOf(address, defaultPort);
  if (!endpoint) {
    review.refuse("value", address, "names no single host that could be held against the policy's hosts");
  } else if (!hosts.allows(endpoint)) review.refuse(...hosts.objection(endpoint));
}

/** Judges the connections that a command would make. With no address to go by, it still needs the network. */
export function checkConnections(review: Review, addresses: readonly string[], defaultPort?: number): void {
  const isOwn = (address: string): boolean => {
    const host = endpointOf(address)?.host ?? "";
    return isUnknown(address) || isLoopback(host) || host === "0.0.0.0";
  };
  const outward = review.bounds.hasOwnLoopback ? addresses.filter((address) => !isOwn(address)) : addresses;
  if (outward.length > 0 || addresses.length === 0) needNetwork(review);
  for (const address of outward) checkHost(review, address, defaultPort);
}

/** Judges the proxies that a command is given in its own variables. */
export function checkProxyVariables(review: Review): void {
  for (const [name, value] of Object.entries(review.changes)) {
    if (value && /^(https?|ftp|all)_proxy$/i.test(name)) checkHost(review, value);
  }
}

/** Such a host is judged when the line runs. */
const isUnknown = (address: string): boolean => /^(?:[^/]*\/\/)?[^/]*/.exec(address)![0].includes(UNKNOWN);

/** Under `exec`, an option may be unknown. The word after it is then as likely its value as a host. */
export function certainOperands({ operands, argv, command }: Review): string[] {
  const doubtful = new Set(command.options.filter(({ spec }) => !spec).map(({ index }) => argv[index + 1]));
  return operands.filter((word) => !doubtful.has(word) || word.includes("://"));
}
