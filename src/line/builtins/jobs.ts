// `jobs`, `wait` and `disown`.
import { UNKNOWN } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import { write } from "../shell/io.js";
import type { BackgroundJob } from "../shell/job.js";
import { describeJob } from "../shell/jobs.js";
import { waitFor } from "../shell/pace.js";
import type { Shell } from "../shell/shell.js";
import type { BuiltIn, Invocation } from "./built-in.js";

/** The job that a process id or a word such as `%1`, `%+` or `%name` stands for. */
export function findJob(word: string, all: readonly BackgroundJob[]): BackgroundJob | undefined {
  if (!word.startsWith("%")) return all.findLast(({ pid }) => `${pid}` === word);
  const name = word.slice(1);
  if (/^[%+]?$/.test(name)) return all.at(-1);
  if (name === "-") return all.at(-2) ?? all.at(-1);
  if (/^\d+$/.test(name)) return all.findLast(({ number }) => number === Number(name));
  const named = all.filter(({ text }) =>
    name.startsWith("?") ? text.includes(name.slice(1)) : text.startsWith(name),
  );
  return named.length === 1 ? named[0] : undefined;
}

function readOptions(name: string, args: readonly string[], letters: string): [string, readonly string[]] {
  const count = args.findIndex((arg) => !/^-\w+$/.test(arg));
  const [options, rest] = count < 0 ? [args, []] : [args.slice(0, count), args.slice(count)];
  const given = options.join("").replaceAll("-", "");
  const operands = rest[0] === "--" ? rest.slice(1) : rest;
  if (![...given].every((letter) => letters.includes(letter)) || /^-[^\0]/.test(operands[0] ?? "")) {
    unsupported(`${name} ${args.join(" ").replaceAll(UNKNOWN, "...")}`, "a rare option");
  }
  return [given, operands];
}

function forget({ children }: Shell, job: BackgroundJob): void {
  if (children.includes(job)) children.splice(children.indexOf(job), 1);
}

const running = (all: readonly BackgroundJob[]): BackgroundJob[] => all.filter(({ isRunning }) => isRunning);

/** Calls `use` on each job that `words` name, and gives 1 if one of them names none. */
async function forEachNamed(
  { shell, streams }: Invocation,
  command: string,
  words: readonly string[],
  use: (job: BackgroundJob) => unknown,
): Promise<number> {
  let status = 0;
  for (const word of words) {
    const job = findJob(word, running(shell.visibleJobs));
    if (job) await use(job);
    else status = await shell.fail(streams, `${command}: ${word}: no such job`);
  }
  return status;
}

export const jobs: BuiltIn = (args) => {
  const [options, words] = readOptions("jobs", args, "lpr");
  return {
    async run(invocation) {
      const { shell, streams } = invocation;
      const all = running(shell.visibleJobs);
      const show = (job: BackgroundJob): Promise<boolean> =>
        write(
          shell.job,
          streams[1],
          /p[^l]*$/.test(options) ? `${job.pid}\n` : describeJob(job, all, options.includes("l")),
        );
      const named = words.map((word) => word.replace(/^(?!%)/, "%"));
      return forEachNamed(
        invocation,
        "jobs",
        words.length > 0 ? named : all.map(({ pid }) => `${pid}`),
        show,
      );
    },
  };
};

/** The job leaves the list. It still ends with the session. */
export const disown: BuiltIn = (args) => {
  const [options, words] = readOptions("disown", args, "ahr");
  return {
    run(invocation) {
      const { shell } = invocation;
      const unnamed = /[ar]/.test(options) ? running(shell.children).map(({ pid }) => `${pid}`) : ["%+"];
      return forEachNamed(invocation, "disown", words.length > 0 ? words : unnamed, (job) => {
        if (options.includes("h")) return;
        forget(shell, job);
        job.number = 0;
      });
    },
  };
};

export const wait: BuiltIn = (args) => {
  const [options, words] = readOptions("wait", args, "nf");
  return {
    async run(invocation) {
      const { shell } = invocation;
      if (options.includes("n")) return waitForNext(shell, words);
      let status = 0;
      for (const word of words) status = await waitForOne(invocation, word);
      if (words.length > 0) return status;
      await until(shell, Promise.all(shell.children.map(({ ended }) => ended)));
      shell.children.length = 0;
      if (shell.children === shell.line.jobs.listed) shell.line.jobs.ended = [];
      return 0;
    },
  };
};

function until({ job, line }: Shell, event: Promise<unknown>): Promise<void> {
  return line.self ? waitFor(job, event) : line.jobs.whileWaiting(() => waitFor(job, event));
}

async function waitForOne({ shell, streams }: Invocation, word: string): Promise<number> {
  if (!/^(%|\d+$)/.test(word)) return shell.fail(streams, `wait: \`${word}': not a pid or valid job spec`);
  const job = findJob(word, shell.children);
  if (job) {
    await until(shell, job.ended);
    forget(shell, job);
    return job.status!;
  }
  const { listed, ended } = shell.line.jobs;
  const earlier = shell.children === listed ? ended.findLast(({ pid }) => `${pid}` === word) : undefined;
  const problem = word.startsWith("%") ? `${word}: no such job` : `pid ${word} is not a child of this shell`;
  return earlier?.status ?? shell.fail(streams, `wait: ${problem}`, 127);
}

async function waitForNext(shell: Shell, words: readonly string[]): Promise<number> {
  const all =
    words.length > 0 ? words.flatMap((word) => findJob(word, shell.children) ?? []) : [...shell.children];
  if (all.length === 0) return 127;
  await until(shell, Promise.race(all.map(({ ended }) => ended)));
  const job = all.find(({ isRunning }) => !isRunning)!;
  forget(shell, job);
  return job.status!;
}
