import type { SpawnResult } from "../core/types.js";
import type { RunOptions } from "./options.js";
import { runLine } from "./run/line.js";
import { runOnce, type Session, sessionOn } from "./session.js";

export { type Decision, PolicyError, type Refusal } from "../policy/internal.js";
export { checkLine } from "./check.js";
export type { Answer, Approve, Question, Subject } from "./approval.js";
export type { RunOptions } from "./options.js";
export type { Session };

/** Runs a line of bash syntax, with no bash. A refusal is a `PolicyError`. */
export async function safeRun(line: string, options: RunOptions = {}): Promise<SpawnResult> {
  return runOnce(runLine, line, options);
}

/** The folder, the variables, the functions, the jobs and `$?` last from one line to the next. */
export function createSession(options: RunOptions = {}): Session {
  return sessionOn(runLine, options);
}
