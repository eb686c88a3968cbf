// A program in a line: started as every layer does it, with a failure reported as bash would.
import { SpawnError } from "../../core/errors.js";
import type { Exit } from "../../core/launch.js";
import { Resolver, startCommand, type StartRequest, statOf } from "../../policy/internal.js";
import { checkDownloads } from "../downloads.js";
import { unsupported } from "../refusals.js";
import { type Streams, write } from "./io.js";
import { selectLines } from "./selector.js";
import type { Shell } from "./shell.js";

/** Starts a command that was allowed. It gives a number where bash would have failed to start it. */
export type Start = (streams: Streams) => Promise<Exit | number>;

/** Judges a final argv, and passes `use` the one way to start it. */
export async function withProgram<Result>(
  shell: Shell,
  argv: readonly string[],
  stdin: string | boolean,
  use: (start: Start) => Promise<Result>,
): Promise<Result> {
  const { job, cwd, variables, line, origin, flows } = shell;
  const { changes, exported: env } = variables;
  const name = argv[0]!;
  let neededApproval = false;
  const request: StartRequest = {
    argv,
    cwd,
    env,
    changes,
    stdin,
    searchPath: variables.searchPath,
    settle(judgement, lifted) {
      checkDownloads(judgement, flows);
      neededApproval = lifted.size > 0;
      const approved = judgement.findings.filter((finding) => variables.isApproved(finding, judgement));
      if (approved.length > 0) return approved.map(({ key }) => key!);
      return line.gate.settle(judgement, lifted, { argv, cwd, changes, stdin, origin });
    },
  };
  try {
    return await startCommand(line.policy, job, request, ({ program, warnings, launch }) =>
      use(async (streams) => {
        if (!program) return shell.fail(streams, `${name}: command not found`, 127);
        if (!variables.hashed.includes(name)) variables.hashed = [...variables.hashed, name];
        if (warnings) await write(job, streams[2], warnings);
        // In a sandbox, what a person approved may lie out of this process's sight. A job needs a real `$!`.
        const mayBeSelected = !neededApproval && !shell.starting;
        const selected = mayBeSelected && (await selectLines(shell, argv, program, streams));
        if (selected) return selected;
        const exiting = launch(streams);
        shell.starting?.announce(job.groups.at(-1));
        return exiting.then(
          (exit) => (shell.stopwatch?.add(exit), exit),
          (error) => reportFailedStart(shell, streams, error),
        );
      }),
    );
  } finally {
    line.resolver = new Resolver();
  }
}

function reportFailedStart(shell: Shell, streams: Streams, error: unknown): Promise<number> {
  if (!(error instanceof SpawnError) || /^(EMFILE|ENFILE|EAGAIN|ENOMEM)$/.test(error.code)) throw error;
  if (!statOf(shell.cwd)) {
    unsupported(shell.cwd, "a working folder that has been moved or deleted", "cd to another");
  }
  if (error.code === "ENOEXEC") unsupported(error.cmd, "a script without a #! line", "name its interpreter");
  const exists = statOf(shell.pathTo(error.cmd)) !== undefined;
  const code = error.code === "ENOENT" && exists && error.fault !== "interpreter" ? "EACCES" : error.code;
  return shell.fail(streams, `${error.cmd}: ${error.reason}`, code === "ENOENT" ? 127 : 126);
}
