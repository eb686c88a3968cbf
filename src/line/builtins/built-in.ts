import type { Streams } from "../run/io.js";
import type { Shell } from "../run/shell.js";

export interface Invocation {
  shell: Shell;
  args: readonly string[];
  streams: Streams;
  /** An `IFS=...` that stands before the command. */
  separators: string | undefined;
}

export interface BuiltIn {
  run(invocation: Invocation): number | Promise<number>;
  /** Refuses unsupported forms before the line starts. Words may hold `UNKNOWN`. */
  validate?(args: readonly string[]): unknown;
  /** Where this is false, the program of the same name runs, and gives bash's answer too. */
  accepts?(args: readonly string[]): boolean;
  changesShell?: true;
  judgesItself?: true;
}
