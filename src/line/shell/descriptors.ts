import { constants, fstatSync, openSync, writeSync } from "node:fs";

import { close, enlargePipe, openPipe, PIPE_BUF } from "../../core/libc.js";
import { feed, writerFor } from "../../core/streams.js";
import type { Stdin } from "../../core/types.js";
import { statOf } from "../../policy/internal.js";
import type { Redirect } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import type { Stream, Streams } from "./io.js";
import { permitRedirect } from "./permits.js";
import type { Shell } from "./shell.js";

const { O_RDONLY, O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_NOCTTY } = constants;
const OPEN_FLAGS = { "<": O_RDONLY, ">": O_WRONLY | O_CREAT | O_TRUNC, ">>": O_WRONLY | O_CREAT | O_APPEND };
const STANDARD_STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const DEFAULT_PIPE_BYTES = 1 << 16;

/** The number that a name such as /dev/stdin stands for, or -1. */
const descriptorNamed = (name: string): number =>
  Number(/^\/dev\/fd\/(\d+)$/.exec(name)?.[1] ?? STANDARD_STREAMS.indexOf(name));

/** The descriptors of one command. Those that it opened are closed with it. */
export class Descriptors {
  readonly streams: Stream[];
  readonly #closers: (() => void)[] = [];

  constructor(streams: Streams) {
    this.streams = [...streams];
  }

  adopt(number: number, fd: number): void {
    this.streams[number] = fd;
    this.#closers.push(() => close(fd));
  }

  /** Makes `input` the command's stdin. */
  provide({ job, line }: Shell, input: Stdin): void {
    const pipe = openPipe("write");
    this.adopt(0, pipe.read);
    if (typeof input === "string" && Buffer.byteLength(input) <= PIPE_BUF) {
      writeSync(pipe.write, input);
      close(pipe.write);
    } else {
      if (typeof input !== "string" || input.length > DEFAULT_PIPE_BYTES) enlargePipe(pipe.write);
      this.#closers.push(feed(input, writerFor(pipe), (error) => job.fail(error)));
    }
    if (typeof input !== "string") return;
    line.unread.set(pipe.read, input);
    this.#closers.push(() => line.unread.delete(pipe.read));
  }

  close(): void {
    for (const closer of this.#closers) closer();
  }

  /** Applies redirects in order, once all their files are allowed. False if one fails, as bash would say. */
  async redirect(
    shell: Shell,
    redirects: readonly Redirect[],
    operands: readonly string[][],
  ): Promise<boolean> {
    for (const [index, redirect] of redirects.entries()) {
      const files = operands[index]!;
      if (redirect.type === "file" && files.length === 1) {
        await permitRedirect(shell, redirect.operator, files[0]!);
      }
    }
    for (const [index, redirect] of redirects.entries()) {
      const [operand, extra] = operands[index]!;
      let problem: string | undefined;
      if (redirect.type === "copy") this.streams[redirect.fd] = this.streams[redirect.from];
      else if (redirect.type === "text") this.provide(shell, operand!);
      else if (operand === undefined || extra !== undefined) problem = "ambiguous redirect";
      else problem = await this.#open(shell, redirect, operand);
      if (problem) return !(await shell.fail(this.streams, problem));
    }
    return true;
  }

  async #open(
    shell: Shell,
    { fd, operator }: Extract<Redirect, { type: "file" }>,
    name: string,
  ): Promise<string | undefined> {
    let path = shell.pathTo(name);
    if (name === "") return ": No such file or directory";
    if (/^\/dev\/(tcp|udp)\//.test(name)) unsupported(name, "a network redirect", "use curl or nc");
    // In this process those names would mean the host's own descriptors.
    const number = descriptorNamed(name);
    if (number >= 0) {
      const stream = this.streams[number];
      if ((number === 1 || number === 2) === (operator === "<")) {
        unsupported(name, "a stream used the wrong way round");
      }
      if (number > 2 && stream === undefined) return `${name}: No such file or directory`;
      if (typeof stream !== "number" || !fstatSync(stream).isFile()) return void (this.streams[fd] = stream);
      path = `/dev/fd/${stream}`;
    }
    const stats = statOf(path);
    if (stats?.isFIFO()) unsupported(name, "a redirect to a named pipe", "use cat or tee");
    // A program could walk it as /dev/stdin, where the policy would not look for links.
    if (stats?.isDirectory() && operator === "<") unsupported(name, "a folder given as input");

    try {
      // In a sandbox, what a person approved may lie beyond the walls.
      const beyond = shell.line.policy.surroundings.passage?.open(operator, name, shell.cwd);
      const opened = beyond ? await beyond : openSync(path, OPEN_FLAGS[operator] | O_NOCTTY, 0o666);
      if (stats?.isFile()) {
        shell.line.files.add(opened);
        this.#closers.push(() => shell.line.files.delete(opened));
      }
      return void this.adopt(fd, opened);
    } catch (error) {
      const { code, message } = error as ErrnoException;
      if (code === "EMFILE" || code === "ENFILE") throw error;
      return `${name}: ${/^\w+: ([^,]*)/.exec(message)?.[1]?.replace(/^./, (letter) => letter.toUpperCase()) ?? message}`;
    }
  }
}
