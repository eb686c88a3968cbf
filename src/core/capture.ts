import { concatArrayBuffers } from "bun";

import type { Encoding, Output, SpawnOptions } from "./types.js";

export const DEFAULT_MAX_OUTPUT_BYTES = 65_536;
const BATCH_BYTES = 1 << 16;
const EMPTY = Buffer.alloc(0);

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** Keeps the start and the end of a stream, in memory that depends on the cap alone. */
export class Capture<As extends Encoding = "utf8"> {
  readonly #isText: boolean;
  readonly #marksGap: boolean;
  readonly #tailBytes: number;
  /** The part of the head that is already text, so that a large capture is never held twice. */
  #decoded = "";
  /** The rest of the head, of at most `#headBytes`, and then the latest bytes. */
  #buffer = EMPTY;
  #headBytes: number;
  #length = 0;
  #dropped = 0;

  constructor({
    maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES,
    keep = "head",
    encoding,
  }: Partial<SpawnOptions<As>>) {
    const cap = Math.min(maxOutputBytes, Number.MAX_SAFE_INTEGER);
    this.#headBytes = { head: cap, tail: 0, ends: Math.ceil(cap / 2) }[keep];
    this.#tailBytes = cap - this.#headBytes;
    this.#isText = encoding !== "buffer";
    this.#marksGap = keep === "ends" && cap > 0;
  }

  get truncated(): boolean {
    return this.#dropped > 0 || this.#surplus > 0;
  }

  /** How many buffered bytes lie between the head and the tail. Below 0 while there is room. */
  get #surplus(): number {
    return this.#length - this.#headBytes - this.#tailBytes;
  }

  write(chunk: Uint8Array): void {
    if (this.#tailBytes === 0 && this.truncated) {
      this.#dropped += chunk.length;
      return;
    }
    this.#append(chunk);
    if (this.#isText && Math.min(this.#length, this.#headBytes) >= BATCH_BYTES) {
      const end = this.#headEnd();
      this.#decoded += this.#buffer.toString("utf8", 0, end);
      this.#headBytes -= end;
      this.#remove(0, end);
    }
    // Waiting for a whole tail's worth of surplus keeps the copying linear.
    if (this.#surplus > Math.max(this.#tailBytes, BATCH_BYTES)) {
      this.#dropped += this.#surplus;
      this.#remove(this.#headBytes, this.#surplus);
    }
  }

  output(): Output<As> {
    return (this.#isText ? this.#text() : this.#bytes()) as Output<As>;
  }

  /** Only the stream's own bytes: nothing marks a gap. */
  #bytes(): Uint8Array {
    const head = this.#buffer.subarray(0, Math.min(this.#length, this.#headBytes));
    const tail = this.#buffer.subarray(head.length + Math.max(this.#surplus, 0), this.#length);
    return concatArrayBuffers([head, tail], Infinity, true);
  }

  #text(): string {
    if (this.#buffer === EMPTY) return "";
    const slice = (start: number, end: number): string => this.#buffer.toString("utf8", start, end);
    if (!this.truncated) return this.#decoded + slice(0, this.#length);

    const headEnd = this.#headEnd();
    let tailStart = this.#length - this.#tailBytes;
    const latestStart = Math.min(tailStart + 3, this.#length);
    while (tailStart < latestStart && isContinuation(this.#buffer[tailStart])) tailStart++;

    const gap = this.#marksGap ? `\n[... ${this.#dropped + tailStart - headEnd} bytes dropped ...]\n` : "";
    return this.#decoded + slice(0, headEnd) + gap + slice(tailStart, this.#length);
  }

  /** Where the buffered head's last whole character ends. */
  #headEnd(): number {
    const end = Math.min(this.#length, this.#headBytes);
    let lead = end - 1;
    while (lead > end - 4 && isContinuation(this.#buffer[lead])) lead--;
    // The leading ones of a UTF-8 lead byte count the bytes of its character.
    const width = Math.clz32(~((this.#buffer[lead] ?? 0) << 24));
    return lead + width > end ? lead : end;
  }

  #append(chunk: Uint8Array): void {
    const length = this.#length + chunk.length;
    if (length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(length, this.#buffer.length * 2));
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    this.#buffer.set(chunk, this.#length);
    this.#length = length;
  }

  #remove(start: number, count: number): void {
    this.#buffer.copyWithin(start, start + count, this.#length);
    this.#length -= count;
  }
}
