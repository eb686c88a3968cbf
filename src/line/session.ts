import { resolve } from "node:path";

import { failedStart } from "../core/find.js";
import { Job } from "../core/job.js";
import { hasLibc } from "../core/libc.js";
import type { SpawnResult } from "../core/types.js";
import { validate } from "../core/validate.js";
import { PolicyError } from "../policy/decision.js";
import { realPath, statOf } from "../policy/paths.js";
import { definePolicy, type Policy } from "../policy/policy.js";
import { inspect } from "./check.js";
import { LINE_RULES, type RunOptions, withDefaults } from "./options.js";
import { unsupported } from "./refusals.js";
import { runInSubshell } from "./run/execute.js";
import { Gate } from "./run/gate.js";
import { Scope } from "./run/scope.js";
import { Shell } from "./run/shell.js";
import { type State, stateAt, Variables } from "./state.js";

export interface Session {
  /** Runs a line once the earlier ones have ended. Its options override the session's. */
  run(line: string, options?: RunOptions): Promise<SpawnResult>;
  readonly cwd: string;
}

/** Runs a line from `state`, and leaves there what the next line should start from. */
export type Runner = (
  line: string,
  options: RunOptions & { policy: Policy },
  state: State,
) => Promise<SpawnResult>;

/** Runs a line of bash syntax, with no bash. A refusal is a `PolicyError`. */
export async function safeRun(line: string, options: RunOptions = {}): Promise<SpawnResult> {
  return createSession(options).run(line);
}

/** The folder, the variables and `$?` last from one line to the next. */
export function createSession(options: RunOptions = {}): Session {
  return sessionOn(runLine, options);
}

export function sessionOn(runner: Runner, options: RunOptions): Session {
  validate(options, LINE_RULES);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }), ...defaults } = options;
  const state = stateAt(realPath(cwd) ?? resolve(cwd));
  let last: Promise<unknown> | undefined;
  return {
    get cwd() {
      return state.logicalCwd;
    },
    async run(line, overrides = {}) {
      validate(overrides, LINE_RULES);
      const merged = withDefaults({ ...defaults, policy }, overrides as typeof defaults & { policy: Policy });
      const start = (): Promise<SpawnResult> => {
        if (overrides.cwd !== undefined) {
          const moved = stateAt(realPath(resolve(state.logicalCwd, overrides.cwd)) ?? overrides.cwd);
          Object.assign(state, moved, { variables: [...state.variables, ...moved.variables] });
        }
        return runner(line, merged, state);
      };
      return (last = last ? last.then(start, start) : start());
    },
  };
}

/** The line's first `inherited` descriptors are the host's own, in place of `stdin` and the captures. */
export async function runLine(
  line: string,
  options: RunOptions & { policy: Policy },
  state: State,
  inherited = 0,
): Promise<SpawnResult> {
  const { policy, stdin } = options;
  const job = new Job(options);
  const gate = new Gate(job, options);
  const variables = new Variables(policy.environment(), state.variables);
  const shell = new Shell(
    { job, policy, gate, background: [], running: 0, yieldAt: performance.now() + 4 },
    state,
    variables,
  );
  const scope = new Scope([undefined, job.stdout, job.stderr].map((own, fd) => (fd < inherited ? fd : own)));

  const work = async (): Promise<number> => {
    if (!hasLibc())
      unsupported(
        process.platform,
        "a system whose C library cannot be opened",
        "use safeSpawn or policy.spawn",
      );
    const { body, findings } = inspect(line, policy, state, variables, { hasInput: stdin !== undefined });
    if (findings.length > 0) await gate.settle(findings);
    if (!statOf(state.cwd)?.isDirectory() && !/^\s*cd\s/.test(line))
      throw failedStart(line.slice(0, 100), "", state.cwd, "ENOENT");
    if (stdin !== undefined) scope.provide(job, stdin);
    const status = await shell.concurrently(() => runInSubshell(shell, body!, scope.streams, 127));
    for (const ended of shell.line.background) await ended;
    return status ?? 0;
  };

  try {
    const result = await job.run(work);
    shell.status = result.exitCode;
    return result;
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    shell.status = 126;
    throw new PolicyError(error.decision, job.result(shell.status));
  } finally {
    scope.close();
    Object.assign(state, shell.state);
  }
}
