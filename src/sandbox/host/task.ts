// The host's side of one task. The caller's functions stay here, and answer the helper's messages.
import { DEFAULT_MAX_OUTPUT_BYTES } from "../../core/capture.js";
import { tieToHost, untieFromHost } from "../../core/host.js";
import { DEFAULT_TIMEOUT_MS } from "../../core/job.js";
import { duplicate } from "../../core/libc.js";
import {
  type AboutTask,
  type CallbackMessage,
  CALLBACKS,
  type EndMessage,
  type Task,
} from "../protocol/messages.js";
import { packAborted, type Result, unpack } from "../protocol/outcome.js";
import type { Connection, Pending } from "./connection.js";
import type { TaskOptions } from "./enforcer.js";
import { inputFrom } from "./stdin.js";

/** An honest helper waits for each reply, so it has a few open for each running command at most. */
const MAX_OPEN_CALLBACKS = 512;
/** Room past the cap, for the line that marks dropped bytes and the like. */
const NOTE_LENGTH = 4096;
/** Longer text is faster through a pipe. */
const MAX_INLINE_STDIN = 1 << 16;

export class RunningTask implements Pending {
  remainingMs: number;
  readonly maxOutputBytes: number;
  readonly groups = [];
  readonly #connection: Connection;
  readonly #task: Task;
  readonly #options: TaskOptions;
  readonly #ending = Promise.withResolvers<Result>();
  #id = 0;
  #onJobsEnded: (() => void) | undefined;
  #failure: { error: unknown } | undefined;
  #openCallbacks = 0;
  #openQuestions = 0;

  constructor(connection: Connection, task: Task, options: TaskOptions) {
    this.#connection = connection;
    this.#task = task;
    this.#options = options;
    this.remainingMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.maxOutputBytes = options.maxOutputBytes ?? DEFAULT_MAX_OUTPUT_BYTES;
  }

  get isPaused(): boolean {
    return this.#openQuestions > 0;
  }

  async run(variables?: Record<string, string>): Promise<Result> {
    const { signal, stdin, approve, descriptors = [] } = this.#options;
    if (signal?.aborted) return unpack(packAborted()[0], Buffer.alloc(0), this.#options.encoding) as Result;
    // Rules and people judge the text of the input, so they must be sent it.
    const isInline =
      typeof stdin === "string" &&
      (stdin.length <= MAX_INLINE_STDIN || approve || this.#connection.confined.setup.config.flags);
    const input =
      stdin === undefined || isInline ? undefined : inputFrom(stdin, (error) => this.#giveUp(error));
    const given = input ? [input.descriptor] : descriptors;
    const positions = given.flatMap((fd, position) => (fd === undefined ? [] : position));
    // JSON leaves the functions out.
    const options = {
      ...this.#options,
      signal: undefined,
      descriptors: undefined,
      stdin: input ? undefined : stdin,
    };
    const callbacks = CALLBACKS.filter((name) => options[name]);
    const abort = (): void => this.stop();
    try {
      const copies = positions.map((position) => duplicate(given[position]!));
      const message = { task: this.#task, options, callbacks, positions, variables };
      this.#id = this.#connection.begin(this, { type: "task", ...message }, copies);
      signal?.addEventListener("abort", abort);
      tieToHost(this);
      return await this.#ending.promise;
    } finally {
      signal?.removeEventListener("abort", abort);
      input?.finish();
      await untieFromHost(this);
    }
  }

  stop(): void {
    this.remainingMs = Math.min(this.remainingMs, 0);
    this.#connection.send({ type: "abort", id: this.#id });
  }

  fail(error: Error): void {
    this.#ending.reject(error);
    this.#onJobsEnded?.();
  }

  receive(message: AboutTask, body: Buffer): void {
    if (message.type === "jobsEnded") return this.#onJobsEnded?.();
    if (message.type === "end") return this.#end(message, body);
    if (!this.#options[message.type]) throw new TypeError("a call to a function that it was not given");
    if (++this.#openCallbacks > MAX_OPEN_CALLBACKS) throw new RangeError("a flood of messages");
    void this.#reply(message, body);
  }

  #end({ outcome, state, leftJobs }: EndMessage, output: Buffer): void {
    const ending = unpack(outcome, output, this.#options.encoding);
    const { stdout = "", stderr = "" } = ending as Partial<Result>;
    if (Math.max(stdout.length, stderr.length) > this.maxOutputBytes + NOTE_LENGTH) {
      throw new RangeError("output past the cap");
    }
    if (this.#task.kind === "line") {
      const { id, hasJobs } = Object.assign(this.#task.state, state);
      this.#connection.sessionsWithJobs[hasJobs ? "add" : "delete"](id);
      if (leftJobs) this.#options.onJobs?.(new Promise((resolve) => (this.#onJobsEnded = resolve)));
    }
    if (this.#failure) this.#ending.reject(this.#failure.error);
    else if (ending instanceof Error) this.#ending.reject(ending);
    else this.#ending.resolve(ending);
  }

  async #reply(message: CallbackMessage, body: Buffer): Promise<void> {
    try {
      const value = this.#failure ? undefined : await this.#callBack(message, body);
      this.#connection.send({ type: "reply", ticket: message.ticket, value });
    } catch (error) {
      // With no reply, the command that waits for one never goes on.
      this.#giveUp(error);
    }
    this.#openCallbacks--;
  }

  async #callBack(message: CallbackMessage, body: Buffer): Promise<unknown> {
    const { onOutput, onDecision, approve } = this.#options;
    if (message.type === "onOutput") return void (await onOutput!(body, message.stream));
    if (message.type === "onDecision") return void (await onDecision!(message.decision, message.subject));
    try {
      this.#openQuestions++;
      return await approve!(message.decision, message.question);
    } finally {
      this.#openQuestions--;
    }
  }

  #giveUp(error: unknown): void {
    this.#failure ??= { error };
    this.stop();
  }
}
