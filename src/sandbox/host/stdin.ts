// A task's input reaches the helper as a descriptor, so that its bytes pass through no message.
import { fstatSync } from "node:fs";

import { stdin as hostStdin } from "bun";

import { close, enlargePipe, openPipe, seekBy } from "../../core/libc.js";
import { feed, streamOf, writerFor } from "../../core/streams.js";
import type { Stdin } from "../../core/types.js";
import { demand } from "../kernel.js";
import { memoryFile } from "../protocol/descriptors.js";

export interface Input {
  descriptor: number;
  /** Call it when the task has ended. */
  finish(): void;
}

/** A larger file is streamed, and so is read ahead. */
const MAX_COPIED_BYTES = 64 << 20;
const SEEK_SET = 0;
const SEEK_CUR = 1;

export function inputFrom(source: Stdin, onError: (error: unknown) => void): Input {
  const shared = source === hostStdin && shareHostStdin();
  if (shared) return shared;
  // First, since it throws for a file that cannot be opened.
  const stream = streamOf(source);
  const pipe = openPipe("write");
  enlargePipe(pipe.write);
  const stopFeeding = feed(stream, writerFor(pipe), onError);
  return {
    descriptor: pipe.read,
    finish() {
      stopFeeding();
      close(pipe.read);
    },
  };
}

/** Whoever reads the host's stdin next, such as a shell's loop, must find all that the commands left. */
function shareHostStdin(): Input | undefined {
  const stats = fstatSync(0);
  if (stats.isFIFO() || stats.isSocket()) return { descriptor: 0, finish() {} };
  if (!stats.isFile() || stats.size > MAX_COPIED_BYTES) return undefined;

  // Given the file itself, a command could open /dev/stdin again to write to it.
  const copy = memoryFile();
  demand("sendfile", copy, 0, BigInt64Array.of(BigInt(demand("lseek", 0, 0, SEEK_CUR))), MAX_COPIED_BYTES);
  demand("lseek", copy, 0, SEEK_SET);
  return {
    descriptor: copy,
    finish() {
      seekBy(0, demand("lseek", copy, 0, SEEK_CUR));
      close(copy);
    },
  };
}
