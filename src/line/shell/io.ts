// Reading and writing for built-ins. Descriptors are shared with children, so they block and must be polled first.
import { fstatSync, writeSync } from "node:fs";

import type { Job } from "../../core/job.js";
import { isReady, PIPE_BUF, readInto } from "../../core/libc.js";
import type { Sink } from "../../core/streams.js";
import { withinLimit } from "../refusals.js";
import { ShellExit } from "./control.js";
import { nap } from "./pace.js";

/** An open descriptor, a sink in this process, or nothing. */
export type Stream = number | Sink | undefined;
/** Indexed by descriptor number. */
export type Streams = readonly Stream[];

/** The sink of a `$(...)`. As in bash, that lasts for as long as a background job can write to it. */
export interface Collector extends Sink {
  writers?: Promise<unknown>[];
}

export const SIGPIPE_STATUS = 141;
/** A pipe is most often ready within this many turns of the event loop, which are far shorter than a timer. */
const QUICK_TURNS = 200;
const MAX_NAP_MS = 10;

async function untilReady(job: Job, fd: number, to: "read" | "write"): Promise<void> {
  for (let naps = -QUICK_TURNS; naps === -QUICK_TURNS || !isReady(fd, to); naps++) {
    job.throwIfStopped();
    await nap(job, Math.min(Math.max(naps / 4, 0), MAX_NAP_MS));
  }
}

/** The host's own stdin counts only when something is piped or redirected into it. */
export const carriesInput = (stream: Stream): boolean =>
  stream !== undefined && (stream !== 0 || !fstatSync(0).isCharacterDevice());

/** False if the write failed. With no reader left, the shell ends as if by SIGPIPE. */
export async function write(job: Job, stream: Stream, data: string | Uint8Array): Promise<boolean> {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  const held = typeof stream === "function" && bytes.length > 0 && stream(bytes);
  if (held) await held;
  for (let offset = 0; typeof stream === "number" && offset < bytes.length;) {
    if (!isReady(stream, "write")) await untilReady(job, stream, "write");
    try {
      offset += writeSync(stream, bytes, offset, Math.min(PIPE_BUF, bytes.length - offset));
    } catch (error) {
      const { code } = error as ErrnoException;
      if (code === "EPIPE") throw new ShellExit(SIGPIPE_STATUS);
      if (code !== "EAGAIN") return false;
    }
  }
  return true;
}

/** The count of bytes read, which is 0 at the end. It is a promise only when it has to wait. */
export function read(job: Job, stream: Stream, buffer: Uint8Array): number | Promise<number> {
  if (typeof stream !== "number") return 0;
  if (isReady(stream, "read")) return Math.max(readInto(stream, buffer), 0);
  return untilReady(job, stream, "read").then(() => read(job, stream, buffer));
}

/** All that is left of an input. */
export async function readAll(job: Job, stream: Stream): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const block = Buffer.allocUnsafe(1 << 16);
  for (let size = 0, count; (count = await read(job, stream, block)) > 0;) {
    withinLimit("characters in an expansion", (size += count));
    chunks.push(Buffer.from(block.subarray(0, count)));
  }
  job.throwIfStopped();
  return Buffer.concat(chunks);
}
