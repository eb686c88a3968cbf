// `kill`. The session's own processes need no capability. Any other needs what the program would.
import { constants } from "node:os";

import { groupOf } from "../../core/libc.js";
import { UNKNOWN } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import { write } from "../shell/io.js";
import { MAX_PROCESS_ID, SIGNALLED } from "../shell/job.js";
import { waitFor } from "../shell/pace.js";
import type { Line } from "../shell/shell.js";
import type { BuiltIn, BuiltInCommand, Invocation } from "./built-in.js";
import { findJob } from "./jobs.js";

/** Most programs are gone this soon after a signal, and then the same result can say so. */
const DYING_MS = 100;

interface Signal {
  name: NodeJS.Signals | undefined;
  number: number;
}

function signalFor(word: string): Signal | undefined {
  if (word === "0") return { name: undefined, number: 0 };
  const wanted = word.toUpperCase().replace(/^(SIG)?/, "SIG");
  const found = Object.entries(constants.signals).find(
    ([name, number]) => name === wanted || `${number}` === word,
  );
  return found && { name: found[0] as NodeJS.Signals, number: found[1] };
}

export const kill: BuiltIn = (args) => {
  const [first = "", second = ""] = args;
  if (first === "-l") return nameSignal(args.slice(1));
  const count = /^-[sn]$/.test(first) ? 2 : /^-[^-]/.test(first) ? 1 : 0;
  const signalWord = ["TERM", first.slice(1), second][count]!;
  const targets = args.slice(args[count] === "--" ? count + 1 : count);
  if (/^(L|(SIG)?RTM.*|3[2-9]|[4-6]\d)$/i.test(signalWord)) {
    unsupported(`kill ${first}`, "a rare signal or option");
  }
  const isHosts = (target: string): boolean =>
    /^(-?0+|-0*1)$/.test(target) || Math.abs(Number(target)) === process.pid;
  const shared = targets.find(isHosts);
  if (shared) {
    unsupported(`kill ${shared}`, "a signal to the program that runs this line", "name a job, as in kill %1");
  }

  return {
    isLikeProgram: (line) => targets.some((target) => /^-?\d+$/.test(target) && !isOwn(line, Number(target))),
    async run(invocation) {
      const { shell, streams } = invocation;
      const signal = signalFor(signalWord);
      if (!signal) return shell.fail(streams, `kill: ${signalWord}: invalid signal specification`);
      if (targets.length === 0) return shell.fail(streams, "kill: usage: kill [-s signal] pid | %job ...", 2);
      const dying: Promise<void>[] = [];
      let status = 1;
      for (const target of targets) {
        const problem = send(invocation, signal, target, dying);
        if (problem) await shell.fail(streams, `kill: ${target}: ${problem}`);
        else status = 0;
      }
      if (dying.length > 0) await waitFor(shell.job, Promise.all(dying), DYING_MS);
      return status;
    },
  };
};

/** A negative `id` names a process group. */
function isOwn({ job, jobs }: Partial<Pick<Line, "job" | "jobs">>, id: number): boolean {
  const pid = Math.abs(id);
  const group = id < 0 ? pid : (groupOf(pid) ?? -1);
  if (pid > MAX_PROCESS_ID || job?.groups.includes(group)) return true;
  if (jobs?.live.some((each) => each.job.groups.includes(group) || (each.isRunning && each.pid === pid))) {
    return true;
  }
  return hasEnded(jobs, pid);
}

/** Its id may be another process's by now, so it is never signalled. */
const hasEnded = (jobs: Line["jobs"] | undefined, pid: number): boolean =>
  jobs?.ended.some((each) => each.pid === pid) === true;

/** Gives the reason if it fails. */
function send(
  { shell }: Invocation,
  { name, number }: Signal,
  target: string,
  dying: Promise<void>[],
): string | undefined {
  const { jobs, sessionId } = shell.line;
  if (!/^(%|-?\d+$)/.test(target)) return "arguments must be process or job IDs";
  const pid = Math.abs(Number(target));
  if (pid === sessionId) return name && unsupported("kill $$", "a signal to the shell itself", "use exit");
  const candidates = target.startsWith("%")
    ? shell.children.length > 0
      ? shell.children
      : jobs.listed
    : jobs.live;
  const job = findJob(
    target.replace(/^-/, ""),
    candidates.filter(({ isRunning }) => isRunning),
  );
  if (job) {
    if (name) job.signal(name, number);
    if (job.fatalSignal) dying.push(job.ended);
    return undefined;
  }
  if (target.startsWith("%")) return "no such job";
  if (
    pid > MAX_PROCESS_ID ||
    (hasEnded(jobs, pid) && !jobs.live.some((each) => each.job.groups.includes(pid)))
  ) {
    return "No such process";
  }
  try {
    return void process.kill(Number(target), number);
  } catch (error) {
    return (error as ErrnoException).code === "EPERM" ? "Operation not permitted" : "No such process";
  }
}

/** `kill -l 143` gives TERM, and `kill -l TERM` gives 15. */
function nameSignal(words: readonly string[]): BuiltInCommand {
  const answers = words.map((word) => {
    const isNumber = /^\d+$/.test(word);
    const signal = signalFor(isNumber && Number(word) > SIGNALLED ? `${Number(word) - SIGNALLED}` : word);
    return word.includes(UNKNOWN)
      ? ""
      : signal?.name && (isNumber ? signal.name.slice(3) : `${signal.number}`);
  });
  if (words.length === 0 || answers.includes(undefined)) unsupported("kill -l", "given no common signal");
  return {
    run: async ({ shell, streams }) =>
      Number(!(await write(shell.job, streams[1], `${answers.join("\n")}\n`))),
  };
}
