// Carries messages between the host and the helper. A frame is a header, the message as JSON, and a body of raw
// bytes. Descriptors travel on a second socket, since Bun drops those that arrive on one that it reads.
import { connect, type Socket } from "bun";

import { close } from "../../core/libc.js";
import { after } from "../../core/timers.js";
import { receiveDescriptors, sendDescriptors } from "./descriptors.js";

export interface Sockets {
  frames: number;
  descriptors: number;
}

export interface Receiver {
  /** It takes over the descriptors. If it throws, nothing more is received. */
  receive(message: unknown, body: Buffer, descriptors: readonly number[]): void;
  /** Called once: when the other side has gone, or with the error that a frame caused. */
  end(error?: Error): void;
  maxFrameBytes(): number;
}

/** The lengths of the JSON and of the body, in 4 bytes each, and the count of descriptors in 1. */
const HEADER_BYTES = 9;
const BLANK_HEADER = " ".repeat(HEADER_BYTES);
/** Up to this size, copying a body costs less than waking the other side twice. */
const SMALL_BODY_BYTES = 1 << 15;
const RETRY_MS = 2;
const NO_DESCRIPTORS: readonly number[] = [];

export class Wire<Outgoing> {
  readonly #descriptorSocket: number;
  #receiver: Receiver | undefined;
  #socket: Socket | undefined;
  /** What is still to send: bytes, or the descriptors of the frame that follows. */
  #outbox: (Uint8Array | readonly number[])[] = [];
  #inbox: Buffer[] = [];
  #inboxBytes = 0;
  #neededBytes = HEADER_BYTES;

  /** It takes over the sockets. */
  constructor({ frames, descriptors }: Sockets, receiver: Receiver) {
    this.#descriptorSocket = descriptors;
    this.#receiver = receiver;
    const open = (socket: Socket): void => {
      this.#socket = socket;
      if (this.#receiver) this.#flush();
      else socket.terminate();
    };
    const data = (_: Socket, chunk: Buffer): void => {
      try {
        this.#take(chunk);
      } catch (error) {
        this.close(error as Error);
      }
    };
    const socket = { open, data, drain: () => this.#flush(), close: () => this.close() };
    connect({ fd: frames, socket } as never).catch((error) => this.close(error));
  }

  /** It takes over the descriptors. */
  send(message: Outgoing, body?: Uint8Array, descriptors = NO_DESCRIPTORS): void {
    if (!this.#receiver) return descriptors.forEach(close);
    const head = Buffer.from(BLANK_HEADER + JSON.stringify(message));
    head.writeUInt32LE(head.length - HEADER_BYTES, 0);
    head.writeUInt32LE(body?.length ?? 0, 4);
    head[8] = descriptors.length;
    const isWaiting = this.#outbox.length > 0;
    if (descriptors.length > 0) this.#outbox.push(descriptors);
    if (!body) this.#outbox.push(head);
    else if (body.length <= SMALL_BODY_BYTES) this.#outbox.push(Buffer.concat([head, body]));
    else this.#outbox.push(head, body);
    if (!isWaiting) this.#flush();
  }

  /** Whether waiting for a message keeps this process alive, as it does at first. */
  keepAlive(isWanted: boolean): void {
    if (isWanted) this.#socket?.ref();
    else this.#socket?.unref();
  }

  close(error?: Error): void {
    const receiver = this.#receiver;
    if (!receiver) return;
    this.#receiver = undefined;
    for (const item of this.#outbox.splice(0)) if (!(item instanceof Uint8Array)) item.forEach(close);
    close(this.#descriptorSocket);
    this.#socket?.terminate();
    receiver.end(error);
  }

  #flush(): void {
    const outbox = this.#outbox;
    while (this.#socket && outbox.length > 0) {
      const item = outbox[0]!;
      if (item instanceof Uint8Array) {
        const count = Math.max(this.#socket.write(item), 0);
        // The socket calls `drain` when it has room again.
        if (count < item.length) return void (outbox[0] = item.subarray(count));
      } else if (sendDescriptors(this.#descriptorSocket, item)) item.forEach(close);
      else return void after(RETRY_MS, () => this.#flush());
      outbox.shift();
    }
  }

  #take(chunk: Buffer): void {
    this.#inbox.push(chunk);
    if ((this.#inboxBytes += chunk.length) < this.#neededBytes) return;
    const bytes = this.#inbox.length === 1 ? chunk : Buffer.concat(this.#inbox);
    let start = 0;
    this.#neededBytes = HEADER_BYTES;
    while (this.#receiver && bytes.length - start >= HEADER_BYTES) {
      const bodyStart = start + HEADER_BYTES + bytes.readUInt32LE(start);
      const end = bodyStart + bytes.readUInt32LE(start + 4);
      if (end > bytes.length) {
        this.#neededBytes = end - start;
        if (this.#neededBytes > this.#receiver.maxFrameBytes()) throw new RangeError("a message is too long");
        break;
      }
      const message: unknown = JSON.parse(bytes.toString("utf8", start + HEADER_BYTES, bodyStart));
      this.#receiver.receive(message, bytes.subarray(bodyStart, end), this.#descriptors(bytes[start + 8]!));
      start = end;
    }
    this.#inboxBytes = bytes.length - start;
    this.#inbox = this.#inboxBytes > 0 ? [bytes.subarray(start)] : [];
  }

  #descriptors(count: number): readonly number[] {
    if (count === 0) return NO_DESCRIPTORS;
    const descriptors = receiveDescriptors(this.#descriptorSocket);
    if (descriptors.length === count) return descriptors;
    descriptors.forEach(close);
    throw new RangeError("a message came without its descriptors");
  }
}
