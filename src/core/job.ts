import { Capture } from "./capture.js";
import type { Child } from "./child.js";
import { Children } from "./children.js";
import { Countdown } from "./countdown.js";
import { GRACE_MS } from "./group.js";
import { tieToHost, untieFromHost } from "./host.js";
import { fillStandardDescriptors } from "./libc.js";
import type { Sink } from "./streams.js";
import { after, nextTurn } from "./timers.js";
import type { Encoding, Limits, SpawnResult, StreamName } from "./types.js";

type StopReason = "timeout" | "abort";

export const DEFAULT_TIMEOUT_MS = 30_000;
/** How long what the commands left running has to finish by itself, once the work is done. */
const LEFTOVER_MS = 1000;
const EXIT_CODES = { timeout: 124, abort: 130 };
const INTERRUPTED = Symbol("interrupted");

/** One run, of one command or of many: a deadline, two captures and the children to end. */
export class Job<As extends Encoding = "utf8"> {
  readonly stdout: Sink;
  readonly stderr: Sink;
  /** Called when leftovers are about to be ended. Another job may `inherit` them then. */
  onLeftovers: (() => void) | undefined;
  readonly #limits: Limits;
  readonly #captures: Record<StreamName, Capture<As>>;
  readonly #startedAt = performance.now();
  readonly #children = new Children();
  readonly #waiters = new Set<() => void>();
  readonly #stopped = Promise.withResolvers<void>();
  #countdown: Countdown | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  #heir: Job<Encoding> | undefined;
  #stopReason: StopReason | undefined;
  #failure: { error: unknown } | undefined;
  /** A stop counts only if it cut something short, so a late timer cannot spoil a finished run. */
  #wasCutShort = false;
  #isPastGrace = false;
  #isOver = false;

  constructor(limits: Limits & { encoding?: As | undefined }, stdoutCapture = new Capture(limits)) {
    this.#limits = { ...limits };
    this.#captures = { stdout: stdoutCapture, stderr: new Capture(limits) };
    this.stdout = (chunk) => this.#receive(chunk, "stdout");
    this.stderr = (chunk) => this.#receive(chunk, "stderr");
    this.stdout.borrows = this.stderr.borrows = true;
  }

  get groups(): number[] {
    return this.#children.leaders;
  }

  /** Runs `work`, which gives the exit code, under the limits. */
  async run(work: () => Promise<number>): Promise<SpawnResult<As>> {
    const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = this.#limits;
    const abort = (): void => this.stop("abort");
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    this.#countdown = new Countdown(timeoutMs, () => this.stop("timeout"));
    fillStandardDescriptors();
    tieToHost(this);

    const exitCode = await work().catch((error) => this.fail(error));
    if (!this.#children.isEmpty) await this.#settleLeftovers();

    this.#isOver = true;
    this.#countdown.pause();
    this.#graceTimer?.close();
    signal?.removeEventListener("abort", abort);
    await untieFromHost(this);
    if (this.#failure) throw this.#failure.error;
    const killed = this.#wasCutShort && this.#stopReason;
    return killed ? { ...this.result(EXIT_CODES[killed]), killed } : this.result(exitCode!);
  }

  result(exitCode: number): SpawnResult<As> {
    const { stdout, stderr } = this.#captures;
    return {
      exitCode,
      stdout: stdout.output(),
      stderr: stderr.output(),
      ...(this.#children.endedLeftovers && { leftovers: true }),
      truncated: stdout.truncated || stderr.truncated,
      durationMs: performance.now() - this.#startedAt,
    };
  }

  /** The first reason wins. */
  stop(reason: StopReason): void {
    if (this.#stopReason || this.#isOver) return;
    this.#stopReason = reason;
    this.#wasCutShort ||= this.#children.isAnyRunning;
    this.#children.end();
    this.#stopped.resolve();
    this.#graceTimer = after(GRACE_MS, () => {
      this.#isPastGrace = true;
      for (const interrupt of this.#waiters) interrupt();
    });
  }

  /** Stops the job and makes `run` reject, unless an earlier stop already cut it short. */
  fail(error: unknown): void {
    if (!this.#wasCutShort) this.#failure ??= { error };
    this.stop("abort");
  }

  /** Unwinds `work` once the job is stopped. */
  throwIfStopped(): void {
    if (!this.#stopReason) return;
    this.#wasCutShort = true;
    throw INTERRUPTED;
  }

  /** Waits for a promise of the caller's, which may never settle, for no longer than the job lasts. */
  wait<T>(promise: T | PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const interrupt = (): void => {
        this.#wasCutShort = true;
        reject(INTERRUPTED);
      };
      this.#waiters.add(interrupt);
      Promise.resolve(promise)
        .then(resolve, reject)
        .finally(() => this.#waiters.delete(interrupt));
      if (this.#isPastGrace) interrupt();
    });
  }

  /** Waits with the timeout's clock stopped, as for a person's answer. A stop ends the wait at once. */
  async waitUntimed<T>(promise: T | PromiseLike<T>): Promise<T> {
    this.#countdown?.pause();
    try {
      const value = await Promise.race([promise, this.#stopped.promise]);
      this.throwIfStopped();
      return value as T;
    } finally {
      this.#countdown?.resume();
    }
  }

  /** Waits for the leftovers that can still write to `sink`, as a shell does for `$(...)`. */
  async waitForWriters(sink: Sink): Promise<void> {
    await this.#children.stoppedWriting(sink);
    this.throwIfStopped();
  }

  /** From now on its children do not keep the host alive, and their output may lag until `catchUp`. */
  unref(): void {
    this.#children.unref();
  }

  /** Takes in the output that is waiting in the children's pipes. */
  catchUp(): Promise<void> {
    this.#children.readNow();
    return nextTurn();
  }

  adopt(child: Child): void {
    this.#children.add(child);
  }

  /** Takes over the leftovers of `other`, with their further output, and waits until they finish. */
  async inherit(other: Job<Encoding>): Promise<void> {
    other.#heir = this;
    this.#children.takeFrom(other.#children);
    await this.#children.finished();
    this.throwIfStopped();
  }

  async #settleLeftovers(): Promise<void> {
    await this.#children.finished(LEFTOVER_MS);
    if (!this.#children.isEmpty && !this.#stopReason) this.onLeftovers?.();
    this.#children.end();
    await this.#children.finished();
  }

  #receive(chunk: Uint8Array, stream: StreamName): Promise<void> | undefined {
    if (this.#heir) return this.#heir[stream](chunk);
    this.#captures[stream].write(chunk);
    const { onOutput } = this.#limits;
    if (!onOutput) return undefined;
    const giveUp = (error: unknown): undefined => {
      this.#limits.onOutput = undefined;
      this.fail(error);
    };
    try {
      const held = onOutput(Buffer.from(chunk), stream) as PromiseLike<void> | undefined;
      return typeof held?.then === "function" ? this.wait(held).catch(giveUp) : undefined;
    } catch (error) {
      return giveUp(error);
    }
  }
}
