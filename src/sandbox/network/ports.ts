// The host's side of `ports`. Its own sockets never go inside, where one could be turned to dial any address.
import type { Socket } from "node:net";

import { SandboxError } from "../errors.js";
import { accept, join, listen } from "./sockets.js";

export class PublishedPorts {
  readonly #closers: (() => void)[] = [];
  /** Visitors that wait for a connection from the helper, each with the port that it came to. */
  readonly #visitors = new Map<Socket, number>();
  #spare: Socket | undefined;

  async publish(port: number): Promise<void> {
    const server = await listen("127.0.0.1", port).catch(({ code }: ErrnoException) => {
      throw new SandboxError(`Port ${port} cannot be opened on the host's loopback: ${code}`);
    });
    const close = accept(server, (visitor) => {
      this.#visitors.set(visitor, port);
      visitor.on("close", () => this.#visitors.delete(visitor));
      this.#pair();
    });
    this.#closers.push(close);
  }

  /** Takes the helper's next connection. */
  offer(spare: Socket): void {
    this.#spare = spare;
    this.#pair();
  }

  close(): void {
    for (const close of this.#closers) close();
  }

  #pair(): void {
    const [next] = this.#visitors;
    const spare = this.#spare;
    if (!next || !spare || spare.destroyed) return;
    const [visitor, port] = next;
    this.#visitors.delete(visitor);
    this.#spare = undefined;
    spare.write(Uint8Array.of(port >> 8, port));
    join(visitor, spare);
  }
}
