// The `hosts` list, which narrows `network-out`. The check and the sandbox's proxy both go by it.
import { flaw, type Shape } from "../core/shape.js";
import type { refusal } from "./decision.js";

export interface Endpoint {
  /** In one spelling: a lowercase ASCII name, a dotted IPv4 address, or an IPv6 address in brackets. */
  host: string;
  /** Unset in an entry: any port. Unset in a command: it uses no port, or one that cannot be told. */
  port?: number | undefined;
}

const MAX_ENDPOINT_LENGTH = 300;
const HOST_AND_PORT = /^(\[[\da-f:.]+\]|[\p{L}\p{M}\p{N}_.-]+)(?::(\d+))?$/iu;
const MAPPED_IPV4 = /^\[::ffff:(\w+):(\w+)\]$/;

/** Reads `host` or `host:port`. Every spelling of an address, such as `0x7f.1`, gives the same result. */
export function parseEndpoint(text: string, defaultPort?: number): Endpoint | undefined {
  if (text.length > MAX_ENDPOINT_LENGTH) return undefined;
  const isBareIpv6 = !text.startsWith("[") && text.indexOf(":") !== text.lastIndexOf(":");
  const [, name, digits] = HOST_AND_PORT.exec(isBareIpv6 ? `[${text}]` : text) ?? [];
  const host = name && URL.parse(`http://${name}`)?.hostname.replace(/\.$/, "");
  const port = digits === undefined ? defaultPort : Number(digits);
  if (!host || host.split(".").includes("") || (port !== undefined && !isPort(port))) return undefined;
  const [, high, low] = MAPPED_IPV4.exec(host) ?? [];
  return low ? { ...parseEndpoint(`0x${high}${low.padStart(4, "0")}`)!, port } : { host, port };
}

export const isPort = (value: unknown): boolean =>
  Number.isInteger(value) && (value as number) > 0 && (value as number) < 65536;

export const showEndpoint = ({ host, port }: Endpoint): string => (port ? `${host}:${port}` : host);

export const isAddress = (host: string): boolean => /^\[|^[\d.]+$/.test(host);

export const isLoopback = (host: string): boolean => /^(localhost|127\.[\d.]+|\[::1\])$/.test(host);

/** In a pattern, a `host` that starts with a dot stands for every name below it. */
function parsePattern(entry: string): Endpoint | undefined {
  if (!entry.startsWith("*.")) return parseEndpoint(entry);
  const parent = parseEndpoint(entry.slice(2));
  return parent && !isAddress(parent.host) ? { ...parent, host: `.${parent.host}` } : undefined;
}

export const HOST: Shape<string> = (value) => {
  if (typeof value !== "string") return flaw("must be a string");
  const expected = 'a host such as "example.com", "*.example.org" or "10.0.0.5:5432", with no scheme or path';
  return parsePattern(value) ? undefined : flaw(`must be ${expected}, not ${JSON.stringify(value)}`);
};

export class Hosts {
  readonly entries: readonly string[];
  readonly patterns: readonly Endpoint[];

  /** Each entry has the shape `HOST`. */
  constructor(entries: readonly string[]) {
    this.entries = entries;
    this.patterns = entries.map((entry) => parsePattern(entry)!);
  }

  allows({ host, port }: Endpoint): boolean {
    return this.patterns.some(
      (pattern) =>
        (pattern.host.startsWith(".") ? host.endsWith(pattern.host) : host === pattern.host) &&
        (pattern.port === undefined || pattern.port === port),
    );
  }

  /** Why `endpoint` may not be reached, as the arguments of a refusal. Its remedy is the entry that would allow it. */
  objection(endpoint: Endpoint): Parameters<typeof refusal> {
    const isWebPort = endpoint.port === 80 || endpoint.port === 443;
    // An address is often a machine with other services, so the remedy opens only the one port.
    const host = isWebPort && !isAddress(endpoint.host) ? endpoint.host : showEndpoint(endpoint);
    const listed = this.entries.join(", ") || "none";
    const predicate = `is not among the hosts that may be reached (${listed}); add it to the policy's hosts`;
    return ["capability", host, predicate, { host }];
  }
}
