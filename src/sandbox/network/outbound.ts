// Takes a route: straight to an address that was judged, or through the host's own proxy.
import { once } from "node:events";
import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction, type Socket } from "node:net";

import { type Endpoint, showEndpoint } from "../../policy/internal.js";
import { withoutBrackets } from "./addresses.js";
import type { Route } from "./route.js";
import { dial } from "./sockets.js";
import { credentialsFor } from "./upstream.js";

export async function connectBy(route: Route, to: Endpoint): Promise<Socket> {
  if ("addresses" in route) return dial(directly(to, route.addresses));
  const path = showEndpoint(to);
  const request = askUpstream(route.upstream, { method: "CONNECT", path }, ["Host", path]).end();
  const [{ statusCode = 0 }, socket, early] = (await once(request, "connect")) as [
    IncomingMessage,
    Socket,
    Buffer,
  ];
  socket.on("error", () => {}).unshift(early);
  if (statusCode >= 200 && statusCode < 300) return Object.assign(socket, { allowHalfOpen: true });
  socket.destroy();
  throw new Error(`the host's own proxy answered ${statusCode}`);
}

export interface PlainRequest {
  method: string | undefined;
  authority: string;
  path: string;
  headers: string[];
}

/** The plain HTTP requests of one client. It keeps the connection to the last server that they went to. */
export class Requests {
  #agent: http.Agent | undefined;
  #server = "";

  send(route: Route, to: Endpoint, { method, authority, path, headers }: PlainRequest): ClientRequest {
    // The client's own Host header could ask a shared server for a site that is not listed.
    const all = ["Host", authority, ...headers];
    if ("upstream" in route) {
      return askUpstream(route.upstream, { method, path: `http://${authority}${path}` }, all);
    }
    if (this.#server !== authority) {
      this.close();
      this.#agent = new http.Agent({ keepAlive: true });
      this.#server = authority;
    }
    return http.request({ ...directly(to, route.addresses), method, path, headers: all, agent: this.#agent });
  }

  close(): void {
    this.#agent?.destroy();
  }
}

/** Options that dial only these addresses, so that the name is never resolved again. */
function directly({ host, port }: Endpoint, addresses: readonly string[]) {
  if (addresses.length === 1) return { host: addresses[0]!, port: port! };
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, done) => done(null, found);
  return { host, port: port!, lookup, autoSelectFamily: true };
}

function askUpstream(upstream: URL, options: RequestOptions, headers: string[]): ClientRequest {
  return (upstream.protocol === "https:" ? https : http).request({
    ...options,
    host: withoutBrackets(upstream.hostname),
    port: upstream.port,
    headers: [...headers, ...credentialsFor(upstream)],
    agent: false,
  });
}
