// A session that is joined to this process's own streams.
import { stdin } from "bun";

import { signalChildren } from "../core/host.js";
import type { StreamName } from "../core/types.js";
import { runLine, SIGPIPE_STATUS } from "../line/internal.js";
import { type Session, sessionOn } from "../line/session.js";
import type { Enforcer } from "../policy/describe.js";
import { type Policy, PolicyError } from "../policy/internal.js";
import type { SandboxOptions } from "../sandbox/index.js";
import { complain, reportRefusal } from "./output.js";

export interface Wiring {
  policy: Policy;
  timeoutMs: number;
  /** As `commandTool` takes it. */
  sandbox?: boolean | SandboxOptions | undefined;
  /** Print the capped result, in place of the output. */
  json?: boolean | undefined;
  /** Whether commands may read this process's stdin. */
  sharesStdin: boolean;
}

export interface Runner extends AsyncDisposable {
  session: Session;
  enforcer: Enforcer;
  /** Runs a line, reports on it, and gives its exit code. */
  run(line: string, signal?: AbortSignal): Promise<number>;
}

export async function runOnce(line: string, wiring: Wiring): Promise<number> {
  await using runner = await openRunner(wiring);
  return await runner.run(line);
}

export const lineRunner = async (wiring: Wiring) => (line: string) => runOnce(line, wiring);

export async function openRunner(wiring: Wiring): Promise<Runner> {
  const { policy, timeoutMs, json, sandbox } = wiring;
  process.once("SIGTSTP", suspend);
  const opened = await (sandbox ? inSandbox : inThisProcess)(wiring);
  const run: Runner["run"] = async (line, signal) => {
    try {
      const result = await opened.session.run(line, { signal });
      if (json) console.log(JSON.stringify(result));
      else if (result.killed === "timeout") complain(`timed out after ${timeoutMs / 1000} s`);
      return result.exitCode;
    } catch (error) {
      if ((error as ErrnoException).code === "EPIPE") return SIGPIPE_STATUS;
      if (!(error instanceof PolicyError)) throw error;
      const { decision, stdout, stderr, truncated } = error;
      if (json) console.log(JSON.stringify({ ...decision, stdout, stderr, truncated }));
      return reportRefusal(decision, line, policy);
    }
  };
  return { ...opened, run };
}

function inThisProcess({ policy, timeoutMs, json, sharesStdin }: Wiring): Omit<Runner, "run"> {
  const descriptors = [sharesStdin ? 0 : undefined, ...(json ? [] : [1, 2])];
  const session = sessionOn((line, options, state) => runLine(line, { ...options, descriptors }, state), {
    policy,
    timeoutMs,
  });
  return { session, enforcer: undefined, [Symbol.asyncDispose]: async () => {} };
}

async function inSandbox({
  policy,
  timeoutMs,
  sandbox,
  json,
  sharesStdin,
}: Wiring): Promise<Omit<Runner, "run">> {
  const { createSandbox } = await import("../sandbox/index.js");
  const box = await createSandbox({ ...(typeof sandbox === "object" && sandbox), policy });
  // Failed writes reach `forward`.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const session = box.createSession({
    timeoutMs,
    // The sandbox hands its descriptor over, so nothing is read ahead. A terminal stays outside.
    stdin: sharesStdin && !process.stdin.isTTY ? stdin.stream() : undefined,
    onOutput: json ? undefined : forward,
  });
  return { session, enforcer: "bubblewrap", [Symbol.asyncDispose]: () => box.close() };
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
