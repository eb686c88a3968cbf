import { createInterface } from "node:readline";

import { isReady } from "../core/libc.js";
import { awaitedBy, SIGPIPE_STATUS } from "../line/internal.js";
import { describePolicy } from "../policy/describe.js";
import {
  milliseconds,
  parse,
  policyFrom,
  SANDBOX_HELP,
  SANDBOX_OPTIONS,
  sandboxFrom,
  SHARED_HELP,
  text,
} from "./options.js";
import { complain, UsageError } from "./output.js";
import { openRunner } from "./runner.js";

const COMMANDS = `At the prompt, type a line in bash syntax, or one of:
  help                Show this
  caps                Show what the policy allows
  elapsed             Show the time used and the time left
  exit [CODE]         Leave, as Ctrl-D does. Ctrl-C stops the running line only`;

const HELP = `Usage: safespawn shell [options]

An interactive prompt under a policy. The folder, variables, functions and jobs last from line to line.
It also reads lines from a pipe.

  --prompt TEXT       Default: "safespawn> "
  --time-limit SECONDS  End the shell after this long, with 124 (default: 300; 0 for never)

${COMMANDS}

${SANDBOX_HELP}

${SHARED_HELP}

Examples:
  safespawn shell --cap read,write --time-limit 0
  printf 'cd src\\nls\\n' | safespawn shell`;

/** Whether the reader of this process's output has gone. */
const isUnread = (): boolean => isReady(1, "fail") || isReady(2, "fail");

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = await parse(args, { prompt: text, "time-limit": text, ...SANDBOX_OPTIONS });
  if (values.help) return (console.log(HELP), 0);
  if (positionals.length > 0) throw new UsageError("shell takes no line; for that, use run");
  const { prompt = "safespawn> " } = values;
  const limitMs = milliseconds("time-limit", values["time-limit"] ?? "300");
  const timeoutMs = milliseconds("timeout", values.timeout);
  const policy = await policyFrom(values);
  const isTerminal = process.stdin.isTTY === true;
  await using runner = await openRunner({
    policy,
    timeoutMs,
    sandbox: sandboxFrom(values),
    sharesStdin: isTerminal,
  });

  const expiry = AbortSignal.timeout(Math.min(Math.ceil(limitMs), Number.MAX_SAFE_INTEGER));
  const output = process.stdout.isTTY ? process.stdout : process.stderr;
  const input = createInterface({
    input: process.stdin,
    output,
    terminal: isTerminal,
    historySize: 1000,
    crlfDelay: Infinity,
    signal: expiry,
  });
  let isClosed = false;
  let unfinished = "";
  let awaited: string | undefined;
  let status = 0;

  const showPrompt = (): void => {
    if (!isTerminal || isClosed) return;
    input.setPrompt(unfinished ? "> " : prompt);
    input.prompt();
  };
  // A reader that has gone is noticed after the line.
  process.stderr.on("error", () => {});
  input.on("close", () => (isClosed = true));
  // After Ctrl-Z at the prompt, readline stays paused.
  input.on("SIGCONT", () => input.resume());
  input.on("SIGINT", () => {
    unfinished = "";
    input.write("", { ctrl: true, name: "e" });
    input.write("", { ctrl: true, name: "u" });
    output.write("^C\n");
    showPrompt();
  });
  // The core stops the running line. This listener only keeps the shell alive.
  if (isTerminal) process.on("SIGINT", () => output.write("\n"));

  /** The command gets the terminal in its usual mode, where Ctrl-C is a signal. */
  const runAtTerminal = async (line: string): Promise<number> => {
    const lends = isTerminal && !isClosed;
    if (lends) input.pause();
    if (lends) process.stdin.setRawMode(false);
    const status = await runner
      .run(line, expiry)
      .catch((error: Error) => (expiry.aborted || complain(error.message), 1));
    if (lends && !isClosed) process.stdin.setRawMode(true);
    return status;
  };

  const elapsed = (): string => {
    const seconds = (ms: number): string => `${Math.round(ms / 1000)} s`;
    return `${seconds(performance.now())} elapsed${limitMs < Infinity ? `, ${seconds(limitMs - performance.now())} left` : ""}`;
  };
  const answers = new Map([
    ["help", () => COMMANDS],
    ["caps", () => describePolicy(policy, Boolean(values.sandbox))],
    ["elapsed", elapsed],
  ]);

  showPrompt();
  for await (const typed of input) {
    if (expiry.aborted) break;
    const line = unfinished + (unfinished ? typed : typed.replace(/^\uFEFF/, ""));
    // Parsing it all again at each line of a long heredoc would take quadratic time.
    if (!unfinished || typed.includes(awaited!)) awaited = awaitedBy(line);
    unfinished = awaited === undefined ? "" : `${line}\n`;
    if (unfinished) {
      showPrompt();
      continue;
    }
    const answer = answers.get(line.trim());
    if (answer) console.log(answer());
    else if (line.trim() !== "") status = await runAtTerminal(line);
    if (runner.session.hasExited) break;
    // A line that succeeded printed nothing, so the next one may not need a reader either.
    if ((answer || status !== 0) && isUnread()) {
      status = SIGPIPE_STATUS;
      break;
    }
    showPrompt();
  }
  if (unfinished && !expiry.aborted) status = await runner.run(unfinished);
  input.close();
  process.stdin.destroy();
  if (!expiry.aborted) return status;
  if (isTerminal) output.write("\n");
  complain(`the time limit of ${limitMs / 1000} s is reached; --time-limit sets it`);
  return 124;
}
