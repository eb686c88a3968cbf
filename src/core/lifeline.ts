// Some ends of a host run none of its code: SIGKILL, a reload by `--watch`, `worker.terminate()` and the end of
// `bun test`. All of them close its descriptors, and Linux can signal a process group when a pipe is closed.
import { isMainThread } from "bun";

import { close, hasLibc, killOnHangUp, LINUX, openPipe } from "./libc.js";
import { writerFor } from "./streams.js";

/** Has the kernel kill the group if the host goes. Call the result once the group is gone. */
export function holdLifeline(leader: number): () => void {
  if (!LINUX || !hasLibc()) return () => {};
  try {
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
  } catch {
    // The command has started, so it is too late to refuse it for want of descriptors.
    return () => {};
  }
}
