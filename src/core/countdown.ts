import { after, nextPoll } from "./timers.js";

/** A longer `setTimeout` fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timer of any length that can be paused. It runs while every `pause` has had its `resume`. */
export class Countdown {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #resumedAt = 0;
  #pauses = 1;
  #timer: NodeJS.Timeout | undefined;

  constructor(ms: number, onExpiry: () => void) {
    this.#remainingMs = ms;
    this.#onExpiry = onExpiry;
    this.resume();
  }

  pause(): void {
    if (this.#pauses++ > 0) return;
    this.#timer?.close();
    this.#remainingMs -= performance.now() - this.#resumedAt;
  }

  resume(): void {
    if (--this.#pauses > 0 || this.#remainingMs === Infinity) return;
    this.#resumedAt = performance.now();
    this.#timer = after(Math.min(Math.max(this.#remainingMs, 1), MAX_TIMER_MS), () => this.#ring());
  }

  #ring(): void {
    // After a blocked event loop, timers fire before an earlier exit is reported.
    if (this.#remainingMs <= MAX_TIMER_MS) return void nextPoll().then(this.#onExpiry);
    this.pause();
    this.resume();
  }
}
