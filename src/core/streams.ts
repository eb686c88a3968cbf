import { file, type FileSink } from "bun";

import { close, enlargePipe, LARGE_PIPE_BYTES, type Pipe, readInto } from "./libc.js";
import type { Stdin } from "./types.js";

/** Takes output in this process. A returned promise holds the writer back. */
export type Sink = (chunk: Uint8Array) => Promise<void> | undefined;

/** More than a pipe and Bun's read-ahead can hold, so anything beyond it is a daemon's. */
const LEFTOVER_BYTES = 4 * LARGE_PIPE_BYTES;
const BUSY_PIPE_BYTES = 1 << 16;

/** One read of this size empties any pipe. Its pages cost nothing until they are touched. */
const wholePipe = Buffer.allocUnsafe(LEFTOVER_BYTES);

/** Settles once the event loop has polled for I/O. The first immediate can run before the poll. */
export const nextPoll = (): Promise<void> =>
  new Promise((resolve) => setImmediate(() => setImmediate(resolve)));

/**
 * Reads a child's output into `sink`. A daemon can hold the pipe open for ever, so after `ended`
 * this stops as soon as the pipe is seen empty: by then all that the child wrote has been read.
 */
export async function drain(
  stream: ReadableStream<Uint8Array>,
  sink: Sink,
  ended: Promise<unknown>,
): Promise<void> {
  const reader = stream.getReader();
  const leftovers: Uint8Array[] = [];
  let room = LEFTOVER_BYTES;
  let hasEnded = false;
  let pending: ReturnType<typeof reader.read> | undefined;

  const cancelIfEmpty = (): void => {
    const watched = pending;
    if (watched) void nextPoll().then(() => (pending === watched ? reader.cancel() : undefined));
  };
  void ended.then(() => {
    hasEnded = true;
    cancelIfEmpty();
  });

  try {
    while (room > 0) {
      pending = reader.read();
      if (hasEnded) cancelIfEmpty();
      const { done, value } = await pending;
      pending = undefined;
      if (done) break;
      if (hasEnded) {
        // A slow sink would give a talkative daemon time to refill the pipe.
        leftovers.push(value);
        room -= value.length;
      } else {
        const held = sink(value);
        if (held) await held;
      }
    }
  } finally {
    pending = undefined;
    // The stream has a descriptor of its own.
    await reader.cancel();
  }
  for (const chunk of leftovers) await sink(chunk);
}

/** Whether a child ends within a millisecond, or by the time that a busy host gets to look. */
export const endsQuickly = (ended: Promise<unknown>): Promise<boolean> =>
  new Promise((resolve) => {
    const timer = setTimeout(() => nextPoll().then(() => resolve(false)), 1);
    void ended.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });

/** Like `drain`, and closes both ends. A quick command's output is read directly, since a stream costs more. */
export async function drainPipe(
  { read, write }: Pipe,
  sink: Sink,
  ended: Promise<unknown>,
  isQuick: Promise<boolean>,
): Promise<void> {
  const wasQuick = await isQuick;
  // Kept until now so that the stream, which needs a descriptor of its own, cannot hit the limit.
  close(write);
  try {
    if (wasQuick) {
      const count = readInto(read, wholePipe);
      if (count > 0) await sink(Buffer.from(wholePipe.subarray(0, count)));
      return;
    }
    let untilBusy = BUSY_PIPE_BYTES;
    const watchingSink: Sink = (chunk) => {
      if (untilBusy > 0 && (untilBusy -= chunk.length) <= 0) enlargePipe(read);
      return sink(chunk);
    };
    await drain(file(read).stream(), watchingSink, ended);
  } finally {
    close(read);
  }
}

/** Hands the write end over to Bun, which works on its own copy of the descriptor. */
export function writerFor({ write }: Pipe): FileSink {
  try {
    return file(write).writer();
  } finally {
    close(write);
  }
}

export function streamOf(source: Stdin): ReadableStream<Uint8Array | string> {
  if (source instanceof ReadableStream) return source;
  return (source instanceof Blob ? source : new Blob([source as string])).stream();
}

/**
 * Copies `source` to `writer` in the background, and returns a function that stops the copy.
 * A broken source is reported before the writer closes, so that half an input never passes for a whole one.
 */
export function feed(source: Stdin, writer: FileSink, onError: (error: unknown) => void): () => void {
  const reader = streamOf(source).getReader();
  let isStopped = false;

  const copy = async (): Promise<void> => {
    for (let next = await reader.read(); !next.done && !isStopped; next = await reader.read()) {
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
