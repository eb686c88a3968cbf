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
  /** Resolved. */
  cwd: string;
  /** The folder as `cd` was given it, links and all. */
  logicalCwd: string;
  status: number;
  /** What lines have set or unset, over the policy's environment. */
  variables: [name: string, variable: Variable][];
}

export const stateAt = (cwd: string): State => ({
  cwd,
  logicalCwd: cwd,
  status: 0,
  variables: [
    ["PWD", { value: cwd, isExported: true }],
    ["OLDPWD", { isExported: true }],
  ],
});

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
