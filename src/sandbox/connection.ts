import { isRecord } from "../core/shape.js";
import type { Confined } from "./bubblewrap.js";
import { SandboxError } from "./errors.js";
import { encode, readMessages, type ToHelper, type ToHost } from "./protocol.js";
import { check } from "./untrusted.js";

/** A call that waits on the helper. Its methods throw at a message that makes no sense. */
export interface Pending {
  /** By then the helper must have ended the call. */
  deadline: number;
  readonly maxOutputBytes: number;
  receive(message: Exclude<ToHost, { type: "pong" }>): void;
  fail(error: Error): void;
}

// Counted in ticks and not by the clock, so that a blocked host does not blame the helper.
const TICK_MS = 250;
const MAX_SILENT_TICKS = 20;
const MAX_OVERDUE_TICKS = 5;
const MAX_MESSAGE_BYTES = 64 << 20;
/** Two streams, and up to six bytes of JSON for each byte. */
const JSON_BYTES_PER_OUTPUT_BYTE = 12;

/** One life of the helper. */
export class Connection {
  readonly ready: Promise<void>;
  readonly #confined: Confined;
  readonly #pending = new Map<number, Pending>();
  /** For each call apart: in a busy sandbox, some call may always be on its way out. */
  readonly #overdueTicks = new WeakMap<Pending, number>();
  #onPong: (() => void) | undefined;
  #watchdog: Timer | undefined;
  #silentTicks = 0;
  #ending: Promise<void> | undefined;
  #lastId = 0;

  constructor(confined: Confined, greeting: ToHelper) {
    this.#confined = confined;
    this.ready = new Promise((resolve, fail) => {
      const id = this.add({ deadline: Infinity, maxOutputBytes: 0, receive() {}, fail });
      this.#onPong = () => resolve(this.remove(id));
    });
    this.send(greeting);
    void this.#listen();
  }

  get isOver(): boolean {
    return this.#ending !== undefined;
  }

  send(message: ToHelper): void {
    if (this.isOver) return;
    const { stdin } = this.#confined.child;
    // A broken pipe shows as the end of the helper's output too.
    Promise.try(() => Promise.all([stdin.write(encode(message)), stdin.flush()])).catch(() => {});
  }

  add(pending: Pending): number {
    if (this.#pending.set(++this.#lastId, pending).size === 1) {
      this.#silentTicks = 0;
      this.#watchdog = setInterval(() => this.#tick(), TICK_MS);
    }
    return this.#lastId;
  }

  /** Only the watchdog keeps the host alive, so an idle sandbox does not. */
  remove(id: number): void {
    this.#pending.delete(id);
    if (this.#pending.size === 0) clearInterval(this.#watchdog);
  }

  /** Ends everything inside, and then fails the calls that were waiting. */
  end(reason: string): Promise<void> {
    return (this.#ending ??= this.#confined.end().then(() => {
      for (const [id, pending] of this.#pending) {
        this.remove(id);
        pending.fail(new SandboxError(reason));
      }
    }));
  }

  #tick(): void {
    const now = performance.now();
    let isStuck = ++this.#silentTicks > MAX_SILENT_TICKS;
    for (const call of this.#pending.values().filter(({ deadline }) => deadline < now)) {
      const ticks = (this.#overdueTicks.get(call) ?? 0) + 1;
      this.#overdueTicks.set(call, ticks);
      isStuck ||= ticks > MAX_OVERDUE_TICKS;
    }
    if (isStuck) {
      void this.end("The sandbox's helper stopped answering, so everything inside was ended");
    } else this.send({ type: "ping" });
  }

  async #listen(): Promise<void> {
    const { stdout, stderr } = this.#confined.child;
    const maxBytes = (): number =>
      this.#pending.values().reduce((most, call) => Math.max(most, call.maxOutputBytes), 0) *
        JSON_BYTES_PER_OUTPUT_BYTE +
      MAX_MESSAGE_BYTES;
    try {
      await readMessages(stdout, (message) => this.#receive(message), maxBytes);
    } catch (error) {
      return this.end(
        `The sandbox's helper broke the protocol (${(error as Error).message.slice(0, 200)}), so everything inside was ended`,
      );
    }
    if (!this.#onPong || this.isOver) {
      return this.end("The sandbox's helper died, and everything inside was ended");
    }
    // No command has run yet, so this text is bubblewrap's or Bun's own.
    const complaint = (await new Response(stderr).text()).trim().slice(0, 1000);
    const advice =
      "It needs unprivileged user namespaces: see the sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, or the container's seccomp profile";
    return this.end(`The sandbox could not start: ${complaint}. ${advice}`);
  }

  #receive(value: unknown): void {
    check(isRecord(value), "message");
    const message = value as ToHost;
    this.#silentTicks = 0;
    if (message.type !== "pong") return this.#pending.get(message.id)?.receive(message);
    this.#onPong?.();
    this.#onPong = undefined;
  }
}
