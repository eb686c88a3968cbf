import { findProgram } from "../../core/find.js";
import type { Job } from "../../core/job.js";
import { launch } from "../../core/launch.js";
import type { Env } from "../../core/types.js";
import { judgePath, type Policy, Resolver } from "../../policy/internal.js";
import { withinLimit } from "../refusals.js";
import { type State, Variables } from "../state.js";
import type { Gate } from "./gate.js";
import { type Streams, write } from "./io.js";

/** How long built-ins may keep the event loop to themselves. */
const TIME_SLICE_MS = 4;

/** What a line's shell and all its subshells share. */
export interface Line {
  job: Job;
  policy: Policy;
  gate: Gate;
  background: Promise<void>[];
  running: number;
  yieldAt: number;
  /** For built-ins. It is replaced whenever the files may have changed. */
  resolver: Resolver;
}

export const newLine = (job: Job, policy: Policy, gate: Gate): Line => ({
  job,
  policy,
  gate,
  background: [],
  running: 0,
  yieldAt: performance.now() + TIME_SLICE_MS,
  resolver: new Resolver(),
});

/** The state of one shell or subshell. */
export class Shell {
  readonly line: Line;
  readonly job: Job;
  variables: Variables;
  cwd: string;
  logicalCwd: string;
  status: number;
  options = { errexit: false, nounset: false, pipefail: false };
  loopDepth = 0;
  /** Inside a condition, a failure does not trip `set -e`. */
  isTested = false;
  /** The programs that bash would have remembered, which `type` tells. */
  hashed: readonly string[] = [];

  constructor(line: Line, { cwd, logicalCwd, status }: Omit<State, "variables">, variables: Variables) {
    this.line = line;
    this.job = line.job;
    this.variables = variables;
    this.cwd = cwd;
    this.logicalCwd = logicalCwd;
    this.status = status;
  }

  get state(): State {
    return {
      cwd: this.cwd,
      logicalCwd: this.logicalCwd,
      status: this.status,
      variables: [...this.variables.own],
    };
  }

  fork(): Shell {
    const { options, isTested, hashed } = this;
    return Object.assign(new Shell(this.line, this, this.variables.copy()), {
      options: { ...options },
      isTested,
      hashed,
    });
  }

  pathTo(name: string): string {
    return name.startsWith("/") ? name : `${this.cwd}/${name}`;
  }

  /** Called between steps, so that a loop can be stopped and does not starve the host. */
  async breathe(): Promise<void> {
    if (performance.now() > this.line.yieldAt) {
      await new Promise(setImmediate);
      this.line.yieldAt = performance.now() + TIME_SLICE_MS;
      this.line.resolver = new Resolver();
    }
    this.job.throwIfStopped();
  }

  /** Prints one of the shell's own messages, and gives `status`. */
  async fail(streams: Streams, message: string, status = 1): Promise<number> {
    await write(this.job, streams[2], `safespawn: ${message}\n`);
    return status;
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

  async permitRedirect(operator: string, file: string): Promise<void> {
    const verdict = judgePath(this.line.policy, operator, file, { cwd: this.cwd });
    await this.line.gate.pass(verdict, { argv: [operator, file], cwd: this.cwd });
  }

  async permitListing(folder: string): Promise<void> {
    await this.breathe();
    const verdict = judgePath(this.line.policy, "*", folder, { cwd: this.cwd });
    if (verdict.refusal) await this.line.gate.pass(verdict, { argv: ["*", folder], cwd: this.cwd });
  }

  /** Runs a filter of the shell's own choosing. */
  async ask(argv: readonly string[], input: string, env: Env): Promise<string> {
    const chunks: Uint8Array[] = [];
    const program = findProgram(argv[0]!, this.line.policy.searchPath);
    if (program) {
      await launch(this.job, { program, argv, cwd: "/", env }, [
        input,
        (chunk) => void chunks.push(chunk),
        undefined,
      ]);
    }
    this.job.throwIfStopped();
    return Buffer.concat(chunks).toString();
  }
}
