// Runs in the helper, before any command. A listener stays in the network where it was made, so the host can
// serve one that it is handed, and bytes need no relay.
import { once } from "node:events";
import type { Server } from "node:net";
import { promisify } from "node:util";

import { abort, dial, join, listen } from "./sockets.js";

/** Where the helper listens for the host, and where it waits for visitors to the published ports, if any. */
export interface Inside {
  listeners: { address: string; port: number }[];
  visitorsPort?: number | undefined;
}

export async function listenInside({ listeners, visitorsPort }: Inside): Promise<void> {
  const send = promisify<number, Server, void>(process.send!.bind(process) as never);
  for (const [index, { address, port }] of listeners.entries()) {
    const server = await listen(address, port);
    await send(index, server);
    server.close();
  }
  process.disconnect!();
  if (visitorsPort) void receiveVisitors(visitorsPort).catch(() => {});
}

/** The host cannot dial in. So one connection always waits there, and is told the port that a visitor wants. */
async function receiveVisitors(visitorsPort: number): Promise<never> {
  for (;;) {
    const visitor = await dial({ host: "127.0.0.1", port: visitorsPort });
    let wanted: Buffer | null;
    while (!(wanted = visitor.read(2))) await once(visitor, "readable");
    const port = wanted.readUint16BE();
    // A server that listens on "localhost" may have taken either address.
    dial({ host: "127.0.0.1", port })
      .catch(() => dial({ host: "::1", port }))
      .then(
        (server) => join(visitor, server),
        () => abort(visitor),
      );
  }
}
