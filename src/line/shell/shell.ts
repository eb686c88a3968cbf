import type { Job } from "../../core/job.js";
import type { Env } from "../../core/types.js";
import { collect, type Policy, Resolver } from "../../policy/internal.js";
import { type Flows, outerFlows } from "../downloads.js";
import type { Expander } from "../expand/expander.js";
import type { Eventually } from "../expand/steps.js";
import type { Parser } from "../parse/index.js";
import type { Node } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import type { LineOptions } from "../session.js";
import type { Functions, Place, State } from "../state.js";
import type { Variables } from "../variables.js";
import type { Gate } from "./gate.js";
import { carriesInput, type Stream, type Streams, write } from "./io.js";
import type { BackgroundJob } from "./job.js";
import type { JobTable } from "./jobs.js";
import { isSliceOver, nextSlice } from "./pace.js";
import type { Stopwatch } from "./stopwatch.js";

/** What a line's shell and all its subshells share. A background job has one of its own. */
export interface Line extends Setting {
  /** Process substitutions, which it waits for before it ends. */
  background: Promise<void>[];
  running: number;
  /** For built-ins. It is replaced whenever the files may have changed. */
  resolver: Resolver;
  /** The text that a descriptor will give, until something may have read from it. */
  unread: Map<Stream, string>;
  /** For each built-in whose arguments are no matter to the policy, the folder in which it last passed. */
  passed: Map<string, string>;
  /** The descriptors that redirects have opened on plain files. */
  files: Set<number>;
  /** For the reading end of each pipe in a pipeline, the end of the stage that writes to it. */
  writers: Map<number, Promise<unknown>>;
}

interface Setting {
  job: Job;
  gate: Gate;
  policy: Policy;
  options: LineOptions;
  parser: Parser;
  jobs: JobTable;
  /** `$$` */
  sessionId: number;
  /** The background job that this is. */
  self?: BackgroundJob | undefined;
  /** The line's own input, which no background job gets. */
  stdin?: Stream;
}

export const newLine = (setting: Setting): Line => ({
  ...setting,
  background: [],
  running: 0,
  resolver: new Resolver(),
  unread: new Map(),
  passed: new Map(),
  files: new Set(),
  writers: new Map(),
});

/** How a background job tells the shell that started it about its first command. */
export interface Starting {
  /** The shell may go on. With a `pid`, that is the job's `$!`. */
  announce(pid?: number): void;
  /** The command's redirects are in place, so any other stream can be let go. */
  keepOnly(streams: Streams): void;
}

/** A function call or a sourced file. */
export interface Frame {
  /** Undefined for a file that is sourced outside any function. */
  functionName: string | undefined;
  file: string | undefined;
  /** The scope of the function's local variables. */
  scope?: number | undefined;
}

type Inherited = Pick<State, "cwd" | "logicalCwd" | "status" | "parameters" | "lastJob" | "matches"> &
  Pick<Shell, "pipeStatus">;

/** The state of one shell or subshell. */
export class Shell implements Place {
  readonly line: Line;
  readonly job: Job;
  readonly variables: Variables;
  functions: Functions;
  parameters: readonly string[];
  cwd: string;
  logicalCwd: string;
  status: number;
  /** `$!` */
  lastJob: number | undefined;
  /** The exit code of the last command, or of each stage of the last pipeline. */
  pipeStatus: number | readonly number[];
  matches: State["matches"];
  options = { errexit: false, noglob: false, nounset: false, pipefail: false, xtrace: false };
  loopDepth = 0;
  /** It was forked inside a loop, which `break` may or may not reach in bash. */
  isForkedInLoop = false;
  /** Inside a condition, a failure does not trip `set -e`. */
  isTested = false;
  frame: Frame | undefined;
  /** How many functions, sourced files and `eval`s it is inside. */
  callDepth = 0;
  /** The count of `+` before a line of `set -x`. */
  traceDepth = 1;
  stopwatch: Stopwatch | undefined;
  /** The jobs that it has started itself. */
  children: BackgroundJob[] = [];
  /** Those that `jobs` shows until it has any. `$(jobs)` shows its parent's, and `(jobs)` none. */
  parentsJobs: readonly BackgroundJob[] = [];
  starting: Starting | undefined;
  flows: Flows = outerFlows();
  /** The part of the line that it is running. */
  origin: Node | undefined;
  hasExited = false;
  /** Kept for the words that take no steps, to spare each command making its own. */
  plainExpansion: { expander: Expander } | undefined;

  constructor(line: Line, from: Inherited, variables: Variables, functions: Functions) {
    this.line = line;
    this.job = line.job;
    this.variables = variables;
    this.functions = functions;
    this.parameters = from.parameters;
    this.cwd = from.cwd;
    this.logicalCwd = from.logicalCwd;
    this.status = from.status;
    this.lastJob = from.lastJob;
    this.pipeStatus = from.pipeStatus;
    this.matches = from.matches;
  }

  get state(): Omit<State, "id" | "hasJobs" | "endedJobs"> {
    return {
      cwd: this.cwd,
      logicalCwd: this.logicalCwd,
      status: this.status,
      variables: [...this.variables.own],
      functions: Array.from(this.functions, ([name, { text, file }]) => ({ name, text, file })),
      parameters: this.parameters,
      lastJob: this.lastJob,
      pipeStatus: [this.pipeStatus].flat(),
      matches: this.matches,
      hasExited: this.hasExited,
    };
  }

  get visibleJobs(): readonly BackgroundJob[] {
    return this.children.length > 0 ? this.children : this.parentsJobs;
  }

  fork(flows = this.flows, line = this.line): Shell {
    const shell = new Shell(line, this, this.variables.copy(), this.functions);
    shell.options = { ...this.options };
    shell.isTested = this.isTested;
    shell.isForkedInLoop = this.isForkedInLoop || this.loopDepth > 0;
    shell.frame = this.frame;
    shell.callDepth = this.callDepth;
    shell.traceDepth = this.traceDepth;
    shell.stopwatch = this.stopwatch;
    shell.origin = this.origin;
    shell.flows = flows;
    return shell;
  }

  /** Tells whoever started this job that no one program stands for it. */
  hasStarted(streams: Streams): void {
    this.starting?.keepOnly(streams);
    this.starting?.announce();
    this.starting = undefined;
  }

  pathTo(name: string): string {
    return name.startsWith("/") ? name : `${this.cwd}/${name}`;
  }

  /** Throws once the line is stopped. Otherwise it tells whether the host is due a turn. */
  mustYield(): boolean {
    if (this.line.self?.fatalSignal) this.job.stop("abort");
    this.job.throwIfStopped();
    return isSliceOver();
  }

  /** Called between steps, so that a loop can be stopped and does not starve the host. */
  yieldToHost(): Eventually<void> {
    if (!this.mustYield()) return undefined;
    return nextSlice(this.job).then(() => {
      this.line.resolver = new Resolver();
      this.job.throwIfStopped();
    });
  }

  /** Prints one of the shell's own messages, and gives `status`. */
  async fail(streams: Streams, message: string, status = 1): Promise<number> {
    await write(this.job, streams[2], `safespawn: ${message}\n`);
    return status;
  }

  /** Prints a line of `set -x`. */
  async trace(streams: Streams, text: string): Promise<void> {
    await write(this.job, streams[2], `${"+".repeat(this.traceDepth)} ${text}\n`);
  }

  /** Runs a function, a sourced file or an `eval`, and then takes back what `changes` did to the shell. */
  async nest(
    changes: Partial<Pick<Shell, "frame" | "parameters" | "loopDepth" | "traceDepth">>,
    work: () => Promise<number>,
  ): Promise<number> {
    withinLimit("nested calls", this.callDepth + 1);
    const { frame, parameters, loopDepth, traceDepth } = this;
    Object.assign(this, changes);
    this.callDepth++;
    try {
      // This also unwinds the stack, which deep recursion would overflow.
      await this.yieldToHost();
      return await work();
    } finally {
      this.callDepth--;
      this.frame = frame;
      this.loopDepth = loopDepth;
      this.traceDepth = traceDepth;
      if (changes.parameters) this.parameters = parameters;
    }
  }

  /** Runs `work` beside other commands. Its failure stops the whole line. */
  async concurrently<Result>(work: () => Promise<Result>, cleanUp?: () => void): Promise<Result | undefined> {
    try {
      withinLimit("commands running at once", ++this.line.running);
      return await work();
    } catch (error) {
      return void this.job.fail(error);
    } finally {
      this.line.running--;
      cleanUp?.();
    }
  }

  /** The line waits for it before it ends. */
  inBackground(work: () => Promise<unknown>, cleanUp: () => void): void {
    this.line.background.push(this.concurrently(work, cleanUp).then(() => {}));
  }

  /** A command's input as the policy takes it: known text, or whether there is any. */
  inputOn(stream: Stream): string | boolean {
    return this.line.unread.get(stream) ?? carriesInput(stream);
  }

  async filter(argv: readonly string[], stdin: string, env: Env): Promise<string> {
    return (await collect(this.line.policy, this.job, { argv, cwd: "/", env, stdin })).text;
  }
}
