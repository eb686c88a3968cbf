// Keeps a helper running for as long as there is work for one.
import { after } from "../../core/timers.js";
import type { SpawnResult } from "../../core/types.js";
import type { LineOptions } from "../../line/session.js";
import type { State } from "../../line/state.js";
import { SandboxError } from "../errors.js";
import type { Task } from "../protocol/messages.js";
import type { Result } from "../protocol/outcome.js";
import { Approvals } from "./approvals.js";
import { Connection, type ErrandRunner } from "./connection.js";
import type { Enforcer, TaskOptions } from "./enforcer.js";
import { errandRunner, type RunAlone } from "./errands.js";
import { RunningTask } from "./task.js";

/** A helper takes a few hundredths of a second to start, which nobody notices after a pause of this length. */
const IDLE_MS = 5000;

const runAlone: RunAlone = async (enforcer, task, options) => {
  const supervisor = new Supervisor(enforcer);
  try {
    return await supervisor.perform(task, options);
  } finally {
    await supervisor.close();
  }
};

export class Supervisor {
  readonly enforcer: Enforcer;
  readonly #approvals = new Approvals();
  readonly #runErrand: ErrandRunner;
  #connection: Connection | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #closing: Promise<void> | undefined;

  constructor(enforcer: Enforcer) {
    this.enforcer = enforcer;
    this.#runErrand = errandRunner(enforcer, this.#approvals, runAlone);
  }

  /** Settles once a helper can take tasks. */
  async start(): Promise<void> {
    await this.#connect().ready;
    this.#endWhenIdle();
  }

  async perform(task: Task, options: TaskOptions): Promise<Result> {
    options.signal?.throwIfAborted();
    const connection = this.#connect();
    if (!connection.isReady) await connection.ready;
    const run = (options: TaskOptions): Promise<Result> =>
      connection.confined.guard(task, options, (options, variables) =>
        new RunningTask(connection, task, options).run(variables),
      );
    try {
      return await (options.approve ? this.#approvals.during(options, run) : run(options));
    } finally {
      this.#endWhenIdle();
    }
  }

  /** The helper applies its own policy. */
  runLine(line: string, { policy: _, ...options }: LineOptions, state: State): Promise<SpawnResult> {
    return this.perform({ kind: "line", line, state }, options) as Promise<SpawnResult>;
  }

  close(): Promise<void> {
    this.#idleTimer?.close();
    return (this.#closing ??= Promise.resolve(this.#connection?.end("The sandbox was closed")).then(() =>
      this.enforcer.close(),
    ));
  }

  #connect(): Connection {
    if (this.#closing) throw new SandboxError("The sandbox is closed");
    const current = this.#connection;
    if (current?.isIdle && !current.isOver && current.confined.isStale()) {
      void current.end("It was out of date");
    }
    if (current && !current.isOver) return current;
    return (this.#connection = new Connection(this.enforcer, this.#runErrand));
  }

  #endWhenIdle(): void {
    if (!this.enforcer.endsWhenIdle || this.#closing) return;
    const end = (): void => void (this.#connection?.isIdle && this.#connection.end("It was idle"));
    this.#idleTimer = this.#idleTimer?.refresh() ?? after(IDLE_MS, end).unref();
  }
}
