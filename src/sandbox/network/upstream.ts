// The host's own proxy settings, read as curl reads them.
import { isIP } from "node:net";

import { type Endpoint, isLoopback, parseEndpoint } from "../../policy/internal.js";
import { inRanges, withoutBrackets } from "./addresses.js";

export type Scheme = "http" | "https";

const setting = (name: string): string | undefined => process.env[name] || process.env[name.toUpperCase()];

/** The proxy through which the host itself would reach `endpoint`, if any. */
export function upstreamFor(scheme: Scheme, endpoint: Endpoint): URL | undefined {
  const proxy = setting(`${scheme}_proxy`) ?? setting("all_proxy");
  // Another machine's loopback is not the one that was listed.
  if (!proxy || isLoopback(endpoint.host)) return undefined;
  if ((setting("no_proxy") ?? "").split(/[\s,]+/).some((entry) => exempts(entry, endpoint))) return undefined;
  const url = URL.parse(proxy.includes("://") ? proxy : `http://${proxy}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  // The setting may hold a password, so it is not quoted.
  throw new Error(`the host's own proxy is not an http or https address; set ${scheme}_proxy to one`);
}

function exempts(entry: string, { host, port }: Endpoint): boolean {
  if (entry === "*") return true;
  const [, first = "", bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(first)) {
    const address = withoutBrackets(host);
    return isIP(address) > 0 && Number(bits) <= (isIP(first) === 4 ? 32 : 128) && inRanges([entry])(address);
  }
  const exempt = parseEndpoint(entry.replace(/^\*?\./, ""), port);
  return exempt !== undefined && exempt.port === port && `.${host}`.endsWith(`.${exempt.host}`);
}

export function credentialsFor({ username, password }: URL): string[] {
  if (!username && !password) return [];
  return ["Proxy-Authorization", `Basic ${btoa(unescape(`${username}:${password}`))}`];
}
