// A task's input reaches the helper as a descriptor, so that its bytes pass through no message.
import { fstatSync } from "node:fs";

import { stdin as hostStdin } from "bun";

import { close, enlargePipe, LARGE_PIPE_BYTES, openPipe, seekBy } from "../../core/libc.js";
import { feed, streamOf, writerFor } from "../../core/streams.js";
import { after } from "../../core/timers.js";
import type { Stdin } from "../../core/types.js";
import { attempt } from "../kernel.js";

export interface Input {
  descriptor: number;
  /** Call it when the task has ended. */
  finish(): void;
}

const FIONREAD = 0x541b;
const EAGAIN = 11;
const REFILL_MS = 2;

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
  return stats.isFile() ? pipeHostFile() : undefined;
}

/** Given the file itself, a command could open /dev/stdin again to write to it. What stays in the pipe is given back. */
function pipeHostFile(): Input {
  const pipe = openPipe("write");
  enlargePipe(pipe.write);
  let timer: NodeJS.Timeout | undefined;
  const fill = (): void => {
    const count = attempt("sendfile", pipe.write, 0, 0, LARGE_PIPE_BYTES);
    timer = count > 0 || count === -EAGAIN ? after(count > 0 ? 0 : REFILL_MS, fill) : void close(pipe.write);
  };
  fill();
  return {
    descriptor: pipe.read,
    finish() {
      if (timer) close(pipe.write);
      timer?.close();
      const unread = new Int32Array(1);
      attempt("ioctl", pipe.read, FIONREAD, unread);
      seekBy(0, -unread[0]!);
      close(pipe.read);
    },
  };
}
