// A session's background jobs. They stay in the process that runs its lines, which finds them by the session's id.
import type { Job } from "../../core/job.js";
import type { SpawnResult, StreamName } from "../../core/types.js";
import { PolicyError } from "../../policy/internal.js";
import { LIMITS, withBashHint, withinLimit } from "../refusals.js";
import type { LineOptions } from "../session.js";
import type { State } from "../state.js";
import { Backlog } from "./backlog.js";
import { BackgroundJob, SIGNALLED } from "./job.js";
import { detach } from "./pace.js";

const REFUSED_STATUS = 126;
const MAX_SHOWN_LENGTH = 200;
const ENDINGS: Readonly<Record<number, string>> = {
  0: "Done",
  129: "Hangup",
  137: "Killed",
  143: "Terminated",
};

const tables = new Map<number, JobTable>();

export const jobsOf = (state: State): JobTable => tables.get(state.id) ?? new JobTable(state);

/** A job as `jobs` shows it. */
export function describeJob(job: BackgroundJob, all: readonly BackgroundJob[], showsPid = false): string {
  const mark = job === all.at(-1) ? "+" : job === all.at(-2) ? "-" : " ";
  const state = job.isRunning ? "Running" : (ENDINGS[job.status!] ?? `Exit ${job.status}`);
  const text = job.text.length > MAX_SHOWN_LENGTH ? `${job.text.slice(0, MAX_SHOWN_LENGTH)}...` : job.text;
  const pid = showsPid ? `${job.pid}`.padStart(5) : "";
  return `[${job.number}]${mark} ${pid} ${state.padEnd(24)}${text}${job.isRunning ? " &" : ""}\n`;
}

/** Numbers a job, and adds it to a shell's list. The oldest of those that have ended make room. */
export function enlist(job: BackgroundJob, list: BackgroundJob[]): void {
  job.number = (list.findLast(({ isRunning }) => isRunning)?.number ?? 0) + 1;
  if (list.push(job) > LIMITS.jobs) {
    list.splice(
      list.findIndex(({ isRunning }) => !isRunning),
      1,
    );
  }
}

export class JobTable {
  /** The jobs of the session's own shell that run, or whose end is still news. */
  readonly listed: BackgroundJob[] = [];
  /** The latest that have ended, for `wait`. */
  ended: State["endedJobs"];
  /** Every job of which anything is left, those of subshells too, with the line that it comes from. */
  readonly #live = new Map<BackgroundJob, { origin: LineOptions; gone: Promise<unknown> }>();
  readonly #problems: string[] = [];
  #backlog: Backlog | undefined;
  #line: { job: Job; options: LineOptions; isWaiting: boolean } | undefined;
  #isClosed = false;

  constructor(state: State) {
    this.ended = state.endedJobs;
  }

  get isUnused(): boolean {
    return this.#live.size + this.listed.length + this.#problems.length === 0 && !this.#backlog;
  }

  get isInLine(): boolean {
    return this.#line !== undefined;
  }

  get live(): BackgroundJob[] {
    return [...this.#live.keys()];
  }

  /** Starts `work`, which gives the job's status. */
  start(text: string, origin: LineOptions, work: (job: BackgroundJob) => Promise<number>): BackgroundJob {
    withinLimit("jobs", this.#live.size + 1);
    const background = new BackgroundJob(text, (chunk, stream) => this.#receive(chunk, stream, origin));
    const { job } = background;
    const end = (status: number): number => {
      if (!background.isRunning) return status;
      background.end(status);
      this.ended = [...this.ended.slice(1 - LIMITS.jobs), { pid: background.pid, status }];
      return status;
    };
    const report = (error: unknown): void => {
      const why =
        error instanceof PolicyError ? withBashHint(error.decision, origin.policy).reason : `${error}`;
      if (this.#problems.push(`safespawn: job ${background.number} was stopped: ${why}\n`) > LIMITS.jobs) {
        this.#problems.shift();
      }
      end(REFUSED_STATUS);
    };
    job.onLeftovers = () => this.inherit(job, text, origin);
    // The job is in the table before any of it runs.
    const gone = Promise.resolve()
      .then(() => job.run(() => work(background).then(end)))
      .then(
        ({ exitCode }) => end(background.fatalSignal ? SIGNALLED + background.fatalSignal : exitCode),
        report,
      )
      .finally(() => this.#live.delete(background));
    this.#live.set(background, { origin, gone });
    if (!this.#line) detach(job);
    if (this.#isClosed) job.stop("abort");
    return background;
  }

  /**
   * Makes a job of what `other` has left running. Past the limit, that is ended as it is with no session.
   * All that is written to `other` after `sayFarewell` is the new job's output.
   */
  inherit(other: Job, text: string, origin: LineOptions, sayFarewell?: (heir: BackgroundJob) => void): void {
    if (this.#isClosed || this.#live.size >= LIMITS.jobs) return;
    const heir = this.start(text, origin, async (self) => {
      await inherited;
      return self.fatalSignal && SIGNALLED + self.fatalSignal;
    });
    heir.pid = other.groups[0] ?? heir.pid;
    enlist(heir, this.listed);
    sayFarewell?.(heir);
    if (other === this.#line?.job) this.#line = undefined;
    // This is in time for the work above, which starts later.
    const inherited = heir.job.inherit(other);
  }

  beginLine(job: Job, options: LineOptions): void {
    this.#line = { job, options, isWaiting: false };
    this.#adoptOrphans();
  }

  /** While a line waits for jobs, their output is its own. */
  async whileWaiting(wait: () => Promise<void>): Promise<void> {
    const line = this.#line!;
    const held = this.#backlog?.whole;
    if (held) this.#backlog = undefined;
    line.isWaiting = true;
    try {
      await Promise.all(held?.map(([stream, bytes]) => bytes.length > 0 && line.job[stream](bytes)) ?? []);
      await wait();
    } finally {
      line.isWaiting = false;
    }
  }

  /** Takes in what the jobs have written so far. */
  async catchUp(): Promise<void> {
    await Promise.all(this.live.map(({ job }) => job.catchUp()));
  }

  /** What has become of the jobs since it was last told. */
  takeNews(): string {
    const ended = this.listed.filter(({ isRunning }) => !isRunning);
    const lines = this.#line?.options.endsJobs ? [] : ended.map((job) => describeJob(job, this.listed));
    for (const job of ended) this.listed.splice(this.listed.indexOf(job), 1);
    return [...this.#problems.splice(0), ...lines].join("");
  }

  withBacklog(result: SpawnResult, options: LineOptions): SpawnResult {
    const backlog = this.#backlog;
    this.#backlog = undefined;
    return backlog?.addTo(result, options) ?? result;
  }

  /** Settles once nothing is left of the jobs, or of those that come from one line. */
  async gone(from?: LineOptions): Promise<void> {
    for (const { origin, gone } of this.#live.values()) if (!from || origin === from) await gone;
  }

  /** Ends every job. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { job } of this.#live.keys()) job.stop("abort");
    await this.gone();
    this.listed.length = 0;
  }

  endLine(state: State, options: LineOptions): void {
    this.#line = undefined;
    this.#adoptOrphans();
    for (const { job } of this.#live.keys()) detach(job);
    state.endedJobs = this.ended;
    state.hasJobs = !this.#isClosed && !this.isUnused;
    if (state.hasJobs) tables.set(state.id, this);
    else tables.delete(state.id);
    if (this.#live.values().some(({ origin }) => origin === options)) options.onJobs?.(this.gone(options));
  }

  /** A job that outlives its subshell, as in `(server &)`, joins the session's own. */
  #adoptOrphans(): void {
    for (const job of this.#live.keys()) {
      const isOrphan = job.isRunning && !job.parent?.isRunning && !this.listed.includes(job);
      if (isOrphan && job.number > 0) enlist(job, this.listed);
    }
  }

  #receive(chunk: Uint8Array, stream: StreamName, origin: LineOptions): Promise<void> | undefined {
    const line = this.#line;
    if (line && (line.options === origin || line.isWaiting)) return line.job[stream](chunk);
    return void (this.#backlog ??= new Backlog(origin)).write(chunk, stream);
  }
}
