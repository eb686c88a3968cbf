import { SpawnError } from "../../core/errors.js";
import { failedStart } from "../../core/find.js";
import { DEFAULT_TIMEOUT_MS, Job } from "../../core/job.js";
import { hasLibc } from "../../core/libc.js";
import { Sleeper } from "../../core/timers.js";
import type { SpawnResult } from "../../core/types.js";
import { PolicyError, statOf } from "../../policy/internal.js";
import { inspect } from "../check.js";
import { Parser } from "../parse/index.js";
import { literal, type Node } from "../parse/tree.js";
import { unsupported, withBashHint } from "../refusals.js";
import type { LineOptions } from "../session.js";
import { Descriptors } from "../shell/descriptors.js";
import { Gate } from "../shell/gate.js";
import { type Stream, write } from "../shell/io.js";
import type { BackgroundJob } from "../shell/job.js";
import { describeJob, jobsOf } from "../shell/jobs.js";
import { startSlice } from "../shell/pace.js";
import { newLine, Shell } from "../shell/shell.js";
import { functionsOf, type State, variablesOf } from "../state.js";
import { Transcript } from "../transcript.js";
import { runInSubshell } from "./execute.js";

/** With no session, how long jobs have to finish by themselves, as leftovers do. */
const LAST_JOBS_MS = 1000;

/** Runs a line from `state`, and leaves there what the next line should start from. */
export async function runLine(text: string, options: LineOptions, state: State): Promise<SpawnResult> {
  const { policy, stdin, endsJobs } = options;
  const excerpt = text.slice(0, 100);
  const job = new Job(options, options.transcript ? new Transcript(options) : undefined);
  const jobs = jobsOf(state);
  const gate = new Gate(job, text, options);
  const parser = new Parser(policy.config.operators?.deny);
  const line = newLine({ job, gate, policy, options, parser, jobs, sessionId: state.id });
  const shell = new Shell(line, state, variablesOf(policy, state), functionsOf(state));
  const descriptors = new Descriptors(
    [undefined, job.stdout, options.transcript ? job.stdout : job.stderr].map(
      (own, fd) => options.descriptors?.[fd] ?? own,
    ),
  );
  const { streams } = descriptors;
  let workedUntil = 0;

  const work = async (): Promise<number> => {
    if (!hasLibc()) {
      unsupported(
        process.platform,
        "a system whose C library cannot be opened",
        "use safeSpawn or policy.spawn",
      );
    }
    startSlice();
    const { body, foreseen } = inspect(
      text,
      shell,
      line,
      typeof stdin === "string" ? stdin : stdin !== undefined,
    );
    if (foreseen.length > 0) await gate.settleInAdvance(foreseen);
    if (!statOf(state.cwd)?.isDirectory() && !startsWithCd(body!)) {
      throw failedStart(excerpt, "", state.cwd, "ENOENT");
    }
    if (stdin !== undefined) descriptors.provide(shell, stdin);
    line.stdin = streams[0];
    const status = await shell.concurrently(() => runInSubshell(shell, body!, streams, 127));
    for (const ended of line.background) await ended;
    workedUntil = performance.now();
    return status ?? 0;
  };

  shell.children = jobs.listed;
  jobs.beginLine(job, options);
  if (!endsJobs) {
    const sayFarewell = (heir: BackgroundJob): void =>
      tell(job, streams[2], jobs.takeNews() + describeJob(heir, jobs.listed));
    job.onLeftovers = () => jobs.inherit(job, text, options, sayFarewell);
  }
  try {
    const result = await job.run(work);
    shell.status = result.exitCode;
    return jobs.isUnused
      ? result
      : await withJobs(shell, result, streams[2], performance.now() - workedUntil);
  } catch (error) {
    const isOutOfDescriptors = (error as ErrnoException | undefined)?.code === "EMFILE";
    if (isOutOfDescriptors && !(error instanceof SpawnError)) {
      throw failedStart(excerpt, "", undefined, "EMFILE");
    }
    if (!(error instanceof PolicyError)) throw error;
    shell.status = 126;
    throw new PolicyError(withBashHint(error.decision, policy), job.result(shell.status));
  } finally {
    descriptors.close();
    if (endsJobs && !jobs.isUnused) await jobs.close();
    shell.variables.settle(false);
    Object.assign(state, shell.state);
    jobs.endLine(state, options);
  }
}

/** Adds what the jobs have printed and what has become of them. With no session, it first sees them out. */
async function withJobs(
  { line }: Shell,
  result: SpawnResult,
  stderr: Stream,
  waitedMs: number,
): Promise<SpawnResult> {
  const { job, jobs, options } = line;
  if (!jobs.isInLine) return jobs.withBacklog(result, options);
  if (options.endsJobs === "leftovers" && !result.killed) {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
    const sleeper = new Sleeper();
    const wake = (): void => sleeper.wake();
    signal?.addEventListener("abort", wake);
    void jobs.gone().then(wake);
    await sleeper.sleep(Math.max(Math.min(LAST_JOBS_MS - waitedMs, timeoutMs - result.durationMs), 0));
    signal?.removeEventListener("abort", wake);
  }
  const leftovers = options.endsJobs !== undefined && jobs.live.length > 0;
  await (options.endsJobs ? jobs.close() : jobs.catchUp());
  tell(job, stderr, jobs.takeNews());
  return jobs.withBacklog(
    { ...result, ...job.result(result.exitCode), ...(leftovers && { leftovers }) },
    options,
  );
}

/** The line's work is over, so nothing waits for this, or fails with it. */
const tell = (job: Job, stream: Stream, news: string): void => void write(job, stream, news).catch(() => {});

/** Such a line may leave a folder that no longer exists. */
function startsWithCd(node: Node | undefined): boolean {
  if (node?.type === "list" || node?.type === "chain") return startsWithCd(node.items[0]);
  return node?.type === "simple" && literal(node.words[0]) === "cd";
}
