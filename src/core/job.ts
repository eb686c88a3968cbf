import { Capture } from "./capture.js";
import { Countdown } from "./countdown.js";
import { endGroup, GRACE_MS } from "./group.js";
import { tieToHost, untieFromHost } from "./host.js";
import type { Sink } from "./streams.js";
import type { Encoding, Limits, SpawnResult, StreamName } from "./types.js";

type StopReason = "timeout" | "abort";

export const DEFAULT_TIMEOUT_MS = 30_000;
const EXIT_CODES = { timeout: 124, abort: 130 };
const INTERRUPTED = Symbol("interrupted");

/** One run, of one command or of many: a deadline, two captures and the process groups to end. */
export class Job<As extends Encoding = "utf8"> {
  readonly groups = new Set<number>();
  readonly stdout: Sink;
  readonly stderr: Sink;
  readonly #limits: Limits;
  readonly #captures: Record<StreamName, Capture<As>>;
  readonly #startedAt = performance.now();
  readonly #endings = new Map<number, Promise<void>>();
  readonly #waiters = new Set<() => void>();
  readonly #stopped = Promise.withResolvers<void>();
  #countdown: Countdown | undefined;
  #timer: Timer | undefined;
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
  }

  /** Runs `work`, which gives the exit code, under the limits. */
  async run(work: () => Promise<number>): Promise<SpawnResult<As>> {
    const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = this.#limits;
    const abort = (): void => this.stop("abort");
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    this.#countdown = new Countdown(timeoutMs, () => this.stop("timeout"));
    tieToHost(this);

    const exitCode = await work().catch((error) => this.fail(error));

    this.#isOver = true;
    this.#countdown.pause();
    clearTimeout(this.#timer);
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
      truncated: stdout.truncated || stderr.truncated,
      durationMs: performance.now() - this.#startedAt,
    };
  }

  /** The first reason wins. */
  stop(reason: StopReason): void {
    if (this.#stopReason || this.#isOver) return;
    this.#stopReason = reason;
    for (const leader of this.groups) {
      if (this.#endings.has(leader)) continue;
      this.#wasCutShort = true;
      this.#endings.set(leader, endGroup(leader));
    }
    this.#stopped.resolve();
    this.#timer = setTimeout(() => {
      this.#isPastGrace = true;
      for (const interrupt of this.#waiters) interrupt();
    }, GRACE_MS);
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

  /** Waits for a child, and then for the end of whatever it left in its group. */
  async supervise({ pid, exited }: { pid: number; exited: Promise<number> }): Promise<number> {
    this.groups.add(pid);
    const exitCode = await exited;
    if (!this.#endings.has(pid)) this.#endings.set(pid, endGroup(pid));
    await this.#endings.get(pid);
    this.#endings.delete(pid);
    this.groups.delete(pid);
    return exitCode;
  }

  #receive(chunk: Uint8Array, stream: StreamName): Promise<void> | undefined {
    this.#captures[stream].write(chunk);
    const { onOutput } = this.#limits;
    if (!onOutput) return undefined;
    const giveUp = (error: unknown): undefined => {
      this.#limits.onOutput = undefined;
      this.fail(error);
    };
    try {
      const held = onOutput(chunk, stream) as PromiseLike<void> | undefined;
      return typeof held?.then === "function" ? this.wait(held).catch(giveUp) : undefined;
    } catch (error) {
      return giveUp(error);
    }
  }
}
