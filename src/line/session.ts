import { resolve } from "node:path";

import type { SpawnResult } from "../core/types.js";
import { validate } from "../core/validate.js";
import { definePolicy, type Policy, realPath } from "../policy/internal.js";
import { RUN_OPTIONS, type RunOptions, withDefaults } from "./options.js";
import { type State, stateAt } from "./state.js";

export interface Session {
  /** Runs a line once the earlier ones have ended. Its options override the session's. */
  run(line: string, options?: RunOptions): Promise<SpawnResult>;
  readonly cwd: string;
}

/** Runs a line from `state`, and leaves there what the next line should start from. */
export type Runner = (
  line: string,
  options: RunOptions & { policy: Policy },
  state: State,
) => Promise<SpawnResult>;

export function sessionOn(runner: Runner, options: RunOptions): Session {
  validate(options, RUN_OPTIONS);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }), ...defaults } = options;
  const state = stateAt(realPath(cwd) ?? resolve(cwd));
  let last: Promise<unknown> | undefined;
  return {
    get cwd() {
      return state.logicalCwd;
    },
    async run(line, overrides = {}) {
      if (typeof line !== "string") throw new TypeError("The line must be a string");
      validate(overrides, RUN_OPTIONS);
      const merged = withDefaults({ ...defaults, policy }, overrides as typeof defaults & { policy: Policy });
      const start = (): Promise<SpawnResult> => {
        if (overrides.cwd !== undefined) {
          const moved = stateAt(realPath(resolve(state.logicalCwd, overrides.cwd)) ?? overrides.cwd);
          Object.assign(state, moved, { variables: [...state.variables, ...moved.variables] });
        }
        return runner(line, merged, state);
      };
      return (last = last ? last.then(start, start) : start());
    },
  };
}
