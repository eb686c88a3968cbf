// What a model is told about a line.
import { SpawnError } from "../core/errors.js";
import type { SpawnResult } from "../core/types.js";
import { PolicyError } from "../policy/index.js";

export interface Answer {
  /** The output, and then whatever went wrong. */
  text: string;
  /** The line was refused, could not start, or was cut short. An exit code other than 0 is no error. */
  isError: boolean;
  /** Absent if the line was refused or could not start. */
  exitCode?: number;
}

export const errorAnswer = (text: string): Answer => ({ text, isError: true });

/** `canWaitLonger` tells whether a larger `timeout` would be honoured. */
export function answerTo(result: SpawnResult, timeoutMs: number, canWaitLonger: boolean): Answer {
  const { exitCode, killed } = result;
  const remedy = `${canWaitLonger ? 'Give a larger "timeout", or end' : "End"} a command with & to keep it running`;
  const endings = {
    timeout: `[timed out after ${timeoutMs / 1000} s, exit code ${exitCode}. ${remedy} in the background.]`,
    abort: `[aborted, exit code ${exitCode}]`,
  };
  const ending = killed ? endings[killed] : exitCode === 0 ? "" : `[exit code ${exitCode}]`;
  const text = joinLines(result.stdout, result.stderr, ending) || "[no output]";
  return { text, isError: killed !== undefined, exitCode };
}

/** Throws the errors that are the program's to handle, not the model's. */
export function answerToError(error: unknown): Answer {
  if (error instanceof SpawnError) return errorAnswer(error.message);
  if (!(error instanceof PolicyError)) throw error;
  return errorAnswer(joinLines(error.stdout, error.stderr, `Refused (${error.code}): ${error.reason}`));
}

const joinLines = (...parts: string[]): string =>
  parts.reduce((text, part) => text + (text && part && !text.endsWith("\n") ? "\n" : "") + part, "");
