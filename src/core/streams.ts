import { file, type FileSink } from "bun";

import { close, type Pipe } from "./libc.js";
import { nextTurn } from "./timers.js";
import type { Stdin } from "./types.js";

/** Takes output in this process. A returned promise holds the writer back. */
export interface Sink {
  (chunk: Uint8Array): Promise<void> | undefined;
  /** It is done with a chunk when it returns, so it can be lent a buffer in place of a copy. */
  borrows?: boolean;
}

/** Reads a child's output. It never waits for the end of a pipe, which a daemon may hold open for ever. */
export interface Reader {
  readonly sink: Sink;
  /** Whether every writer has closed its end, and all of the output was read. */
  readonly isAtEnd: boolean;
  /** Delivers output until `moment`, and then all that was written before it. It can be called again. */
  readUntil(moment: Promise<unknown>): Promise<void>;
  /** Stops keeping the host alive, at the price of reading late. */
  unref?(): void;
  /** Reads what is waiting, without further delay. */
  readNow?(): void;
  close(): void;
}

/** A stream that is always ready would otherwise keep the event loop for ever, and no timeout would fire. */
export const CHUNKS_PER_TURN = 16;

/** Hands the write end over to Bun, which works on its own copy of the descriptor. */
export function writerFor({ write }: Pipe): FileSink {
  try {
    return file(write).writer();
  } finally {
    close(write);
  }
}

/** Throws if `source` is a file that cannot be opened, so call it before the command starts. */
export function streamOf(source: Stdin): ReadableStream<Uint8Array | string> {
  if (typeof source === "string" || source instanceof Uint8Array) {
    return new Blob([source as string]).stream();
  }
  const stream = source instanceof Blob ? source.stream() : source;
  // Bun opens a file when its stream gets its first reader.
  stream.getReader().releaseLock();
  return stream;
}

/**
 * Copies `source` to `writer` in the background, and returns a function that stops the copy.
 * A broken source is reported before the writer closes, so that half an input never passes for a whole one.
 */
export function feed(source: Stdin, writer: FileSink, onError: (error: unknown) => void): () => void {
  const reader = streamOf(source).getReader();
  let isStopped = false;

  const copy = async (): Promise<void> => {
    for (let count = 1; ; count++) {
      if (count % CHUNKS_PER_TURN === 0) await nextTurn();
      const next = await reader.read();
      if (next.done || isStopped) return;
      try {
        await writer.write(next.value);
        await writer.flush();
      } catch (error) {
        // A command is free to exit without reading its input.
        if (/^(EPIPE|ECONNRESET)$/.test((error as ErrnoException).code ?? "")) return;
        throw error;
      }
    }
  };
  const stop = (): void => {
    if (isStopped) return;
    isStopped = true;
    reader.cancel().catch(() => {});
    Promise.try(() => writer.end()).catch(() => {});
  };
  copy()
    .catch((error) => isStopped || onError(error))
    .finally(stop);
  return stop;
}
