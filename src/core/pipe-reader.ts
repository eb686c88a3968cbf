import { file } from "bun";

import { close, enlargePipe, isReady, LARGE_PIPE_BYTES, readInto } from "./libc.js";
import { StreamReader } from "./stream-reader.js";
import type { Reader, Sink } from "./streams.js";
import { nextTurn, Sleeper } from "./timers.js";

const SMALL_PIPE_BYTES = 1 << 16;
/** A pipe is quiet after this many naps with no read of `BULK_BYTES`. */
const QUIET_NAPS = 10;
const BULK_BYTES = 4096;
/** A read of this size means that the child could fill the pipe during a nap. */
const FLOOD_BYTES = LARGE_PIPE_BYTES / 4;
const LONGEST_NAP_MS = 50;

/** One read of this size empties any pipe. Its pages cost nothing until they are touched. */
const wholePipe = Buffer.allocUnsafe(4 * LARGE_PIPE_BYTES);

/**
 * Reads a non-blocking pipe directly, between naps of a millisecond. For a quick command or a flood, that
 * costs far less than a stream. A quiet pipe is handed to a stream, which waits for nothing but output.
 */
export class PipeReader implements Reader {
  readonly sink: Sink;
  readonly #fd: number;
  readonly #sleeper = new Sleeper();
  #stream: StreamReader | undefined;
  /** When false it only naps, because a stream or a short nap would keep the host alive. */
  #holdsHost = true;
  #isAtEnd = false;
  #isFlooded = false;
  /** A pipe that cannot be enlarged fills up during each nap, which stalls the child. */
  #isTooSmall = false;
  #bytesUntilEnlarging = SMALL_PIPE_BYTES;
  #idleNaps = 0;

  constructor(fd: number, sink: Sink) {
    this.#fd = fd;
    this.sink = sink;
  }

  get isAtEnd(): boolean {
    return this.#stream?.isAtEnd ?? this.#isAtEnd;
  }

  async readUntil(moment: Promise<unknown>): Promise<void> {
    let isDue = false;
    void moment.then(() => {
      isDue = true;
      this.#sleeper.wake();
    });
    for (let isLast = false; !isLast && !this.isAtEnd;) {
      if (!isDue) await this.#pause();
      isLast = isDue;
      const held = this.#stream ? this.#readStream(this.#stream, isLast) : this.#read();
      if (held) await held;
    }
    // The last read emptied the pipe. One more tells whether anything still holds it open.
    if (!this.#stream && !this.#isAtEnd) return this.#read();
  }

  unref(): void {
    this.#holdsHost = false;
    this.#sleeper.unref();
    this.#sleeper.wake();
  }

  readNow(): void {
    this.#sleeper.wake();
  }

  close(): void {
    this.#stream?.close();
    close(this.#fd);
  }

  #pause(): Promise<void> | undefined {
    const napsPastQuiet = ++this.#idleNaps - QUIET_NAPS;
    if (this.#holdsHost && (napsPastQuiet > 0 || this.#isTooSmall)) this.#stream ??= this.#openStream();
    if (this.#stream) return undefined;
    if (this.#isFlooded && this.#holdsHost) return nextTurn();
    return this.#sleeper.sleep(Math.min(Math.max(napsPastQuiet, 1), LONGEST_NAP_MS));
  }

  #read(): Promise<void> | undefined {
    let count = readInto(this.#fd, wholePipe);
    this.#isAtEnd = count === 0;
    if (this.#isFlooded && this.#holdsHost && !this.#isAtEnd) count = this.#keepUp(Math.max(count, 0));
    this.#isFlooded = count >= FLOOD_BYTES;
    if (count <= 0) return undefined;
    if (count >= BULK_BYTES) this.#idleNaps = 0;
    if (this.#bytesUntilEnlarging > 0 && (this.#bytesUntilEnlarging -= count) <= 0) {
      this.#isTooSmall = !enlargePipe(this.#fd);
    }
    const chunk = wholePipe.subarray(0, count);
    return this.sink(this.sink.borrows ? chunk : Buffer.from(chunk));
  }

  /** A flood is fastest when each write is taken at once, so this blocks on the pipe for about a millisecond. */
  #keepUp(count: number): number {
    const end = performance.now() + 1;
    while (count < LARGE_PIPE_BYTES && performance.now() < end && isReady(this.#fd, "read", 1)) {
      const more = readInto(this.#fd, wholePipe.subarray(count));
      if (more <= 0) break;
      count += more;
    }
    return count;
  }

  #openStream(): StreamReader | undefined {
    try {
      return new StreamReader(file(this.#fd).stream(), this.sink);
    } catch {
      // A stream needs a descriptor of its own. With none to spare, the naps go on.
      return undefined;
    }
  }

  async #readStream(stream: StreamReader, isLast: boolean): Promise<void> {
    await stream.readUntil(isLast || !this.#holdsHost ? Promise.resolve() : this.#sleeper.sleep());
    if (this.#holdsHost || !stream.isEmpty) return;
    stream.close();
    this.#stream = undefined;
  }
}
