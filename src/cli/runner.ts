// A session that is joined to this process's own streams.
import { stdin } from "bun";

import { signalChildren } from "../core/host.js";
import type { SpawnResult, StreamName } from "../core/types.js";
import { runLine, SIGPIPE_STATUS } from "../line/internal.js";
import type { RunOptions } from "../line/options.js";
import * as lines from "../line/session.js";
import { type Policy, PolicyError } from "../policy/internal.js";
import { confineSelf } from "../sandbox/default.js";
import type { Sandbox, SandboxOptions } from "../sandbox/index.js";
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
  session: lines.Session;
  /** Runs a line, reports on it, and gives its exit code. */
  run(line: string, signal?: AbortSignal): Promise<number>;
}

/** Where lines run, and the options that join them to this process's streams. */
interface Place extends Pick<Sandbox, "run" | "createSession"> {
  options: RunOptions;
  close?(): Promise<void>;
}

export async function runOnce(line: string, wiring: Wiring): Promise<number> {
  const place = await placeFor(wiring);
  return report(place.run(line, place.options), line, wiring).finally(place.close);
}

export async function openRunner(wiring: Wiring): Promise<Runner> {
  const place = await placeFor(wiring);
  const session = place.createSession(place.options);
  return {
    session,
    run: (line, signal) => report(session.run(line, { signal }), line, wiring),
    [Symbol.asyncDispose]: () => session.close().finally(place.close),
  };
}

async function report(
  running: Promise<SpawnResult>,
  line: string,
  { policy, timeoutMs, json }: Wiring,
): Promise<number> {
  try {
    const result = await running;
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
}

function placeFor(wiring: Wiring): Place | Promise<Place> {
  process.once("SIGTSTP", suspend);
  return wiring.sandbox ? inSandbox(wiring) : inThisProcess(wiring);
}

function inThisProcess({ policy, timeoutMs, sandbox, json, sharesStdin }: Wiring): Place {
  const descriptors = [sharesStdin ? 0 : undefined, ...(json ? [] : [1, 2])];
  const runner: lines.Runner = (line, options, state) => runLine(line, { ...options, descriptors }, state);
  return {
    run: (line, options = {}) => lines.runOnce(runner, line, options),
    createSession: (options = {}) => lines.sessionOn(runner, options),
    options: { policy: sandbox === false ? policy : confineSelf(policy), timeoutMs },
  };
}

async function inSandbox({ policy, timeoutMs, sandbox, json, sharesStdin }: Wiring): Promise<Place> {
  const { createSandbox } = await import("../sandbox/index.js");
  const box = await createSandbox({ ...(typeof sandbox === "object" && sandbox), policy });
  // Failed writes reach `forward`.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  return {
    run: (line, options) => box.run(line, options),
    createSession: (options) => box.createSession(options),
    options: {
      timeoutMs,
      // The sandbox hands its descriptor over, so nothing is read ahead. A terminal stays outside.
      stdin: sharesStdin && !process.getBuiltinModule("node:tty").isatty(0) ? stdin : undefined,
      onOutput: json ? undefined : forward,
    },
    close: () => box.close(),
  };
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
