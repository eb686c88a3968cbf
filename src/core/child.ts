import type { Subprocess } from "bun";

import { Group } from "./group.js";
import type { Reader, Sink } from "./streams.js";

/** A started command, from its start until the processes that it left are gone and its pipes are closed. */
export class Child {
  readonly group: Group;
  /** The command itself has exited, and what it wrote has been delivered. */
  readonly exited: Promise<unknown>;
  /** Nothing of it is left, and all that it held is released. */
  readonly finished: Promise<void>;
  readonly #process: Subprocess;
  readonly #readers: readonly Reader[];
  readonly #onError: (error: unknown) => void;
  readonly #ended = Promise.withResolvers<void>();
  #lastReads: Promise<void>[] = [];

  constructor(process: Subprocess, readers: readonly Reader[], onError: (error: unknown) => void) {
    this.#process = process;
    this.#readers = readers;
    this.#onError = onError;
    this.group = new Group(process);
    this.exited = Promise.all([process.exited, ...this.#readUntil(process.exited)]);
    this.finished = this.#followLeftovers();
  }

  /** Settles once nothing of it can write to `sink` any more. */
  async stoppedWriting(sink: Sink): Promise<void> {
    const index = this.#readers.findIndex((reader) => reader.sink === sink);
    if (index < 0) return;
    await this.exited;
    await this.#lastReads[index];
  }

  /** Ends the group, and then stops reading, in case a daemon outside it holds a pipe. */
  end(): void {
    this.group.end();
    this.#ended.resolve(this.group.gone);
  }

  unref(): void {
    this.#process.unref();
    this.group.unref();
    for (const reader of this.#readers) reader.unref?.();
  }

  readNow(): void {
    for (const reader of this.#readers) reader.readNow?.();
  }

  async #followLeftovers(): Promise<void> {
    await this.exited;
    if (!this.group.isGone || this.#readers.some((reader) => !reader.isAtEnd)) {
      this.#lastReads = this.#readUntil(this.#ended.promise);
      await Promise.all([this.group.gone, ...this.#lastReads]);
    }
    for (const reader of this.#readers) reader.close();
  }

  #readUntil(moment: Promise<unknown>): Promise<void>[] {
    return this.#readers.map((reader) => reader.readUntil(moment).catch(this.#onError));
  }
}
