import type { Node } from "../parse/tree.js";
import type { Streams } from "../shell/io.js";
import type { Line, Shell } from "../shell/shell.js";
import type { Place } from "../state.js";

export interface Invocation {
  shell: Shell;
  streams: Streams;
  execute(shell: Shell, node: Node, streams: Streams): Promise<number>;
}

/** A built-in with its arguments read. Both passes work from this, and never from the words. */
export interface BuiltInCommand {
  run(invocation: Invocation): number | Promise<number>;
  /** Does to the check pass's shell what `run` will do to the real one. */
  preview?(place: Place): void;
  /** The argv for the policy, where that is not the one typed. Undefined if there is nothing to judge. */
  judgedAs?(place: Place): readonly string[] | undefined;
  /** Whether it reaches as far as the program of its name, and must be judged as that. */
  isLikeProgram?(line: Partial<Pick<Line, "job" | "jobs">>): boolean;
  /** The variables that it may change. */
  assigns?: readonly string[];
  /** It acts on variables as such, so an assignment before it would have an effect that depends on bash's version. */
  declares?: true;
  /** Its arguments name no file and no program. */
  isInert?: boolean;
  readsInput?: true;
  /** It starts programs, which get the shell's variables and are judged one by one. */
  startsPrograms?: true;
  /** The commands that it runs in this shell: their text, or the file that holds them. */
  script?: { text: string } | { file: string };
}

/**
 * Reads a built-in's arguments, which in the check pass may hold `UNKNOWN`, and refuses an unsupported form.
 * Undefined where the program of the same name runs instead, and gives bash's answer too.
 */
export type BuiltIn = (args: readonly string[]) => BuiltInCommand | undefined;
