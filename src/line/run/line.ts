import { SpawnError } from "../../core/errors.js";
import { failedStart } from "../../core/find.js";
import { Job } from "../../core/job.js";
import { hasLibc } from "../../core/libc.js";
import type { SpawnResult } from "../../core/types.js";
import { type Policy, PolicyError, statOf } from "../../policy/internal.js";
import { inspect } from "../check.js";
import type { RunOptions } from "../options.js";
import { unsupported } from "../refusals.js";
import { type State, variablesOf } from "../state.js";
import { runInSubshell } from "./execute.js";
import { Gate } from "./gate.js";
import { Scope } from "./scope.js";
import { newLine, Shell } from "./shell.js";

/** The line's `inherited` descriptors are the host's own, in place of `stdin` and the captures. */
export async function runLine(
  line: string,
  options: RunOptions & { policy: Policy },
  state: State,
  inherited: readonly number[] = [],
): Promise<SpawnResult> {
  const { policy, stdin } = options;
  const excerpt = line.slice(0, 100);
  const job = new Job(options);
  const gate = new Gate(job, options);
  const variables = variablesOf(policy, state);
  const shell = new Shell(newLine(job, policy, gate), state, variables);
  const scope = new Scope(
    [undefined, job.stdout, job.stderr].map((own, fd) => (inherited.includes(fd) ? fd : own)),
  );

  const work = async (): Promise<number> => {
    if (!hasLibc()) {
      unsupported(
        process.platform,
        "a system whose C library cannot be opened",
        "use safeSpawn or policy.spawn",
      );
    }
    const { body, findings } = inspect(line, policy, state, variables, {
      hasInput: stdin !== undefined,
      resolver: shell.line.resolver,
    });
    if (findings.length > 0) await gate.settle(findings);
    if (!statOf(state.cwd)?.isDirectory() && !/^\s*cd\s/.test(line)) {
      throw failedStart(excerpt, "", state.cwd, "ENOENT");
    }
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
    const isOutOfDescriptors = (error as ErrnoException | undefined)?.code === "EMFILE";
    if (isOutOfDescriptors && !(error instanceof SpawnError)) {
      throw failedStart(excerpt, "", undefined, "EMFILE");
    }
    if (!(error instanceof PolicyError)) throw error;
    shell.status = 126;
    throw new PolicyError(error.decision, job.result(shell.status));
  } finally {
    scope.close();
    Object.assign(state, shell.state);
  }
}
