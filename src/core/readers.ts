// Reading a child's output. The end of a pipe cannot be waited for, since a daemon may hold it open for ever.
import { file } from "bun";

import { close, enlargePipe, LARGE_PIPE_BYTES, readInto } from "./libc.js";
import type { Sink } from "./streams.js";
import { nextPoll, shortNap, Sleeper } from "./timers.js";

export interface Reader {
  readonly sink: Sink;
  /** Whether every writer has closed its end, and all of the output was delivered. */
  readonly isAtEnd: boolean;
  /** Delivers output until `moment`, and then all that was written before it. It can be called again. */
  readUntil(moment: Promise<unknown>): Promise<void>;
  close(): void;
}

/** More than a pipe and Bun's read-ahead can hold together. */
const IN_TRANSIT_BYTES = 4 * LARGE_PIPE_BYTES;
const SMALL_PIPE_BYTES = 1 << 16;
/** A pipe is quiet after this many naps with no read of `BULK_BYTES`. */
const MAX_QUIET_NAPS = 10;
const BULK_BYTES = 4096;
/** A read of this size means that the child could fill the pipe during a nap. */
const FLOOD_BYTES = LARGE_PIPE_BYTES / 4;

/** One read of this size empties any pipe. Its pages cost nothing until they are touched. */
const wholePipe = Buffer.allocUnsafe(IN_TRANSIT_BYTES);

/**
 * Reads a non-blocking pipe directly, napping for a millisecond when it is empty. For a quick command or a
 * flood that costs far less than a stream. A pipe that stays quiet is handed to a stream, which can wait.
 */
export class PipeReader implements Reader {
  readonly sink: Sink;
  readonly #fd: number;
  #stream: StreamReader | undefined;
  #isAtEnd = false;
  #bytesUntilEnlarging = SMALL_PIPE_BYTES;
  #isFlooded = false;
  #napsUntilStream = MAX_QUIET_NAPS;

  constructor(fd: number, sink: Sink) {
    this.#fd = fd;
    this.sink = sink;
  }

  get isAtEnd(): boolean {
    return this.#stream?.isAtEnd ?? this.#isAtEnd;
  }

  async readUntil(moment: Promise<unknown>): Promise<void> {
    const sleeper = new Sleeper();
    let isDue = false;
    void moment.then(() => {
      isDue = true;
      sleeper.wake();
    });
    while (!this.#isAtEnd) {
      if (this.#napsUntilStream <= 0) this.#stream ??= this.#openStream();
      if (this.#stream) return this.#stream.readUntil(moment);
      this.#napsUntilStream--;
      if (!isDue) await (this.#isFlooded ? shortNap() : sleeper.sleep(1));
      const isLast = isDue;
      const held = this.#read();
      if (held) await held;
      // The first read emptied the pipe. A second tells whether anything still holds it open.
      if (isLast) return this.#isAtEnd ? undefined : this.#read();
    }
  }

  close(): void {
    this.#stream?.close();
    close(this.#fd);
  }

  #read(): Promise<void> | undefined {
    const count = readInto(this.#fd, wholePipe);
    this.#isAtEnd = count === 0;
    this.#isFlooded = count >= FLOOD_BYTES;
    if (count <= 0) return undefined;
    if (count >= BULK_BYTES) this.#keepUpWith(count);
    const chunk = wholePipe.subarray(0, count);
    return this.sink(this.sink.borrows ? chunk : Buffer.from(chunk));
  }

  #keepUpWith(count: number): void {
    this.#napsUntilStream = MAX_QUIET_NAPS;
    if (this.#bytesUntilEnlarging <= 0 || (this.#bytesUntilEnlarging -= count) > 0) return;
    // A small pipe would fill up, and stall the child, during each nap.
    if (!enlargePipe(this.#fd)) this.#napsUntilStream = 0;
  }

  #openStream(): StreamReader | undefined {
    try {
      return new StreamReader(file(this.#fd).stream(), this.sink);
    } catch {
      // A stream needs a descriptor of its own. With none to spare, the naps go on.
      this.#napsUntilStream = MAX_QUIET_NAPS;
      return undefined;
    }
  }
}

export class StreamReader implements Reader {
  readonly sink: Sink;
  isAtEnd = false;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #sleeper = new Sleeper();
  /** A read cannot be taken back, so one that is still open carries over to the next `readUntil`. */
  #openRead: ReturnType<ReadableStreamDefaultReader<Uint8Array>["read"]> | undefined;
  #isAnswered = false;

  constructor(stream: ReadableStream<Uint8Array>, sink: Sink) {
    this.#reader = stream.getReader() as ReadableStreamDefaultReader<Uint8Array>;
    this.sink = sink;
  }

  async readUntil(moment: Promise<unknown>): Promise<void> {
    let isDue = false;
    void moment.then(() => {
      isDue = true;
      this.#sleeper.wake();
    });
    while (!isDue && !this.isAtEnd) {
      const chunk = await this.#next(() => this.#sleeper.sleep());
      if (chunk) await this.sink(chunk);
    }
    // Collected first, because a slow sink would give a talkative daemon time to refill the pipe.
    const rest: Uint8Array[] = [];
    for (let room = IN_TRANSIT_BYTES; room > 0 && !this.isAtEnd;) {
      const chunk = await this.#next(nextPoll);
      if (!chunk) break;
      rest.push(chunk);
      room -= chunk.length;
    }
    for (const chunk of rest) await this.sink(chunk);
  }

  close(): void {
    this.#reader.cancel().catch(() => {});
  }

  /** The next chunk, if there is one by the end of `wait`. */
  async #next(wait: () => Promise<void>): Promise<Uint8Array | undefined> {
    if (!this.#openRead) {
      const answer = (): void => {
        this.#isAnswered = true;
        this.#sleeper.wake();
      };
      (this.#openRead = this.#reader.read()).then(answer, answer);
    }
    if (!this.#isAnswered) await wait();
    if (!this.#isAnswered) return undefined;
    const { done, value } = await this.#openRead;
    [this.#openRead, this.#isAnswered, this.isAtEnd] = [undefined, false, done];
    return value;
  }
}
