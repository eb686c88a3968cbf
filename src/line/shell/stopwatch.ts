import type { Exit } from "../../core/launch.js";

/** What `time` measures. The CPU time is that of the programs, since built-ins share a thread with the host. */
export class Stopwatch {
  readonly #startedAt = performance.now();
  readonly #outer: Stopwatch | undefined;
  #userMs = 0;
  #systemMs = 0;

  constructor(outer: Stopwatch | undefined) {
    this.#outer = outer;
  }

  add(exit: Exit): void {
    const { user = 0, system = 0 } = exit.usage?.() ?? {};
    this.#userMs += user / 1000;
    this.#systemMs += system / 1000;
    this.#outer?.add(exit);
  }

  report(isPosix: boolean): string {
    const times = { real: performance.now() - this.#startedAt, user: this.#userMs, sys: this.#systemMs };
    const lines = Object.entries(times).map(([name, ms]) =>
      isPosix
        ? `${name} ${(ms / 1000).toFixed(2)}\n`
        : `${name}\t${Math.floor(ms / 60_000)}m${((Math.floor(ms) % 60_000) / 1000).toFixed(3)}s\n`,
    );
    return (isPosix ? "" : "\n") + lines.join("");
  }
}
