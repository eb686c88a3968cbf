import { SpawnError } from "../../core/errors.js";
import { hostSearchPath } from "../../core/find.js";
import { type Exit, launch } from "../../core/launch.js";
import { guarded, judge, locate, prepare, Resolver, statOf } from "../../policy/internal.js";
import { unsupported } from "../refusals.js";
import { type Streams, write } from "./io.js";
import type { Shell } from "./shell.js";

/** Starts a command that was allowed. It gives a number where bash would have failed to start it. */
export type Start = (streams: Streams) => Promise<Exit | number>;

/** With `exec`, or once approved, a PATH that the line set chooses the program. */
export function findOnPath(shell: Shell, name: string, isApproved = false): string | undefined {
  const { policy } = shell.line;
  const path = shell.variables.own.get("PATH");
  if (!path || !(isApproved || policy.grants("exec"))) {
    return locate(name, isApproved ? hostSearchPath() : policy.searchPath);
  }
  if (name.includes("/")) return name;
  const folder = (path.value ?? "").split(":").find((each) => locate(name, [shell.pathTo(each)]));
  return folder === undefined ? undefined : `${(folder || ".").replace(/\/$/, "")}/${name}`;
}

/** Judges a final argv, and passes `use` the one way to start it. */
export async function withProgram<Result>(
  shell: Shell,
  argv: readonly string[],
  hasInput: boolean,
  use: (start: Start) => Promise<Result>,
): Promise<Result> {
  const { job, cwd, variables, line } = shell;
  const name = argv[0]!;
  const verdict = judge(line.policy, argv, { cwd, changes: variables.changes, stdin: hasInput });
  try {
    if (verdict.preparations.length > 0) await prepare(job, verdict);
    const isApproved = await line.gate.pass(verdict, { argv, cwd });
    const env = variables.exported;
    return await use(async (streams) => {
      const program = name === "" ? undefined : findOnPath(shell, name, isApproved);
      if (!program) return shell.fail(streams, `${name}: command not found`, 127);
      if (!shell.hashed.includes(name)) shell.hashed = [...shell.hashed, name];
      const command = { program, argv, cwd, env };
      for (const warning of verdict.warnings) await write(job, streams[2], warning);
      try {
        return await launch(job, isApproved ? command : guarded(command, verdict), streams);
      } catch (error) {
        return reportFailedStart(shell, streams, error);
      }
    });
  } finally {
    line.resolver = new Resolver();
    for (const cleanUp of verdict.cleanups) cleanUp();
  }
}

function reportFailedStart(shell: Shell, streams: Streams, error: unknown): Promise<number> {
  if (!(error instanceof SpawnError) || /^(EMFILE|ENFILE|EAGAIN|ENOMEM)$/.test(error.code)) throw error;
  if (!statOf(shell.cwd)) {
    unsupported(shell.cwd, "a working folder that has been moved or deleted", "cd to another");
  }
  if (error.code === "ENOEXEC") unsupported(error.cmd, "a script without a #! line", "name its interpreter");
  const exists = statOf(shell.pathTo(error.cmd)) !== undefined;
  const code = error.code === "ENOENT" && exists && !/interpreter/.test(error.reason) ? "EACCES" : error.code;
  return shell.fail(streams, `${error.cmd}: ${error.reason}`, code === "ENOENT" ? 127 : 126);
}
