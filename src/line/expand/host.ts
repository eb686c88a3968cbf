import type { Parser } from "../parse/index.js";
import type { Node, Word } from "../parse/tree.js";
import type { Variables } from "../variables.js";
import type { Emit } from "./fields.js";
import type { Eventually, Steps } from "./steps.js";

/** All that expansion needs from a shell. The check pass and the interpreter each provide it. */
export interface ExpansionHost {
  /** Nothing has run yet. A value may be `UNKNOWN`, so nothing is computed from one. */
  readonly isPreview: boolean;
  readonly variables: Variables;
  readonly parser: Parser;
  /** `set -u` is on. */
  readonly rejectsUnset: boolean;
  /** The value of a variable, or of a parameter such as `?`. */
  lookUp(name: string): string | undefined;
  /** The values of `@`, or of a name such as `PIPESTATUS[@]`. */
  list(name: string): readonly string[];
  substituteCommand(body: Node): Eventually<string>;
  /** Gives the name under which its output can be read. */
  substituteProcess(body: Node): string;
  glob(pattern: string): Eventually<readonly string[]>;
  /** Called during long work, so that it can be stopped and does not starve the host. */
  pause(): Eventually<void>;
}

/** What `${name...}` and `$((...))` need in order to expand the words inside them. */
export interface WordExpander {
  readonly host: ExpansionHost;
  /** As one string. */
  text(word: Word): Steps<string>;
  /** The same, for a word of only text and plain variables. Undefined for any other. */
  textAtOnce(word: Word): string | undefined;
  /** As a glob, in which what was quoted is escaped. */
  pattern(word: Word): Steps<string>;
  expand(word: Word, emit: Emit): Steps<void>;
  /** Empty for a variable that is unset. */
  valueOf(name: string): string;
}

/** An unset variable under `set -u`, or `${name?}`. It ends the shell or subshell. */
export class ExpansionError extends Error {}
