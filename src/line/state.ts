import { fits, FLAG, listOf, objectOf, required, shape, STRING } from "../core/shape.js";
import type { Env } from "../core/types.js";
import type { Policy } from "../policy/internal.js";
import { checkVariable } from "./names.js";
import { withinLimit } from "./refusals.js";

interface Variable {
  value?: string | undefined;
  isExported: boolean;
}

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
  /** The last line ended with `exit`. */
  hasExited: boolean;
}

const VARIABLE = objectOf<Variable>({ value: STRING, isExported: required(FLAG) });

const WHOLE = required(shape<number>("a whole number", Number.isInteger));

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
  hasExited: required(FLAG),
});

/** Above every process id, so that a signal for `$$` can reach no process, least of all the host. */
let lastId = 2 ** 22 + Math.floor(Math.random() * 2 ** 30);

export function stateAt(cwd: string): State {
  const state: State = {
    id: ++lastId,
    hasJobs: false,
    cwd,
    logicalCwd: cwd,
    status: 0,
    variables: [],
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
  /** These two are undefined in the check pass, once they depend on what is not known yet. */
  cwd: string | undefined;
  logicalCwd: string | undefined;
}

export function variablesOf(policy: Policy, state: State): Variables {
  // Most checks never need it.
  let environment: Env | undefined;
  return new Variables(() => (environment ??= policy.environment()), state.variables);
}

export class Variables {
  readonly #environment: () => Env;
  readonly own: Map<string, Variable>;
  #characters = 0;

  constructor(environment: () => Env, own: Iterable<[string, Variable]>) {
    this.#environment = environment;
    this.own = new Map(own);
    for (const { value = "" } of this.own.values()) this.#characters += value.length;
  }

  copy(): Variables {
    return new Variables(this.#environment, this.own);
  }

  get(name: string): string | undefined {
    return this.own.has(name) ? this.own.get(name)!.value : this.#inherited(name);
  }

  set(
    name: string,
    value: string | undefined,
    isExported = this.own.get(name)?.isExported ?? this.#inherited(name) !== undefined,
  ): void {
    const characters = this.#characters + (value?.length ?? 0) - (this.own.get(name)?.value?.length ?? 0);
    withinLimit("characters in variables", characters);
    if (!this.own.has(name)) withinLimit("variables", this.own.size + 1);
    this.own.set(checkVariable(name), { value, isExported });
    this.#characters = characters;
  }

  /** How a command's environment would differ from the policy's. */
  get changes(): Env {
    const changes: Record<string, string | undefined> = Object.create(null);
    for (const [name, variable] of this.own) {
      if (name === "PWD" || name === "OLDPWD") continue;
      const value = variable.isExported ? variable.value : undefined;
      // Losing a variable gives a command no new power, unless the loss changes where programs are found.
      if (value !== this.#inherited(name) && (value !== undefined || name === "PATH")) changes[name] = value;
    }
    return changes;
  }

  /** The folders of a PATH that lines have changed. */
  get searchPath(): string[] | undefined {
    const path = this.get("PATH");
    return path === this.#inherited("PATH") ? undefined : (path ?? "").split(":");
  }

  get exported(): Env {
    const env = { ...this.#environment() };
    for (const [name, { value, isExported }] of this.own) {
      if (isExported && value !== undefined) env[name] = value;
      else if (name in env) delete env[name];
    }
    return env;
  }

  locale(category: "LC_CTYPE" | "LC_COLLATE"): string {
    return this.get("LC_ALL") || this.get(category) || this.get("LANG") || "C";
  }

  #inherited(name: string): string | undefined {
    const environment = this.#environment();
    return Object.hasOwn(environment, name) ? environment[name] : undefined;
  }
}
