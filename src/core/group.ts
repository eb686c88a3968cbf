import { fs, WINDOWS } from "./find.js";
import { groupOf, isGroupGone, reapGroup } from "./libc.js";
import { addLifeline, dropLifeline } from "./lifeline.js";
import { after, Sleeper } from "./timers.js";

/** How long a process has between TERM and KILL. */
export const GRACE_MS = 250;
/** How long to wait after KILL, which a process in the middle of a disk read may outlast. */
const KILL_WAIT_MS = 50;
/** Nothing reports the end of a group, so it is polled, less often as it ages. */
const POLL = { firstMs: 1, growth: 1.05, longestMs: 250 };

/** False when no process is left. Windows has no groups, so there it reaches the child alone. */
export function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(WINDOWS ? leader : -leader, signal);
  } catch {
    return false;
  }
}

/** A child and all that it starts. They can outlive the child, which is the group's leader. */
export class Group {
  readonly leader: number;
  readonly gone: Promise<void>;
  hasLeader = true;
  isGone = false;
  /** Whether `end` found processes that the leader had left. */
  endedLeftovers = false;
  readonly #sleeper = new Sleeper();
  #pollMs = POLL.firstMs;
  #members: number[] = [];
  #ending: NodeJS.Timeout | undefined;

  constructor({ pid, exited }: { pid: number; exited: Promise<unknown> }) {
    this.leader = pid;
    this.gone = this.#watch(exited);
  }

  end(): void {
    if (this.isGone || this.#ending) return;
    this.endedLeftovers = signalGroup(this.leader, "SIGTERM") && !this.hasLeader;
    this.#ending = after(GRACE_MS, () => {
      signalGroup(this.leader, "SIGKILL");
      this.#ending = after(KILL_WAIT_MS, () => (this.isGone = !this.hasLeader));
    });
    this.#pollMs = POLL.firstMs;
    this.#sleeper.wake();
  }

  unref(): void {
    this.#sleeper.unref();
  }

  async #watch(exited: Promise<unknown>): Promise<void> {
    addLifeline(this.leader);
    await exited;
    this.hasLeader = false;
    while (!this.isGone && !isGroupGone(this.leader)) {
      const isAlive = signalGroup(this.leader, 0) && !this.#hasOnlyZombies();
      // As PID 1 the host inherits orphans, and Bun reaps only what it started.
      reapGroup(this.leader);
      if (!isAlive) break;
      await this.#sleeper.sleep(Math.min((this.#pollMs *= POLL.growth), POLL.longestMs));
    }
    this.isGone = true;
    this.#ending?.close();
    dropLifeline(this.leader);
  }

  /** Zombies still count as members, and in a container with no init they stay for ever. */
  #hasOnlyZombies(): boolean {
    const isMember = (pid: number): boolean => pid > 0 && groupOf(pid) === this.leader;
    const known = this.#members;
    try {
      if (known.some((pid) => isMember(pid) && !isZombie(pid))) return false;
      this.#members = fs().readdirSync("/proc").map(Number).filter(isMember);
    } catch {
      return false;
    }
    // The dead start nothing, so the answer is sure once no new member has appeared.
    return this.#members.length > 0 && this.#members.every((pid) => known.includes(pid));
  }
}

/** A process whose main thread has exited shows the same state while its other threads run. */
const isZombie = (pid: number): boolean =>
  /^State:\tZ.*^Threads:\t1$/ms.test(fs().readFileSync(`/proc/${pid}/status`, "latin1"));
