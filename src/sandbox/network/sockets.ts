// What both ends of the sandbox's network do with sockets.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket, type TcpNetConnectOpts } from "node:net";

/** A client may finish sending and still wait for its answer. */
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };
/** Commands must not be able to use up the host's descriptors. */
const MAX_CONNECTIONS = 2048;

export async function listen(host: string, port: number): Promise<Server> {
  const server = createServer().listen({ host, port, backlog: MAX_CONNECTIONS });
  await once(server, "listening");
  return server;
}

export async function dial(options: TcpNetConnectOpts): Promise<Socket> {
  const socket = connect({ ...SOCKET_OPTIONS, ...options }).unref();
  // A failure also closes the socket, and that is what its users watch for.
  socket.on("error", () => {});
  await once(socket, "connect");
  return socket;
}

/** Serves a listener without keeping the process alive. Gives a function that ends it and its connections. */
export function accept(server: Server, serve: (socket: Socket) => void): () => void {
  const open = new Set<Socket>();
  Object.assign(server, SOCKET_OPTIONS, { maxConnections: MAX_CONNECTIONS });
  server.unref().on("error", () => {});
  server.on("connection", (socket) => {
    open.add(socket.unref());
    socket.on("error", () => {}).on("close", () => open.delete(socket));
    serve(socket);
  });
  return () => {
    server.close();
    for (const socket of open) socket.destroy();
  };
}

/** Ends a connection so that its peer sees a failure. TLS needs no reset for that, and allows none. */
export function abort(socket: Socket): void {
  if (socket.writableEnded || "encrypted" in socket) socket.destroy();
  else socket.resetAndDestroy();
}

/** Copies each socket to the other, no faster than it is read. A broken one never passes for a finished one. */
export function join(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    const onClose = (): void => void (from.readableEnded ? to.destroySoon() : abort(to));
    if (from.destroyed) onClose();
    else from.on("close", onClose).pipe(to);
  }
}
