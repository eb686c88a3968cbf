import { signalGroup } from "../../core/group.js";
import { Job } from "../../core/job.js";
import type { StreamName } from "../../core/types.js";

/** A shell gives this, plus the signal's number, to a command that a signal ended. */
export const SIGNALLED = 128;
const SPARING_SIGNALS = /^SIG(CHLD|CONT|STOP|TSTP|TTIN|TTOU|URG|WINCH)$/;

/** No system has process ids above this, so a signal for one can reach no process. */
export const MAX_PROCESS_ID = 2 ** 22;
let lastMadeUpId = MAX_PROCESS_ID;

/** What `&` started, or what a line left running. */
export class BackgroundJob {
  readonly job: Job;
  readonly text: string;
  /** Its `%n`. Zero for one that `disown` has taken off the list. */
  number = 1;
  /** Its `$!`. That is a real process id where the job is one program. */
  pid = ++lastMadeUpId;
  /** Undefined while it runs. */
  status: number | undefined;
  /** The number of the signal that its shell must die of, at its next step. */
  fatalSignal = 0;
  /** The job that started it. */
  parent: BackgroundJob | undefined;
  readonly #ending = Promise.withResolvers<void>();

  constructor(text: string, onOutput: (chunk: Uint8Array, stream: StreamName) => unknown) {
    this.text = text;
    this.job = new Job({ timeoutMs: Infinity, maxOutputBytes: 0, onOutput });
  }

  /** It has a status. What it left running may last longer. */
  get ended(): Promise<void> {
    return this.#ending.promise;
  }

  get isRunning(): boolean {
    return this.status === undefined;
  }

  end(status: number): void {
    this.status ??= status;
    this.#ending.resolve();
  }

  /** Reaches all its programs, where bash would reach only the subshell that started them. */
  signal(name: NodeJS.Signals, number: number): void {
    const reached = this.job.groups.filter((leader) => signalGroup(leader, name));
    if (SPARING_SIGNALS.test(name)) return;
    this.fatalSignal = number;
    if (reached.length === 0) this.job.stop("abort");
  }
}
