// Reads up to a delimiter and no further, since what follows belongs to the next command.
import { fstatSync } from "node:fs";

import { close, LINUX, openPipe, type Pipe, readInto, seekBy, syscall } from "../../core/libc.js";
import { nextTurn } from "../../core/timers.js";
import type { Eventually } from "../expand/steps.js";
import { read, type Stream } from "./io.js";
import type { Line } from "./shell.js";

const TEE = LINUX ? ({ x64: 276, arm64: 77 } as Record<string, number>)[process.arch] : undefined;
const SPLICE_F_NONBLOCK = 2;
const block = Buffer.allocUnsafe(1024);

let copy: Pipe | undefined;

/** It serves all the reads until the host's next turn. */
function lendPipe(): Pipe {
  const pipe = openPipe();
  void nextTurn().then(() => {
    copy = undefined;
    close(pipe.read);
    close(pipe.write);
  });
  return pipe;
}

/** Copies the start of a pipe into `block`, and leaves it in the pipe. Negative if it is empty, or no pipe. */
function peek(fd: number): number {
  if (TEE === undefined) return -1;
  copy ??= lendPipe();
  const count = syscall(TEE, fd, copy.write, block.length, SPLICE_F_NONBLOCK);
  if (count > 0) readInto(copy.read, block);
  return count;
}

/**
 * Some more of a record, with a byte in each character: at most `maxBytes`, and with the delimiter only at its end.
 * It is empty at the end of the input.
 */
export function readPiece(
  line: Line,
  input: Stream,
  delimiter: number,
  maxBytes: number,
): Eventually<string> {
  if (typeof input !== "number") return "";
  const wanted = (count: number): number => Math.min(block.indexOf(delimiter) + 1 || count, count, maxBytes);

  const peeked = line.files.has(input) ? -1 : peek(input);
  if (peeked === 0) return "";
  if (peeked > 0) {
    return block.toString("latin1", 0, Math.max(readInto(input, block.subarray(0, wanted(peeked))), 0));
  }
  if (line.files.has(input) || fstatSync(input).isFile()) {
    const count = Math.max(readInto(input, block), 0);
    const length = wanted(count);
    if (length < count) seekBy(input, length - count);
    return block.toString("latin1", 0, length);
  }
  const byte = Buffer.allocUnsafe(1);
  return Promise.resolve(read(line.job, input, byte)).then((count) => byte.toString("latin1", 0, count));
}
