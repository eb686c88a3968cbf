// Real timers, even while a test fakes the global ones: a command runs in real time.

/** Fake timers mark themselves with `clock`. `node:timers` stays real, but is slow to load. */
const real = (): Pick<typeof import("node:timers"), "setTimeout" | "setImmediate"> =>
  "clock" in setTimeout ? process.getBuiltinModule("node:timers") : globalThis;

/** Cancel it with `close()`. */
export const after = (ms: number, action: () => void): NodeJS.Timeout => real().setTimeout(action, ms);

/** Lets the host's other work run. */
export const nextTurn = (): Promise<void> => new Promise((resolve) => real().setImmediate(resolve));

/** Settles once the event loop has polled for I/O. The first turn can come before the poll. */
export const nextPoll = (): Promise<void> =>
  new Promise((resolve) => real().setImmediate(() => real().setImmediate(resolve)));

/** One sleep at a time, which `wake` cuts short. */
export class Sleeper {
  #resolve: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #holdsHost = true;

  /** With no `ms`, it lasts until `wake`. */
  sleep(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      this.#resolve = resolve;
      this.#timer = ms === undefined ? undefined : after(ms, resolve);
      if (!this.#holdsHost) this.#timer?.unref();
    });
  }

  /** From now on, its sleeps do not keep the host alive. */
  unref(): void {
    this.#holdsHost = false;
    this.#timer?.unref();
  }

  wake(): void {
    this.#timer?.close();
    this.#resolve?.();
  }
}
