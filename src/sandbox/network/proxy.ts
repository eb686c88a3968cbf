// The sandbox's only way out: an HTTP proxy that runs in the host.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";

import { type Endpoint, parseEndpoint, quote, showEndpoint } from "../../policy/internal.js";
import type { Caller } from "./caller.js";
import { connectBy, Requests } from "./outbound.js";
import { type Route, routeTo } from "./route.js";
import { abort, join } from "./sockets.js";
import type { Scheme } from "./upstream.js";

/** Headers about one connection, which end at a proxy. */
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|transfer-encoding|upgrade|expect|host)$/i;
/** A client may send requests ahead of their answers, but not so many that they fill the host's memory. */
const MAX_PIPELINED = 64;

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
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, requireHostHeader: false });
  // busybox's wget ends its side as soon as it has asked.
  Object.assign(server, { httpAllowHalfOpen: true });
  const clients = new WeakMap<Socket, { requests: Requests; waiting: number }>();

  server.on("connect", ({ url = "" }, client: Socket, early: Buffer) => {
    client.unshift(early);
    tunnel(parseEndpoint(url), callerAt(client)).then(
      (target) => {
        client.write("HTTP/1.1 200 OK\r\n\r\n");
        join(client, target);
      },
      ({ status, message }: Denial) => {
        const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`;
        client.resume().end(`${head}${message}\n`);
      },
    );
  });

  server.on("request", async (request, response) => {
    const client = clients.get(request.socket)!;
    if (++client.waiting > MAX_PIPELINED) return void request.socket.destroy();
    try {
      // A response gets the socket when those before it are done.
      if (!response.socket) await once(response, "socket");
      await forward(request, response, client.requests, callerAt(request.socket));
    } catch (error) {
      if (!(error instanceof Denial) || response.headersSent) return void request.socket.destroy();
      response
        .writeHead(error.status, { "Content-Type": "text/plain", Connection: "close" })
        .end(`${error.message}\n`);
    } finally {
      client.waiting--;
    }
  });

  return (client) => {
    const requests = new Requests();
    clients.set(client, { requests, waiting: 0 });
    server.emit(
      "connection",
      client.on("close", () => requests.close()),
    );
  };
}

/** Opens a connection to `endpoint`, if the caller may have one. */
export const tunnel = (endpoint: Endpoint | undefined, caller: Caller): Promise<Socket> =>
  reach(endpoint, "https", caller, connectBy);

/** Takes the route to `endpoint` with `go`. Every failure is a `Denial`, and the caller hears of it. */
async function reach<Result>(
  endpoint: Endpoint | undefined,
  scheme: Scheme,
  caller: Caller,
  go: (route: Route, endpoint: Endpoint) => Promise<Result>,
): Promise<Result> {
  const deny = (status: number, reason: string): Denial => {
    // Few programs show the body of a proxy's answer.
    caller.notify(reason);
    return new Denial(status, reason);
  };
  if (!endpoint?.port) {
    throw deny(400, "The sandbox's proxy takes only CONNECT host:port, or an http:// address.");
  }
  try {
    const route = await routeTo(endpoint, scheme, caller);
    if ("allowed" in route) throw deny(403, route.reason);
    return await go(route, endpoint);
  } catch (error) {
    if (error instanceof Denial) throw error;
    const { code, message } = error as ErrnoException;
    throw deny(
      502,
      `${quote(showEndpoint(endpoint))} is allowed, but could not be reached: ${code ?? message}.`,
    );
  }
}

function forward(
  request: IncomingMessage,
  response: ServerResponse,
  requests: Requests,
  caller: Caller,
): Promise<void> {
  const { method, socket: client } = request;
  // Not read as a URL, which would rewrite the path.
  const [, authority = "", rest = ""] = /^http:\/\/([^/?]*)\/?(.*)$/i.exec(request.url!) ?? [];
  return reach(parseEndpoint(authority, 80), "http", caller, async (route, to) => {
    if (client.destroyed) return;
    const headers = [...endToEnd(request), ...framingOf(request)];
    const outgoing = requests.send(route, to, { method, authority, path: `/${rest}`, headers });
    response.on("close", () => response.writableFinished || outgoing.destroy());
    outgoing.on("upgrade", (_, socket) => (socket.destroy(), client.destroy()));
    request.pipe(outgoing.on("error", () => {}));

    let answer: IncomingMessage;
    try {
      [answer] = await once(outgoing, "response");
    } catch (error) {
      // A server may drop a kept connection at any time. The client sees just that, and knows whether to retry.
      if (outgoing.reusedSocket || client.destroyed) return void client.destroy();
      throw error;
    }
    response.sendDate = false;
    response.writeHead(answer.statusCode!, answer.statusMessage, endToEnd(answer));
    // A stream of events may send nothing more for a long time.
    if (!answer.complete && answer.readableLength === 0) response.flushHeaders();
    answer.on("error", () => abort(client)).pipe(response);
  });
}

const endToEnd = ({ rawHeaders }: IncomingMessage): string[] =>
  rawHeaders.filter((_, index) => !HOP_BY_HOP.test(rawHeaders[index - (index % 2)]!));

/** Left to itself, `node:http` would send a POST that has no body in chunks, which some servers refuse. */
function framingOf({ method, headers }: IncomingMessage): string[] {
  const encoding = headers["transfer-encoding"];
  if (encoding) return ["Transfer-Encoding", encoding];
  return headers["content-length"] || method === "GET" || method === "HEAD" ? [] : ["Content-Length", "0"];
}
