// Starting a process is nearly all the cost of showing a few lines, so the commonest commands that do only that
// are carried out here, once they have been judged like any other. Whatever is large, slow or unusual is left to
// the real program, and that is decided before any input is taken from it.
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync } from "node:fs";

import type { Exit } from "../../core/launch.js";
import { enlargePipe, isReady, LINUX, readInto } from "../../core/libc.js";
import { Sleeper } from "../../core/timers.js";
import { realPath } from "../../policy/internal.js";
import { type Selection, selectionFor, skipLines } from "../selections.js";
import { ShellExit } from "./control.js";
import { read, type Streams, write } from "./io.js";
import type { Shell } from "./shell.js";

/** The most that is read whole. It takes the host about a millisecond, and fits an enlarged pipe. */
const MAX_INPUT_BYTES = 512 << 10;
/** What is read of one end of a larger file, and what a pipe holds unless it is enlarged. */
const BLOCK_BYTES = 64 << 10;
/** GNU head reads this much at a time, which decides what is left in a pipe for the next command. */
const HEAD_BLOCK_BYTES = 8192;
/** A writer that takes longer hides the start of the real program behind its own work. */
const MAX_WAIT_MS = 3;
const CHANGES_PROGRAMS = /^(LD_|POSIXLY_CORRECT$|_POSIX2_VERSION$)/;

/** Undefined where the real program must run, and then nothing has been read or written. */
export async function selectLines(
  shell: Shell,
  argv: readonly string[],
  program: string,
  streams: Streams,
): Promise<Exit | undefined> {
  const selection = selectionFor(argv);
  if (!selection || !isSystemProgram(program, argv[0]!) || !hasOnlyAReader(streams[1])) return undefined;
  if (Object.keys(shell.variables.exported).some((name) => CHANGES_PROGRAMS.test(name))) return undefined;
  try {
    return (await carryOut(selection, shell, streams)) ? { exitCode: 0, bySignal: false } : undefined;
  } catch (error) {
    // The reader has gone. That ends this command, and not the shell as it would for a built-in.
    if (error instanceof ShellExit) return { exitCode: error.status, bySignal: true };
    throw error;
  }
}

const systemPrograms = new Map<string, boolean>();

/** A link to busybox, or a program of that name elsewhere on PATH, may give other answers. */
function isSystemProgram(program: string, name: string): boolean {
  const paths = [`/usr/bin/${name}`, `/bin/${name}`];
  if (!LINUX || !paths.includes(program)) return false;
  if (!systemPrograms.has(program)) systemPrograms.set(program, paths.includes(realPath(program) ?? ""));
  return systemPrograms.get(program)!;
}

/** A file or a device can fill up, or be the input as well, which each program reports in its own words. */
function hasOnlyAReader(output: Streams[number]): boolean {
  if (typeof output !== "number") return output !== undefined;
  const stats = fstatSync(output);
  return stats.isFIFO() || stats.isSocket();
}

async function carryOut(selection: Selection, shell: Shell, streams: Streams): Promise<boolean> {
  const [input, output] = streams;
  let bytes: Buffer | undefined;
  if (selection.files.length > 0) bytes = readFiles(selection, shell);
  else if (typeof input === "number" && fstatSync(input).isFIFO()) {
    if (!(await happensSoon(shell, input, selection.stopsEarly ? "read" : "fail"))) return false;
    if (selection.stopsEarly) return copyFirstLines(selection.near!.lines, shell, streams);
    bytes = readRest(input);
  } else if (typeof input === "number" && shell.line.files.has(input) && !selection.stopsEarly) {
    const { size } = fstatSync(input);
    if (size > 0 && size <= MAX_INPUT_BYTES) bytes = readRest(input);
  }
  const selected = bytes && selection.select(bytes);
  if (selected === undefined) return false;
  if (selected.length > BLOCK_BYTES && typeof output === "number") enlargePipe(output);
  await write(shell.job, output, selected);
  return true;
}

function readFiles({ files, near }: Selection, shell: Shell): Buffer | undefined {
  const parts: Buffer[] = [];
  let room = MAX_INPUT_BYTES;
  for (const file of files) {
    const part = readFile(shell.pathTo(file), near, room);
    if (!part) return undefined;
    parts.push(part);
    room -= part.length;
  }
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

/** One end of a plain file where that holds the lines wanted, or else all of it. */
function readFile(path: string, near: Selection["near"], room: number): Buffer | undefined {
  let fd: number | undefined;
  try {
    const stats = lstatSync(path);
    const { size } = stats;
    if (!stats.isFile() || size === 0) return undefined;
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const readAt = (position: number, length: number): Buffer | undefined => {
      // Asking for a byte past the end shows up a file whose size is not what it seemed, as under /sys.
      const buffer = Buffer.allocUnsafe(length + Number(position + length === size));
      return readSync(fd!, buffer, 0, buffer.length, position) === length
        ? buffer.subarray(0, length)
        : undefined;
    };
    const block =
      near && size > BLOCK_BYTES && readAt(near.end === "start" ? 0 : size - BLOCK_BYTES, BLOCK_BYTES);
    if (block && skipLines(block, near.lines + 1).skipped > near.lines) return block;
    return size <= room ? readAt(0, size) : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** `"fail"` waits for the last writer to close the pipe, which then holds all that there will be. */
async function happensSoon({ line }: Shell, pipe: number, event: "read" | "fail"): Promise<boolean> {
  // Polling without a pause would take a core from the very programs that this waits for.
  const sleeper = new Sleeper();
  void line.writers.get(pipe)?.then(() => sleeper.wake());
  for (let ms = 0; ms < MAX_WAIT_MS && !isReady(pipe, event); ms++) await sleeper.sleep(1);
  return isReady(pipe, event);
}

function readRest(pipe: number): Buffer {
  const parts: Buffer[] = [];
  for (;;) {
    const block = Buffer.allocUnsafe(BLOCK_BYTES);
    const count = readInto(pipe, block);
    if (count <= 0) return Buffer.concat(parts);
    parts.push(block.subarray(0, count));
  }
}

async function copyFirstLines(lines: number, shell: Shell, [input, output]: Streams): Promise<true> {
  for (let left = lines; left > 0;) {
    const block = Buffer.allocUnsafe(HEAD_BLOCK_BYTES);
    const count = await read(shell.job, input, block);
    if (count === 0) break;
    const { at, skipped } = skipLines(block.subarray(0, count), left);
    await write(shell.job, output, block.subarray(0, at));
    left -= skipped;
    // A line may be of any length.
    if (left > 0) await shell.yieldToHost();
  }
  return true;
}
