import { fits, FLAG, listOf, objectOf, required, shape, STRING } from "../core/shape.js";
import type { Env } from "../core/types.js";
import type { Policy } from "../policy/internal.js";
import type { Parser } from "./parse/index.js";
import type { Node } from "./parse/tree.js";
import { withinLimit } from "./refusals.js";
import { BLANKS, type Variable, Variables } from "./variables.js";

export interface Definition {
  /** The whole definition, as it was typed. */
  text: string;
  /** The sourced file that it comes from. */
  file?: string | undefined;
  body?: Node;
}

export type Functions = ReadonlyMap<string, Definition>;

/** What lasts from one line of a session to the next. It is plain data, so it can cross into a sandbox. */
export interface State {
  /** Names the session to the process that holds its jobs, and is its `$$`. */
  id: number;
  /** That process has jobs for it, or news of some. */
  hasJobs: boolean;
  /** Resolved. */
  cwd: string;
  /** The folder as `cd` was given it, links and all. */
  logicalCwd: string;
  status: number;
  /** What lines have set or unset, over the policy's environment. */
  variables: [name: string, variable: Variable][];
  functions: { name: string; text: string; file?: string | undefined }[];
  /** `$1` and on. */
  parameters: readonly string[];
  /** `$!` */
  lastJob?: number | undefined;
  pipeStatus: readonly number[];
  /** `BASH_REMATCH`, or null where bash's would depend on its C library. */
  matches: readonly string[] | null;
  /** The latest jobs that have ended, for `wait`. */
  endedJobs: { pid: number; status: number }[];
  /** The last line ended with `exit`. */
  hasExited: boolean;
}

const VARIABLE = objectOf<Omit<Variable, "local">>({
  value: STRING,
  isExported: required(FLAG),
  isApproved: FLAG,
});

const INTEGER = shape<number>("a whole number", Number.isInteger);
const WHOLE = required(INTEGER);

export const STATE = objectOf<State>({
  id: WHOLE,
  hasJobs: required(FLAG),
  cwd: required(STRING),
  logicalCwd: required(STRING),
  status: WHOLE,
  variables: required(
    listOf(
      shape("a variable", (pair) => Array.isArray(pair) && fits(pair[0], STRING) && fits(pair[1], VARIABLE)),
    ),
  ),
  functions: required(
    listOf(
      objectOf<State["functions"][number]>({ name: required(STRING), text: required(STRING), file: STRING }),
    ),
  ),
  parameters: required(listOf(STRING)),
  lastJob: INTEGER,
  pipeStatus: required(listOf(INTEGER)),
  matches: required(
    shape("a list of text, or null", (value) => value === null || fits(value, listOf(STRING))),
  ),
  endedJobs: required(listOf(objectOf<State["endedJobs"][number]>({ pid: WHOLE, status: WHOLE }))),
  hasExited: required(FLAG),
});

/** Above every process id, so that a signal for `$$` can reach no process, least of all the host. */
let lastId = 2 ** 30 + Math.floor(Math.random() * 2 ** 29);

export function stateAt(cwd: string): State {
  const state: State = {
    id: ++lastId,
    hasJobs: false,
    cwd,
    logicalCwd: cwd,
    status: 0,
    variables: [["IFS", { value: BLANKS, isExported: false }]],
    pipeStatus: [],
    matches: [],
    functions: [],
    parameters: [],
    endedJobs: [],
    hasExited: false,
  };
  moveTo(state, cwd);
  return state;
}

export function moveTo(state: State, cwd: string): void {
  state.cwd = state.logicalCwd = cwd;
  state.variables.push(["PWD", { value: cwd, isExported: true }], ["OLDPWD", { isExported: true }]);
}

/** What the check pass and a running shell both have, so that a built-in is written once for the two. */
export interface Place {
  variables: Variables;
  functions: Functions;
  /** `$1` and on. In the check pass, one `UNKNOWN` stands for any number of them. */
  parameters: readonly string[];
  /** These two are undefined in the check pass, once they depend on what is not known yet. */
  cwd: string | undefined;
  logicalCwd: string | undefined;
}

export function variablesOf(policy: Policy, state: State): Variables {
  // Most checks never need it.
  let environment: Env | undefined;
  return new Variables(() => (environment ??= policy.environment()), state.variables);
}

export const functionsOf = ({ functions }: State): Functions =>
  new Map(functions.map(({ name, ...definition }) => [name, definition]));

export function withFunction(functions: Functions, name: string, definition: Definition): Functions {
  const more = new Map(functions).set(name, definition);
  withinLimit("functions", more.size);
  withinLimit(
    "characters in functions",
    more.values().reduce((sum, { text }) => sum + text.length, 0),
  );
  return more;
}

/** A function from an earlier line is parsed again, since this line's policy may deny other operators. */
export function bodyOf({ body, text }: Definition, parser: Parser): Node {
  const node = body ? undefined : parser.parse(text, true);
  return body ?? (node!.type === "function" ? node!.body : node!);
}
