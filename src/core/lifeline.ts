// Some ends of a host run none of its code: SIGKILL, a reload by `--watch`, `worker.terminate()` and the end of
// `bun test`. All of them close its descriptors, and Linux can kill a process group when a pipe is closed.
import { isMainThread } from "bun";

import { close, hasLibc, killOnHangUp, LINUX, openPipe } from "./libc.js";
import { writerFor } from "./streams.js";
import { after } from "./timers.js";

/** Most commands are over sooner than this, and so never pay for a pipe. */
const DELAY_MS = 50;
/** A Worker or a test run often ends right after it has started a command. */
const CANNOT_WAIT = !isMainThread || process.env.NODE_ENV === "test";

/** By leader, what closes each group's pipe, once it has one. */
const lifelines = new Map<number, (() => void) | undefined>();
let timer: NodeJS.Timeout | undefined;

export function addLifeline(leader: number): void {
  if (!LINUX || !hasLibc()) return;
  lifelines.set(leader, undefined);
  if (CANNOT_WAIT) armLifelines();
  else timer ??= after(DELAY_MS, armLifelines).unref();
}

/** Only for a group that is gone, since closing its pipe kills it. */
export function dropLifeline(leader: number): void {
  lifelines.get(leader)?.();
  lifelines.delete(leader);
}

export function armLifelines(): void {
  timer?.close();
  timer = undefined;
  try {
    for (const [leader, closePipe] of lifelines) if (!closePipe) lifelines.set(leader, arm(leader));
  } catch {
    // No descriptor is free. The commands have started, so it is too late to refuse them.
  }
}

function arm(leader: number): () => void {
  const pipe = openPipe();
  // Whichever end closes first, the other one signals.
  killOnHangUp(pipe.read, leader);
  killOnHangUp(pipe.write, leader);
  // A terminated Worker closes only the descriptors that Bun knows of.
  const writer = isMainThread ? undefined : writerFor(pipe);
  return () => {
    if (writer) void writer.end();
    else close(pipe.write);
    close(pipe.read);
  };
}
