import { LARGE_PIPE_BYTES } from "./libc.js";
import { CHUNKS_PER_TURN, type Reader, type Sink } from "./streams.js";
import { nextPoll, nextTurn, Sleeper } from "./timers.js";

/** More than a pipe and Bun's read-ahead can hold together. */
const IN_TRANSIT_BYTES = 4 * LARGE_PIPE_BYTES;

/** Reads through one of Bun's streams, which waits for output without polling. */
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
    for (let count = 1; !isDue && !this.isAtEnd; count++) {
      const chunk = await this.#next(() => this.#sleeper.sleep());
      if (chunk) await this.sink(chunk);
      if (count % CHUNKS_PER_TURN === 0) await nextTurn();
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

  /** After `readUntil`, whether it holds no output, so that `close` loses none. */
  get isEmpty(): boolean {
    return this.#openRead !== undefined && !this.#isAnswered;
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
