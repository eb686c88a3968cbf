// The host, as the helper sees it.
import type { CallbackMessage, Errand, ToHelper, ToHost } from "../protocol/messages.js";
import { Wire } from "../protocol/wire.js";

type Unticketed<Message> = Message extends unknown ? Omit<Message, "ticket"> : never;

export interface Reply<Value> {
  value: Value;
  descriptors: readonly number[];
}

interface Extras {
  body?: Uint8Array;
  /** They are closed once they are sent. */
  descriptors?: readonly number[];
  signal?: AbortSignal;
}

export class Host {
  readonly #wire: Wire<ToHost>;
  readonly #waiting = new Map<number, { id: number | undefined; resolve(reply: Reply<never>): void }>();
  #lastTicket = 0;

  constructor(onMessage: (message: ToHelper, descriptors: readonly number[]) => void) {
    const receive = (message: ToHelper, _: Buffer, descriptors: readonly number[]): void => {
      if (message.type !== "reply") return onMessage(message, descriptors);
      this.#waiting.get(message.ticket)?.resolve({ value: message.value as never, descriptors });
      this.#waiting.delete(message.ticket);
    };
    // With the host gone, the sandbox ends with this process.
    const end = (): never => process.exit();
    this.#wire = new Wire({ frames: 0, descriptors: 1 }, { receive, end, maxFrameBytes: () => Infinity });
  }

  tell(message: ToHost, body?: Uint8Array): void {
    this.#wire.send(message, body);
  }

  ask<Value>(
    message: Unticketed<CallbackMessage | Errand>,
    { body, descriptors, signal }: Extras = {},
  ): Promise<Reply<Value>> {
    return new Promise((resolve) => {
      const ticket = ++this.#lastTicket;
      this.#waiting.set(ticket, { id: "id" in message ? message.id : undefined, resolve });
      this.#wire.send({ ...message, ticket }, body, descriptors);
      signal?.addEventListener("abort", () => this.tell({ type: "cancel", ticket }));
    });
  }

  /** A task that was stopped leaves messages that will never have a reply. */
  forget(id: number): void {
    for (const [ticket, waiter] of this.#waiting) if (waiter.id === id) this.#waiting.delete(ticket);
  }
}
