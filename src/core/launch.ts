import { type FileSink, spawn, type Subprocess } from "bun";

import { Child } from "./child.js";
import { failedStart, WINDOWS } from "./find.js";
import type { Job } from "./job.js";
import { close, hasLibc, openPipe, type Pipe } from "./libc.js";
import { PipeReader } from "./pipe-reader.js";
import { StreamReader } from "./stream-reader.js";
import { feed, type Reader, type Sink, streamOf, writerFor } from "./streams.js";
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
  /** The CPU time of the command and of the children that it waited for, in microseconds. */
  usage?(): { user: number; system: number };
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

/**
 * Runs a command as part of `job`, with `channels` as its descriptors. It settles once the command has exited
 * and its output is delivered. What the command left running is then the job's to wait for or to end.
 */
export async function launch(
  job: Job<Encoding>,
  command: Command,
  channels: readonly Channel[],
): Promise<Exit> {
  job.throwIfStopped();
  const [stdin] = channels;
  const source = typeof stdin === "string" || typeof stdin === "object" ? streamOf(stdin) : undefined;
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

  let subprocess: Subprocess;
  try {
    subprocess = start(command, Array.from(channels, connect));
  } catch (error) {
    for (const { read } of outputs.values()) close(read);
    if (input) close(input.write);
    // A stream of the caller's is left unread, so that it can be used again.
    if (source !== stdin) void source?.cancel();
    const code = (error as ErrnoException).code ?? "UNKNOWN";
    throw failedStart(command.argv[0]!, command.program, command.cwd, code);
  } finally {
    for (const { write } of outputs.values()) close(write);
    if (input) close(input.read);
  }

  const readers = hasLibc()
    ? Array.from(outputs, ([sink, { read }]) => new PipeReader(read, sink))
    : socketReaders(subprocess, channels);
  const fail = (error: unknown): void => job.fail(error);
  const child = new Child(subprocess, readers, fail);
  job.adopt(child);
  if (source) {
    void child.finished.then(feed(source, input ? writerFor(input) : (subprocess.stdin as FileSink), fail));
  }

  await child.exited;
  return {
    exitCode: await subprocess.exited,
    bySignal: subprocess.signalCode !== null,
    usage: () => cpuTimeOf(subprocess),
  };
}

const socketReaders = ({ stdout, stderr }: Subprocess, channels: readonly Channel[]): Reader[] =>
  [stdout, stderr].flatMap((stream, index) =>
    stream instanceof ReadableStream ? new StreamReader(stream, channels[index + 1] as Sink) : [],
  );

function cpuTimeOf(subprocess: Subprocess): { user: number; system: number } {
  const { user = 0, system = 0 } = subprocess.resourceUsage()?.cpuTime ?? {};
  return { user: Number(user), system: Number(system) };
}
