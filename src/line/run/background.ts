import { close, duplicate } from "../../core/libc.js";
import type { NodeOf } from "../parse/tree.js";
import type { Collector, Stream, Streams } from "../shell/io.js";
import { type BackgroundJob, SIGNALLED } from "../shell/job.js";
import { enlist } from "../shell/jobs.js";
import { waitFor } from "../shell/pace.js";
import { newLine, type Shell } from "../shell/shell.js";
import type { Interpreter } from "./expansion.js";

/** A job's hold on the streams of the shell that started it, which may close its own at any time. */
class HeldStreams {
  readonly streams: Streams;
  readonly #releases = new Map<Stream, () => void>();

  constructor({ job, line }: Shell, outer: Streams, own: BackgroundJob) {
    const hold = (stream: Stream, fd: number): Stream => {
      if (stream === job.stdout) return own.job.stdout;
      if (stream === job.stderr) return own.job.stderr;
      if (stream === undefined || (fd === 0 && stream === line.stdin)) return undefined;
      if (typeof stream === "function") {
        if (this.#releases.has(stream)) return stream;
        const released = Promise.withResolvers<void>();
        ((stream as Collector).writers ??= []).push(released.promise);
        this.#releases.set(
          stream,
          () => void own.job.waitForWriters(stream).then(released.resolve, released.resolve),
        );
        return stream;
      }
      const copy = duplicate(stream);
      this.#releases.set(copy, () => close(copy));
      return copy;
    };
    try {
      this.streams = Array.from(outer, hold);
    } catch (error) {
      this.keepOnly([]);
      throw error;
    }
  }

  keepOnly(streams: Streams): void {
    for (const [stream, release] of this.#releases) {
      if (!streams.includes(stream) && this.#releases.delete(stream)) release();
    }
  }
}

/** `command &`. It returns once the job's first program has started, so that `$!` can be its process id. */
export async function startJob(
  shell: Shell,
  { body, text }: NodeOf<"background">,
  streams: Streams,
  { runInSubshell }: Interpreter,
): Promise<void> {
  const { line } = shell;
  const announced = Promise.withResolvers<void>();
  let isAnnounced = false;

  const background = line.jobs.start(text, line.options, async (self) => {
    const { job } = self;
    const held = new HeldStreams(shell, streams, self);
    const own = shell.fork(
      shell.flows,
      newLine({ ...line, job, gate: line.gate.forJob(job), self, stdin: undefined }),
    );
    const announce = (pid = self.pid): void => {
      if (!isAnnounced) self.pid = pid;
      isAnnounced = true;
      announced.resolve();
    };
    own.stopwatch = undefined;
    if (body.type === "simple" || body.type === "redirected") {
      own.starting = { announce, keepOnly: (kept) => held.keepOnly(kept) };
    } else announce();
    try {
      const status = await runInSubshell(own, body, held.streams, body.type === "simple" ? 127 : 1);
      for (const ended of own.line.background) await ended;
      // One program decides for itself what a signal does to it.
      const isProgram = own.starting !== undefined;
      return self.fatalSignal && !isProgram ? SIGNALLED + self.fatalSignal : status;
    } finally {
      held.keepOnly([]);
    }
  });
  background.parent = line.self;
  enlist(background, shell.children);
  await waitFor(shell.job, Promise.race([announced.promise, background.ended]));
  shell.lastJob = background.pid;
}
