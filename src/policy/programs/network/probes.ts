// nc, ping and the DNS tools.
import { UNKNOWN } from "../../decision.js";
import type { Review } from "../../entry.js";
import { certainOperands, checkConnections, checkHost, client, needNetwork } from "./reach.js";

const DNS_PORT = 53;

export const nc = client(
  "l!network-in k z v n u N w= q= p= 4 6 x=!exec",
  (review) => {
    if (review.has("l")) return;
    const [host, ...ports] = certainOperands(review);
    // A range or a service's name gives no port, and so needs an entry that allows them all.
    for (const port of ports.length > 0 ? ports : [""]) {
      const addresses = host === undefined ? [] : [port.includes(UNKNOWN) ? host + UNKNOWN : host];
      checkConnections(review, addresses, /^[1-9]\d*$/.test(port) ? Number(port) : undefined);
    }
    for (const proxy of review.values("x")) checkHost(review, proxy);
  },
  { operands: "text text" },
);

export const ping = client(
  "c= i= W= w= s= t= n q 4 6",
  (review) => checkConnections(review, certainOperands(review)),
  { operands: "text", bsd: "w" },
);

/** A name that is looked up reaches its own name servers, so it counts as a host. */
function checkLookUp(review: Review, names: readonly string[], servers: readonly string[]): void {
  needNetwork(review);
  for (const name of names) checkHost(review, name);
  for (const server of servers) checkHost(review, server, Number(review.values("p").at(-1) ?? DNS_PORT));
}

function checkNameAndServer(review: Review): void {
  // With no name, nslookup takes names and servers from its input.
  const [name = "-", ...servers] = certainOperands(review);
  if (name === "-" && review.bounds.hosts) {
    review.refuse("value", review.argv[0]!, "must be given a name to look up");
  }
  checkLookUp(review, [name], servers);
}

export const host = client("t= p= W= a v 4 6", checkNameAndServer, { operands: "text text" });
export const nslookup = client("", checkNameAndServer, { operands: "text text" });

const RECORD_KIND = /^(IN|A|AAAA|ANY|CAA|CNAME|DNSKEY|DS|HTTPS|MX|NS|PTR|SOA|SRV|SVCB|TLSA|TXT)$/i;

export const dig = client(
  "t= p= x= q= 4 6",
  (review) => {
    const words = certainOperands(review);
    // dig takes any prefix of a setting's name. One with a value may name a file, or add a domain to each name.
    const setting = words.find((word) => /^\+(?!(time|timeout|tries|retry|bufsize)=\d+$).*=/s.test(word));
    if (setting) review.needExec("value", setting, "is a setting of dig that the policy does not understand");
    const names = words.filter((word) => !/^[+@]/.test(word) && !RECORD_KIND.test(word));
    const servers = words.filter((word) => word.startsWith("@")).map((word) => word.slice(1));
    checkLookUp(review, [...names, ...review.values("q"), ...review.values("x")], servers);
  },
  { clusters: "none", isLeftAsTyped: true },
);
