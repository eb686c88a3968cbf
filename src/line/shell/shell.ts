import type { Job } from "../../core/job.js";
import type { Env } from "../../core/types.js";
import { collect, judge, judgePath, type Policy, Resolver } from "../../policy/internal.js";
import { type Flows, outerFlows } from "../downloads.js";
import type { Eventually } from "../expand/steps.js";
import type { Node } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import type { Place, State, Variables } from "../state.js";
import type { Gate } from "./gate.js";
import { carriesInput, type Stream, type Streams, write } from "./io.js";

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
  /** The text that a descriptor will give, until something may have read from it. */
  unread: Map<Stream, string>;
}

export const newLine = (job: Job, policy: Policy, gate: Gate): Line => ({
  job,
  policy,
  gate,
  background: [],
  running: 0,
  yieldAt: performance.now() + TIME_SLICE_MS,
  resolver: new Resolver(),
  unread: new Map(),
});

/** The state of one shell or subshell. */
export class Shell implements Place {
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
  flows: Flows = outerFlows();
  /** The part of the line that it is running. */
  origin: Node | undefined;
  hasExited = false;

  constructor(
    line: Line,
    { cwd, logicalCwd, status }: Pick<State, "cwd" | "logicalCwd" | "status">,
    variables: Variables,
  ) {
    this.line = line;
    this.job = line.job;
    this.variables = variables;
    this.cwd = cwd;
    this.logicalCwd = logicalCwd;
    this.status = status;
  }

  get state(): Omit<State, "id" | "hasJobs"> {
    return {
      cwd: this.cwd,
      logicalCwd: this.logicalCwd,
      status: this.status,
      variables: [...this.variables.own],
      hasExited: this.hasExited,
    };
  }

  fork(flows = this.flows): Shell {
    const { options, isTested, hashed, origin } = this;
    return Object.assign(new Shell(this.line, this, this.variables.copy()), {
      options: { ...options },
      isTested,
      hashed,
      origin,
      flows,
    });
  }

  pathTo(name: string): string {
    return name.startsWith("/") ? name : `${this.cwd}/${name}`;
  }

  /** Called between steps, so that a loop can be stopped and does not starve the host. */
  async yieldToHost(): Promise<void> {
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

  /** A command's input as the policy takes it: known text, or whether there is any. */
  inputOn(stream: Stream): string | boolean {
    return this.line.unread.get(stream) ?? carriesInput(stream);
  }

  permitBuiltIn(argv: readonly string[], stdin?: string | boolean): Eventually<void> {
    const { policy, gate, resolver } = this.line;
    // The folder that `cd` leaves does not matter, so a session that was let out can come back.
    const cwd = argv[0] === "cd" ? undefined : this.cwd;
    return gate.pass(
      (lifted) =>
        judge(policy, argv, {
          cwd,
          isBuiltIn: true,
          stdin,
          lifted,
          resolver: cwd && !lifted ? resolver : undefined,
        }),
      { argv, cwd: this.cwd, stdin, origin: this.origin },
    );
  }

  permitRedirect(operator: string, file: string): Eventually<void> {
    const { cwd, origin, line } = this;
    const action = { argv: [operator, file], cwd, origin };
    return line.gate.pass((lifted) => judgePath(line.policy, operator, file, { cwd, lifted }), action);
  }

  /** A glob may list thousands of folders, so only a refusal is logged. */
  async permitListing(folder: string): Promise<void> {
    await this.yieldToHost();
    const { decision } = judgePath(this.line.policy, "*", folder, { cwd: this.cwd });
    if (!decision.allowed) await this.permitRedirect("*", folder);
  }

  async filter(argv: readonly string[], stdin: string, env: Env): Promise<string> {
    return (await collect(this.line.policy, this.job, { argv, cwd: "/", env, stdin })).text;
  }
}
