// A session that is joined to this process's own streams.
import { stdin } from "bun";

import { signalChildren } from "../core/host.js";
import type { Limits, SpawnResult, StreamName } from "../core/types.js";
import { runLine, SIGPIPE_STATUS } from "../line/internal.js";
import type { RunOptions } from "../line/options.js";
import { sessionOn } from "../line/session.js";
import { type Policy, PolicyError } from "../policy/internal.js";
import { complain, reportRefusal } from "./output.js";

export interface Wiring {
  policy: Policy;
  timeoutMs: number;
  sandbox?: boolean | undefined;
  /** Print the capped result, in place of the output. */
  json?: boolean | undefined;
  /** Whether commands may read this process's stdin. */
  sharesStdin: boolean;
}

const forward = (chunk: Uint8Array, stream: StreamName): Promise<void> =>
  new Promise((resolve, reject) =>
    process[stream].write(chunk, (error) => (error ? reject(error) : resolve())),
  );

/** Commands have sessions of their own, so Ctrl-Z does not reach them. */
function suspend(): void {
  signalChildren("SIGSTOP");
  // With no listener left, this stops the process, and returns once it is continued.
  process.kill(process.pid, "SIGTSTP");
  process.once("SIGTSTP", suspend);
  signalChildren("SIGCONT");
}

/** Gives a function that runs a line, reports on it, and gives its exit code. */
export async function lineRunner(
  wiring: Wiring,
): Promise<(line: string, limits?: Limits) => Promise<number>> {
  process.once("SIGTSTP", suspend);
  const run = await (wiring.sandbox ? confined : unconfined)(wiring);
  return async (line, limits = {}) => {
    try {
      const result = await run(line, limits);
      if (wiring.json) console.log(JSON.stringify(result));
      else if (result.killed === "timeout") complain(`timed out after ${wiring.timeoutMs / 1000} s`);
      return result.exitCode;
    } catch (error) {
      if ((error as ErrnoException).code === "EPIPE") return SIGPIPE_STATUS;
      if (!(error instanceof PolicyError)) throw error;
      const { decision, stdout, stderr, truncated } = error;
      if (wiring.json) console.log(JSON.stringify({ ...decision, stdout, stderr, truncated }));
      return reportRefusal(decision, line, wiring.policy);
    }
  };
}

type Run = (line: string, options: RunOptions) => Promise<SpawnResult>;

function unconfined({ policy, timeoutMs, json, sharesStdin }: Wiring): Run {
  const inherited = [...(sharesStdin ? [0] : []), ...(json ? [] : [1, 2])];
  return sessionOn((line, options, state) => runLine(line, options, state, inherited), { policy, timeoutMs })
    .run;
}

async function confined({ policy, timeoutMs, json, sharesStdin }: Wiring): Promise<Run> {
  const { createSandbox } = await import("../sandbox/index.js");
  // Failed writes reach `forward`.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const session = (await createSandbox({ policy })).createSession({
    timeoutMs,
    onOutput: json ? undefined : forward,
  });
  // A terminal stays outside: reading it ahead would take what was typed for the next prompt.
  return (line, options) =>
    session.run(line, {
      ...options,
      stdin: sharesStdin && !process.stdin.isTTY ? stdin.stream() : undefined,
    });
}
