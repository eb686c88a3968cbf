import { spawn, type Subprocess } from "bun";

import { failedStart, WINDOWS } from "./find.js";
import type { Job } from "./job.js";
import { close, hasLibc, openPipe, type Pipe } from "./libc.js";
import { drain, drainPipe, endsQuickly, feed, type Sink, writerFor } from "./streams.js";
import type { Encoding, Env, Stdin } from "./types.js";

/** A command that has passed its checks. Nothing about it is looked up again. */
export interface Command {
  /** The path of the file to run: absolute, or with a slash and relative to `cwd`. */
  program: string;
  argv: readonly string[];
  cwd: string | undefined;
  env: Env;
}

/** What one of a child's descriptors is joined to: an open descriptor, a sink, input, or nothing. */
export type Channel = number | Sink | Stdin | undefined;
type Stdio = number | "pipe" | "ignore";

type StartExtras = Pick<Bun.Spawn.BaseOptions<"pipe", "pipe", "pipe">, "ipc" | "serialization" | "cgroup">;

export interface Exit {
  exitCode: number;
  bySignal: boolean;
}

/** The only place in the package where a process starts. It leads a new session and process group. */
export function start(
  { program, argv, cwd, env }: Command,
  stdio: readonly Stdio[],
  extras?: StartExtras,
): Subprocess {
  return spawn([program, ...argv.slice(1)], {
    ...extras,
    argv0: argv[0]!,
    env,
    stdio: stdio as ["pipe", "pipe", "pipe"],
    detached: !WINDOWS,
    ...(cwd !== undefined && { cwd }),
  });
}

/** Runs a command as part of `job`, with `channels` as its descriptors, and tells how it ended. */
export async function launch(
  job: Job<Encoding>,
  command: Command,
  channels: readonly Channel[],
): Promise<Exit> {
  job.throwIfStopped();
  const outputs = new Map<Sink, Pipe>();
  let input: Pipe | undefined;

  // Bun's own "pipe" is a socket, on which a child cannot open /dev/stdout, so it is the last resort.
  const connect = (channel: Channel): Stdio => {
    if (channel === undefined || typeof channel === "number") return channel ?? "ignore";
    if (!hasLibc()) return "pipe";
    // Bytes go through a pipe too: Bun would put them in a descriptor that stays open until a collection.
    if (typeof channel !== "function") return (input = openPipe("write")).read;
    if (!outputs.has(channel)) outputs.set(channel, openPipe("read"));
    return outputs.get(channel)!.write;
  };

  let child: Subprocess;
  try {
    child = start(command, Array.from(channels, connect));
  } catch (error) {
    for (const { read, write } of outputs.values()) [read, write].forEach(close);
    if (input) close(input.write);
    const code = (error as ErrnoException).code ?? "UNKNOWN";
    throw failedStart(command.argv[0]!, command.program, command.cwd, code);
  } finally {
    if (input) close(input.read);
  }

  const ended = job.supervise(child);
  const fail = (error: unknown): void => job.fail(error);
  const writer = input ? writerFor(input) : child.stdin;
  const stopFeeding = typeof writer === "object" && feed(channels[0] as Stdin, writer, fail);
  const isQuick = outputs.size > 0 && endsQuickly(ended);
  const drains = isQuick
    ? Array.from(outputs, ([sink, pipe]) => drainPipe(pipe, sink, ended, isQuick))
    : [child.stdout, child.stderr].map(async (stream, index) => {
        if (stream instanceof ReadableStream) await drain(stream, channels[index + 1] as Sink, ended);
      });

  const [exitCode] = await Promise.all([ended, ...drains.map((drained) => drained.catch(fail))]);
  if (stopFeeding) stopFeeding();
  return { exitCode, bySignal: child.signalCode !== null };
}
