import { SpawnError } from "../../core/errors.js";
import { failedStart } from "../../core/find.js";
import { Job } from "../../core/job.js";
import { hasLibc } from "../../core/libc.js";
import type { SpawnResult } from "../../core/types.js";
import { PolicyError, statOf } from "../../policy/internal.js";
import { inspect } from "../check.js";
import { literal, type Node } from "../parse/tree.js";
import { unsupported } from "../refusals.js";
import type { LineOptions } from "../session.js";
import { Gate } from "../shell/gate.js";
import { newLine, Shell } from "../shell/shell.js";
import { type State, variablesOf } from "../state.js";
import { Transcript } from "../transcript.js";
import { Descriptors } from "./descriptors.js";
import { runInSubshell } from "./execute.js";

/** The line's `inherited` descriptors are the host's own, in place of `stdin` and the captures. */
export async function runLine(
  line: string,
  options: LineOptions,
  state: State,
  inherited: readonly number[] = [],
): Promise<SpawnResult> {
  const { policy, stdin } = options;
  const excerpt = line.slice(0, 100);
  const job = new Job(options, options.transcript ? new Transcript(options) : undefined);
  const gate = new Gate(job, line, options);
  const variables = variablesOf(policy, state);
  const shell = new Shell(newLine(job, policy, gate), state, variables);
  const descriptors = new Descriptors(
    [undefined, job.stdout, options.transcript ? job.stdout : job.stderr].map((own, fd) =>
      inherited.includes(fd) ? fd : (options.descriptors?.[fd] ?? own),
    ),
  );

  const work = async (): Promise<number> => {
    if (!hasLibc()) {
      unsupported(
        process.platform,
        "a system whose C library cannot be opened",
        "use safeSpawn or policy.spawn",
      );
    }
    const { body, foreseen } = inspect(line, policy, state, variables, {
      stdin: typeof stdin === "string" ? stdin : stdin !== undefined,
      resolver: shell.line.resolver,
    });
    if (foreseen.length > 0) await gate.settleInAdvance(foreseen);
    if (!statOf(state.cwd)?.isDirectory() && !startsWithCd(body!)) {
      throw failedStart(excerpt, "", state.cwd, "ENOENT");
    }
    if (stdin !== undefined) descriptors.provide(shell, stdin);
    const status = await shell.concurrently(() => runInSubshell(shell, body!, descriptors.streams, 127));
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
    descriptors.close();
    Object.assign(state, shell.state);
  }
}

/** Such a line may leave a folder that no longer exists. */
function startsWithCd(node: Node | undefined): boolean {
  if (node?.type === "list" || node?.type === "chain") return startsWithCd(node.items[0]);
  return node?.type === "simple" && literal(node.words[0]) === "cd";
}
