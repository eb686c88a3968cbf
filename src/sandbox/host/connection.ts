// One life of the helper, as the host sees it.
import { readFileSync, writeFileSync } from "node:fs";

import { close } from "../../core/libc.js";
import { after } from "../../core/timers.js";
import { asSandboxError, SandboxError } from "../errors.js";
import { helperCommand } from "../helper-command.js";
import { attempt } from "../kernel.js";
import { memoryFile, socketPair } from "../protocol/descriptors.js";
import {
  type AboutTask,
  assertFromHelper,
  type Errand,
  type TaskMessage,
  type ToHelper,
} from "../protocol/messages.js";
import { Wire } from "../protocol/wire.js";
import type { Confined, Enforcer } from "./enforcer.js";

/** A task that the helper has not ended yet. */
export interface Pending {
  /** Until its timeout. The watchdog counts it down, unless a person is being asked. */
  remainingMs: number;
  isPaused: boolean;
  readonly maxOutputBytes: number;
  /** Throws at a message that makes no sense. */
  receive(message: AboutTask, body: Buffer): void;
  fail(error: Error): void;
}

/** The reply to an errand. It must not reject. */
export type ErrandRunner = (
  errand: Errand,
  descriptors: readonly number[],
  signal: AbortSignal,
) => Promise<{ value: unknown; descriptors?: number[] }>;

// Time is counted in ticks and not by the clock, so that a blocked host does not blame the helper.
const TICK_MS = 250;
const MAX_SILENT_MS = 20_000;
const MAX_OVERDUE_MS = 3000;
/** A helper with a long queue is slow and not stuck, so both bounds grow by themselves with this many tasks. */
const TASKS_PER_BOUND = 20;
/** The start is watched as a task with this id. */
const STARTING = 0;
const MAX_ERRANDS = 512;
const MAX_MESSAGE_BYTES = 64 << 20;
/** Two streams, in which a byte that is not UTF-8 becomes three. */
const BYTES_PER_OUTPUT_BYTE = 6;

export class Connection {
  /** Rejects with a `SandboxError` if the helper does not start. */
  readonly ready: Promise<void>;
  readonly confined: Confined;
  /** The sessions for which the helper holds jobs, or news of them. */
  readonly sessionsWithJobs = new Set<unknown>();
  isReady = false;
  readonly #wire: Wire<ToHelper>;
  readonly #pending = new Map<number, Pending>();
  /** Lines that have ended, and whose jobs may still call back. */
  readonly #lingering = new Map<number, Pending>();
  readonly #errands = new Map<number, AbortController>();
  readonly #runErrand: ErrandRunner;
  readonly #onReady: () => void;
  #isWatching = false;
  #silentMs = 0;
  #ending: Promise<void> | undefined;
  #lastId = 0;

  constructor(enforcer: Enforcer, runErrand: ErrandRunner) {
    this.#runErrand = runErrand;
    const { confined, sockets } = startHelper(enforcer, () => this.#lingering.size > 0);
    this.confined = confined;
    this.#wire = new Wire(sockets, {
      receive: (message, body, descriptors) => this.#receive(message, body, descriptors),
      end: (error) => void this.#explainEnd(error).then((reason) => this.end(reason)),
      maxFrameBytes: () =>
        this.#pending.values().reduce((most, { maxOutputBytes }) => Math.max(most, maxOutputBytes), 0) *
          BYTES_PER_OUTPUT_BYTE +
        MAX_MESSAGE_BYTES,
    });
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    this.#add(STARTING, {
      remainingMs: Infinity,
      isPaused: false,
      maxOutputBytes: 0,
      receive() {},
      fail: reject,
    });
    this.ready = promise;
    this.#onReady = () => {
      this.isReady = true;
      resolve(this.#remove(STARTING));
    };
    this.send({ type: "setup", setup: confined.setup });
  }

  get isOver(): boolean {
    return this.#ending !== undefined;
  }

  /** Nothing would be lost if the helper ended now. */
  get isIdle(): boolean {
    return this.#pending.size === 0 && this.sessionsWithJobs.size === 0;
  }

  /** It takes over the descriptors. */
  send(message: ToHelper, descriptors?: readonly number[]): void {
    this.#wire.send(message, undefined, descriptors);
  }

  /** Sends a task, and gives its id. It takes over the descriptors. */
  begin(pending: Pending, message: Omit<TaskMessage, "id">, descriptors: readonly number[]): number {
    const id = ++this.#lastId;
    this.send({ ...message, id }, descriptors);
    if (this.isOver) throw new SandboxError("The sandbox ended before the call could start");
    this.#add(id, pending);
    return id;
  }

  /** Only a pending task keeps the host alive. */
  #add(id: number, pending: Pending): void {
    if (this.#pending.set(id, pending).size === 1) this.#wire.keepAlive(true);
    this.#watch();
  }

  #remove(id: number): void {
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#wire.keepAlive(false);
  }

  /** Ends everything inside, and then fails the tasks that were waiting. */
  end(reason: string): Promise<void> {
    if (this.#ending) return this.#ending;
    this.#ending = this.confined.end().then(() => {
      // Not sooner, or the helper would take it that the host has gone.
      this.#wire.close();
      for (const [id, pending] of [...this.#pending, ...this.#lingering]) {
        this.#remove(id);
        pending.fail(new SandboxError(reason));
      }
    });
    for (const errand of this.#errands.values()) errand.abort();
    return this.#ending;
  }

  #watch(): void {
    if (!this.#isWatching) after(TICK_MS, () => this.#tick()).unref();
    this.#isWatching = true;
  }

  #tick(): void {
    this.#isWatching = false;
    if (this.#pending.size === 0) return void (this.#silentMs = 0);
    this.#watch();
    const lateMs = TICK_MS / (1 + this.#pending.size / TASKS_PER_BOUND);
    let isStuck = (this.#silentMs += lateMs) > MAX_SILENT_MS;
    for (const pending of this.#pending.values()) {
      if (pending.remainingMs <= 0) isStuck ||= (pending.remainingMs -= lateMs) < -MAX_OVERDUE_MS;
      else if (!pending.isPaused) pending.remainingMs = Math.max(pending.remainingMs - TICK_MS, 0);
    }
    if (isStuck) void this.end("The sandbox's helper stopped answering, so everything inside was ended");
    else if (this.isReady) this.send({ type: "ping" });
  }

  #receive(message: unknown, body: Buffer, descriptors: readonly number[]): void {
    let unused = descriptors;
    try {
      if (this.isOver) return;
      assertFromHelper(message);
      this.#silentMs = 0;
      if ("id" in message) return this.#deliver(message, body);
      if (message.type === "cancel") return this.#errands.get(message.ticket)?.abort();
      if (message.type === "pong") return this.isReady ? undefined : this.#onReady();
      if (this.#errands.size >= MAX_ERRANDS || this.#errands.has(message.ticket)) {
        throw new RangeError("a flood of errands");
      }
      unused = [];
      void this.#serve(message, descriptors);
    } finally {
      unused.forEach(close);
    }
  }

  #deliver(message: AboutTask, body: Buffer): void {
    const { id, type } = message;
    const pending = this.#pending.get(id);
    const task = pending ?? (type === "end" || type === "onOutput" ? undefined : this.#lingering.get(id));
    task?.receive(message, body);
    if (type === "jobsEnded") this.#lingering.delete(id);
    if (type !== "end" || !pending) return;
    this.#remove(id);
    if (message.leftJobs) this.#lingering.set(id, pending);
  }

  async #serve(errand: Errand, given: readonly number[]): Promise<void> {
    const { ticket } = errand;
    const controller = new AbortController();
    this.#errands.set(ticket, controller);
    const { value, descriptors } = await this.#runErrand(errand, given, controller.signal);
    given.forEach(close);
    this.#errands.delete(ticket);
    this.send({ type: "reply", ticket, value }, descriptors);
  }

  async #explainEnd(error: Error | undefined): Promise<string> {
    const consequence = "so everything inside was ended";
    if (error) {
      return `The sandbox's helper broke the protocol (${error.message.slice(0, 200)}), ${consequence}`;
    }
    if (this.isReady || this.isOver) return `The sandbox's helper died, ${consequence}`;
    // No command has run yet, so this text is bubblewrap's or Bun's own.
    const complaint = await new Response(this.confined.child.stderr as ReadableStream).text();
    return `The sandbox could not start: ${complaint.trim().slice(0, 1000)}`;
  }
}

/** The helper has the two sockets as its stdin and stdout, which no command inherits. */
function startHelper(enforcer: Enforcer, hasJobs: () => boolean) {
  const opened: number[] = [];
  const kept: number[] = [];
  try {
    const command = helperCommand();
    for (const type of ["stream", "datagram"] as const) {
      const [own, theirs] = socketPair(type);
      kept.push(own);
      opened.push(theirs);
    }
    if (command.bundle) {
      opened.push(memoryFile());
      writeFileSync(opened[2]!, readFileSync(command.bundle));
      attempt("lseek", opened[2]!, 0, 0);
    }
    const confined = enforcer.confine(
      command,
      (opened as (number | "pipe")[]).toSpliced(2, 0, "pipe"),
      hasJobs,
    );
    return { confined, sockets: { frames: kept[0]!, descriptors: kept[1]! } };
  } catch (error) {
    kept.forEach(close);
    throw asSandboxError(error);
  } finally {
    opened.forEach(close);
  }
}
