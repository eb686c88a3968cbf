// Decides whether and where a connection goes. Nothing here dials.
import dns from "node:dns/promises";

import {
  type Endpoint,
  isAddress,
  parseEndpoint,
  quote,
  type Refusal,
  refusal,
  showEndpoint,
} from "../../policy/internal.js";
import { isPublic, withoutBrackets } from "./addresses.js";
import type { Caller } from "./caller.js";
import { type Scheme, upstreamFor } from "./upstream.js";

/** Straight to one of the addresses that were judged, or through the host's own proxy. */
export type Route = { addresses: string[] } | { upstream: URL };

export async function routeTo(endpoint: Endpoint, scheme: Scheme, caller: Caller): Promise<Route | Refusal> {
  // Not even looked up until it is allowed, since a name can carry data to its name server.
  const unlisted = caller.allows(endpoint)
    ? undefined
    : await caller.appeal(refusal(...caller.hosts.objection(endpoint)));
  if (unlisted) return unlisted;

  const upstream = upstreamFor(scheme, endpoint);
  if (isAddress(endpoint.host)) {
    return upstream ? { upstream } : { addresses: [withoutBrackets(endpoint.host)] };
  }

  const answers = await dns.lookup(endpoint.host, { all: true }).catch((error: unknown) => {
    // Behind a proxy, outside names often resolve only there.
    if (upstream) return [];
    throw error;
  });
  const found = answers.map(({ address }) => parseEndpoint(address.replace(/%.*/, ""), endpoint.port)!);
  let usable = found.filter((each) => caller.allows(each) || isPublic(withoutBrackets(each.host)));
  if (usable.length === 0 && found[0]) {
    usable = [found.find(({ host }) => !host.startsWith("[")) ?? found[0]];
    const blocked = await caller.appeal(privateRefusal(endpoint, usable[0]!));
    if (blocked) return blocked;
  }
  return upstream ? { upstream } : { addresses: usable.map(({ host }) => withoutBrackets(host)) };
}

function privateRefusal(named: Endpoint, found: Endpoint): Refusal {
  const host = showEndpoint(found);
  const predicate = `resolves to an address of this machine or a private network; add ${quote(host)} to the policy's hosts`;
  return refusal("capability", named.host, predicate, { host });
}
