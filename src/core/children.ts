import type { Child } from "./child.js";
import type { Sink } from "./streams.js";
import { Sleeper } from "./timers.js";

/** The children of one job. Each stays here until nothing is left of it. */
export class Children {
  /** Whether processes that a child had left were ended. */
  endedLeftovers = false;
  readonly #all = new Set<Child>();
  #holdsHost = true;

  get isEmpty(): boolean {
    return this.#all.size === 0;
  }

  /** Whether any command itself still runs, as against what it left. */
  get isAnyRunning(): boolean {
    return [...this.#all].some(({ group }) => group.hasLeader);
  }

  get leaders(): number[] {
    return [...this.#all].filter(({ group }) => !group.isGone).map(({ group }) => group.leader);
  }

  add(child: Child): void {
    this.#all.add(child);
    if (!this.#holdsHost) child.unref();
    void child.finished.then(() => {
      if (this.#all.delete(child)) this.endedLeftovers ||= child.group.endedLeftovers;
    });
  }

  takeFrom(other: Children): void {
    for (const child of other.#all) this.add(child);
    other.#all.clear();
  }

  end(): void {
    for (const child of this.#all) child.end();
  }

  unref(): void {
    this.#holdsHost = false;
    for (const child of this.#all) child.unref();
  }

  readNow(): void {
    for (const child of this.#all) child.readNow();
  }

  /** Settles when all have finished, or after `ms`. */
  finished(ms?: number): Promise<void> {
    const sleeper = new Sleeper();
    void Promise.all(Array.from(this.#all, (child) => child.finished)).then(() => sleeper.wake());
    return sleeper.sleep(ms);
  }

  async stoppedWriting(sink: Sink): Promise<void> {
    for (const child of this.#all) await child.stoppedWriting(sink);
  }
}
