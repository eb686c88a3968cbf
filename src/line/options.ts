import { type Fields, FLAG, objectOf } from "../core/shape.js";
import type { Limits, Stdin } from "../core/types.js";
import { CALLBACK, RUN_FIELDS } from "../core/validate.js";
import { type Decision, POLICY, type Policy } from "../policy/internal.js";
import type { Approve, Subject } from "./approval.js";

export type { Subject };

export interface RunOptions extends Limits {
  /** Unset: read-only inside `cwd`. */
  policy?: Policy | undefined;
  /** Unset: the host's current folder. */
  cwd?: string | undefined;
  /** Shared by the line's commands, as in bash. Unset: they read end-of-file at once. */
  stdin?: Stdin | undefined;
  /** Asked about a refusal that a person may lift. The timeout does not run meanwhile. Unset: it stands. */
  approve?: Approve | undefined;
  /** Sees every verdict. If it throws, the line is stopped and the call rejects. */
  onDecision?: ((decision: Decision, subject: Subject) => unknown) | undefined;
  /** @internal Joins stderr to stdout, in the order written. */
  transcript?: boolean | undefined;
}

export const LINE_FIELDS: Fields<RunOptions> = {
  ...RUN_FIELDS,
  policy: POLICY,
  approve: CALLBACK,
  onDecision: CALLBACK,
  transcript: FLAG,
};
export const RUN_OPTIONS = objectOf(LINE_FIELDS);

/** Like a spread, but an undefined option leaves the default in place. */
export const withDefaults = <Options extends object>(defaults: Options, options: Options): Options => ({
  ...defaults,
  ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)),
});

/** For a model that has to write lines. */
export const SYNTAX_SUMMARY = [
  "Supported: quotes, pipes, && || ;, redirects, heredocs, globs, braces, variables, $(...), $((...)), <(...), for, while, if, case, [[ ]], functions, source, eval, time, cd, xargs.",
  "Background jobs: cmd &, $!, jobs, wait, kill. Their output comes with a later result.",
  "Not supported: arrays, trap, exec, declare, shopt.",
].join("\n");
