// A sandbox with `hosts` or `ports` has a network of its own, with no route anywhere. A gateway joins it to the
// host: outwards through a proxy, and inwards through the published ports.
import { listOf, shape } from "../../core/shape.js";
import { Hosts, isPort } from "../../policy/internal.js";
import type { Gateway } from "./gateway.js";

export type { Inside } from "./inside.js";
export type { Gateway };

export const PORTS = listOf(shape<number>("a port from 1 to 65535", isPort));

/** Undefined where there is nothing to join: the sandbox has no network, or shares the host's. */
export async function openGateway({
  kind,
  hosts,
  ports,
}: {
  kind: "private" | "proxied" | "shared";
  hosts: readonly string[];
  ports: readonly number[];
}): Promise<Gateway | undefined> {
  if (kind === "shared" || (kind === "private" && ports.length === 0)) return undefined;
  const { Gateway } = await import("./gateway.js");
  return Gateway.open(kind === "proxied" ? new Hosts(hosts) : undefined, ports);
}
