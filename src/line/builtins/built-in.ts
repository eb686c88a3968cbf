import type { Streams } from "../shell/io.js";
import type { Shell } from "../shell/shell.js";
import type { Place } from "../state.js";

export interface Invocation {
  shell: Shell;
  streams: Streams;
  /** An `IFS=...` that stands before the command. */
  separators: string | undefined;
}

/** A built-in with its arguments read. Both passes work from this, and never from the words. */
export interface BuiltInCommand {
  run(invocation: Invocation): number | Promise<number>;
  /** Does to the check pass's shell what `run` will do to the real one. */
  preview?(place: Place): void;
  /** The argv for the policy, where that is not the one typed. Undefined if there is nothing to judge. */
  judgedAs?(place: Place): readonly string[] | undefined;
  changesShell?: true;
  readsInput?: true;
  /** It starts programs, which get the shell's variables and are judged one by one. */
  startsPrograms?: true;
}

/**
 * Reads a built-in's arguments, which in the check pass may hold `UNKNOWN`, and refuses an unsupported form.
 * Undefined where the program of the same name runs instead, and gives bash's answer too.
 */
export type BuiltIn = (args: readonly string[]) => BuiltInCommand | undefined;
