// The sandbox's only way out: an HTTP proxy that runs in the host.
import { once } from "node:events";
import http, { type IncomingMessage, type RequestOptions, type ServerResponse } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction, type Socket } from "node:net";

import { type Endpoint, parseEndpoint, quote, showEndpoint } from "../../policy/internal.js";
import { withoutBrackets } from "./addresses.js";
import type { Caller } from "./caller.js";
import { type Route, routeTo } from "./route.js";
import { dial, join } from "./sockets.js";
import { credentialsFor, type Scheme } from "./upstream.js";

/** Headers about one connection, which end at a proxy. Framing is kept, and redone by `node:http`. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|upgrade|expect|host)$/i;

/** An answer of the proxy's own. */
class Denial extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Gives the function that serves one connection from inside. */
export function createProxy(callerAt: (client: Socket) => Caller): (client: Socket) => void {
  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0, requireHostHeader: false });
  server.on("connect", ({ url = "" }, client: Socket, early: Buffer) => {
    client.unshift(early);
    tunnel(parseEndpoint(url), callerAt(client)).then(
      (target) => {
        client.write("HTTP/1.1 200 OK\r\n\r\n");
        join(client, target);
      },
      ({ status, message }: Denial) => {
        const head = `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`;
        client.resume().end(`${head}${message}\n`);
      },
    );
  });
  server.on("request", (request, response) => {
    forward(request, response, callerAt(request.socket)).catch(({ status, message }: Denial) => {
      response.writeHead(status, { "Content-Type": "text/plain", Connection: "close" }).end(`${message}\n`);
    });
  });
  return (client) => void server.emit("connection", client);
}

/** Takes the route to `endpoint` with `go`. Every failure is a `Denial`, and the caller hears of it. */
async function reach<Result>(
  endpoint: Endpoint | undefined,
  scheme: Scheme,
  caller: Caller,
  go: (route: Route, endpoint: Endpoint) => Promise<Result>,
): Promise<Result> {
  if (!endpoint?.port) throw new Denial(400, "This proxy takes CONNECT host:port, or an http:// address.");
  try {
    const route = await routeTo(endpoint, scheme, caller);
    if ("allowed" in route) throw new Denial(403, route.reason);
    return await go(route, endpoint);
  } catch (error) {
    if (error instanceof Denial) throw error;
    const { code, message } = error as ErrnoException;
    const reason = `${quote(showEndpoint(endpoint))} is allowed, but could not be reached: ${code ?? message}.`;
    // Few programs show the body of a proxy's answer.
    caller.notify(reason);
    throw new Denial(502, reason);
  }
}

/** Opens a connection to `endpoint`, if the caller may have one. */
export const tunnel = (endpoint: Endpoint | undefined, caller: Caller): Promise<Socket> =>
  reach(endpoint, "https", caller, async (route, to) => {
    if ("addresses" in route) return dial(directly(to, route.addresses));
    const path = showEndpoint(to);
    const request = send(route.upstream, { method: "CONNECT", path }, ["Host", path]).end();
    const [{ statusCode = 0 }, socket, early] = (await once(request, "connect")) as [
      IncomingMessage,
      Socket,
      Buffer,
    ];
    socket.on("error", () => {}).unshift(early);
    if (statusCode >= 200 && statusCode < 300) return Object.assign(socket, { allowHalfOpen: true });
    socket.destroy();
    throw new Error(`the host's own proxy answered ${statusCode}`);
  });

function forward(request: IncomingMessage, response: ServerResponse, caller: Caller): Promise<void> {
  // Not read as a URL, which would rewrite the path.
  const [url, authority = "", rest = ""] = /^http:\/\/([^/?]*)(.*)$/i.exec(request.url!) ?? [];
  return reach(parseEndpoint(authority, 80), "http", caller, async (route, to) => {
    if (request.socket.destroyed) return;
    const { method } = request;
    // The client's own Host header could ask a shared server for a site that is not listed.
    const headers = ["Host", authority, ...endToEnd(request)];
    const path = rest.startsWith("/") ? rest : `/${rest}`;
    const outgoing =
      "upstream" in route
        ? send(route.upstream, { method, path: url }, headers)
        : http.request({
            ...directly(to, route.addresses),
            method,
            path,
            headers,
            agent: agentOf(request.socket),
          });
    response.on("close", () => response.writableFinished || outgoing.destroy());
    request.pipe(outgoing.on("error", () => {}));

    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    response.sendDate = false;
    response.writeHead(answer.statusCode!, answer.statusMessage, endToEnd(answer));
    // A stream of events may send nothing more for a long time.
    if (!answer.complete && answer.readableLength === 0) response.flushHeaders();
    answer.on("error", () => response.destroy()).pipe(response);
  });
}

function endToEnd({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.filter((_, index) => !HOP_BY_HOP.test(rawHeaders[index - (index % 2)]!));
}

/** Options that dial only the addresses that were judged, so the name is never resolved again. */
function directly({ host, port }: Endpoint, addresses: readonly string[]) {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, done) => done(null, found);
  const where = addresses.length === 1 ? { host: addresses[0]! } : { host, lookup, autoSelectFamily: true };
  return { ...where, port: port! };
}

function send(upstream: URL, options: RequestOptions, headers: string[]): http.ClientRequest {
  return (upstream.protocol === "https:" ? https : http).request({
    ...options,
    host: withoutBrackets(upstream.hostname),
    port: upstream.port,
    headers: [...headers, ...credentialsFor(upstream)],
    agent: false,
  });
}

const agents = new WeakMap<Socket, http.Agent>();

/** Connections are kept for one client, and end with it. */
function agentOf(client: Socket): http.Agent {
  let agent = agents.get(client);
  if (agent) return agent;
  agents.set(client, (agent = new http.Agent({ keepAlive: true, maxTotalSockets: 8 })));
  client.on("close", () => agent.destroy());
  return agent;
}
