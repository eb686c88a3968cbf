import { type Dirent, readdirSync } from "node:fs";

import { close, openPipe } from "../../core/libc.js";
import { Flow } from "../downloads.js";
import { Expander } from "../expand/expander.js";
import { glob, type GlobHost } from "../expand/glob.js";
import type { ExpansionHost } from "../expand/host.js";
import type { Eventually } from "../expand/steps.js";
import { decode } from "../expand/text.js";
import type { Parser } from "../parse/index.js";
import type { Node } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import { ShellExit } from "../shell/control.js";
import type { Descriptors } from "../shell/descriptors.js";
import type { Collector, Streams } from "../shell/io.js";
import { waitFor } from "../shell/pace.js";
import { listIn, valueIn } from "../shell/parameters.js";
import { permitListing } from "../shell/permits.js";
import type { Shell } from "../shell/shell.js";
import type { Variables } from "../variables.js";

/** bash numbers the descriptors of process substitutions down from here. */
const FIRST_SUBSTITUTION_FD = 63;

type Run = (shell: Shell, body: Node, streams: Streams) => Promise<number>;

/** The way back into the interpreter, for the parts of it that run further commands. */
export interface Interpreter {
  execute: Run;
  runInSubshell(shell: Shell, body: Node, streams: Streams, failedExpansion?: number): Promise<number>;
}

export const globHostOf = (shell: Shell): GlobHost => ({
  variables: shell.variables,
  pathTo: (name) => shell.pathTo(name),
  pause: () => shell.yieldToHost(),
  filter: (argv, stdin, env) => shell.filter(argv, stdin, env),
  async list(folder) {
    await permitListing(shell, folder);
    const beyond = shell.line.policy.surroundings.passage?.list(folder, shell.cwd);
    return beyond?.catch(() => []) ?? entriesOf(shell.pathTo(folder));
  },
});

/** A folder that is missing or closed is empty to a glob. One that this process has no descriptor for is not. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (/^(EMFILE|ENFILE|ENOMEM)$/.test((error as ErrnoException).code ?? "")) throw error;
    return [];
  }
}

/** A running shell's side of expanding some words of one command. */
export class Expansion implements ExpansionHost {
  readonly isPreview = false;
  readonly expander = new Expander(this);
  /** The exit code of the last command substitution. */
  status = 0;
  /** Where its substitutions write. Undefined until there is one. */
  flow: Flow | undefined;
  readonly #shell: Shell;
  readonly #descriptors: Descriptors;
  readonly #runSubshell: Run;

  constructor(shell: Shell, descriptors: Descriptors, { runInSubshell }: Interpreter) {
    this.#shell = shell;
    this.#descriptors = descriptors;
    this.#runSubshell = runInSubshell;
  }

  get variables(): Variables {
    return this.#shell.variables;
  }

  get parser(): Parser {
    return this.#shell.line.parser;
  }

  get rejectsUnset(): boolean {
    return this.#shell.options.nounset;
  }

  lookUp(name: string): string | undefined {
    return valueIn(this.#shell, name);
  }

  list(name: string): readonly string[] {
    return listIn(this.#shell, name);
  }

  pause(): Eventually<void> {
    return this.#shell.yieldToHost();
  }

  glob(pattern: string): Eventually<string[]> {
    return this.#shell.options.noglob ? [] : glob(globHostOf(this.#shell), pattern);
  }

  async substituteCommand(body: Node): Promise<string> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    const collect: Collector = (chunk) => {
      withinLimit("characters in an expansion", (size += chunk.length));
      return void chunks.push(chunk);
    };
    const subshell = this.#fork();
    subshell.options.errexit = false;
    this.status = await this.#runSubshell(subshell, body, this.#descriptors.streams.with(1, collect));
    // bash reads `$(<file)` in the shell itself, where `set -e` holds even inside a condition.
    const isUnreadable = body.type === "simple" && body.printsInput && this.status !== 0;
    if (isUnreadable && this.#shell.options.errexit) throw new ShellExit(1);
    await subshell.job.waitForWriters(collect);
    for (const released of collect.writers ?? []) await waitFor(subshell.job, released);
    if (body.type !== "list" || body.items.length > 0) this.#shell.status = this.status;

    const whole = decode(Buffer.concat(chunks), "$(...)").replaceAll("\0", "");
    let end = whole.length;
    while (whole[end - 1] === "\n") end--;
    return this.flow!.passOn(whole.slice(0, end));
  }

  substituteProcess(body: Node): string {
    const { streams } = this.#descriptors;
    let fd = FIRST_SUBSTITUTION_FD;
    while (streams[fd] !== undefined) fd--;
    if (fd <= 2) withinLimit("commands running at once", Infinity);
    // It shares its input with the command, so neither can be sure what it will read.
    this.#shell.line.unread.delete(streams[0]);
    const { read, write } = openPipe();
    const own = streams.slice(0, 3).with(1, write);
    this.#descriptors.adopt(fd, read);
    this.#shell.inBackground(
      () => this.#runSubshell(this.#fork(), body, own),
      () => close(write),
    );
    return `/dev/fd/${fd}`;
  }

  #fork(): Shell {
    const { input, output } = this.#shell.flows;
    const subshell = this.#shell.fork({ input, output: (this.flow ??= new Flow(output)) });
    subshell.traceDepth++;
    subshell.parentsJobs = this.#shell.visibleJobs;
    // This may take long, and whoever started the job must not wait for it.
    this.#shell.starting?.announce();
    return subshell;
  }
}
