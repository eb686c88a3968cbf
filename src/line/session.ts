import { resolve } from "node:path";

import type { SpawnResult } from "../core/types.js";
import { validate } from "../core/validate.js";
import { definePolicy, type Policy, realPath } from "../policy/internal.js";
import { type Approve, type KeyedQuestion, remembering } from "./approval.js";
import { RUN_OPTIONS, type RunOptions, withDefaults } from "./options.js";
import { type State, stateAt } from "./state.js";

export interface Session {
  /** Runs a line once the earlier ones have ended. Its options override the session's. */
  run(line: string, options?: RunOptions): Promise<SpawnResult>;
  readonly cwd: string;
  /** Whether the last line ended with `exit`. The session can still be used. */
  readonly hasExited: boolean;
}

/** The options of one line, once the session has filled them in. */
export interface LineOptions extends Omit<RunOptions, "approve"> {
  policy: Policy;
  approve?: Approve<KeyedQuestion> | undefined;
  /** Open descriptors in the place of `stdin` and the two captures, by position. */
  descriptors?: readonly (number | undefined)[] | undefined;
}

/** Runs a line from `state`, and leaves there what the next line should start from. */
export type Runner = (line: string, options: LineOptions, state: State) => Promise<SpawnResult>;

export function sessionOn(runner: Runner, options: RunOptions): Session {
  validate(options, RUN_OPTIONS);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }), ...defaults } = options;
  const state = stateAt(realPath(cwd) ?? resolve(cwd));
  const always = new Set<string>();
  let queue: Promise<unknown> | undefined;
  return {
    get cwd() {
      return state.logicalCwd;
    },
    get hasExited() {
      return state.hasExited;
    },
    async run(line, overrides = {}) {
      if (typeof line !== "string") throw new TypeError("The line must be a string");
      validate(overrides, RUN_OPTIONS);
      const merged = withDefaults({ ...defaults, policy }, overrides as typeof defaults & { policy: Policy });
      const start = (): Promise<SpawnResult> => {
        merged.signal?.throwIfAborted();
        if (overrides.cwd !== undefined) {
          const moved = stateAt(realPath(resolve(state.logicalCwd, overrides.cwd)) ?? overrides.cwd);
          Object.assign(state, moved, { variables: [...state.variables, ...moved.variables] });
        }
        return runner(line, { ...merged, approve: remembering(always, merged.approve) }, state);
      };
      const result = queue ? turnAfter(queue, merged.signal).then(start) : start();
      queue = Promise.allSettled([queue, result]).then(() => {});
      return result;
    },
  };
}

/** Rejects as soon as `signal` is aborted, without waiting for the lines ahead. */
function turnAfter(queue: Promise<unknown>, signal: AbortSignal | undefined): Promise<unknown> {
  if (!signal) return queue;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    void queue.then(resolve).finally(() => signal.removeEventListener("abort", abort));
  });
}
