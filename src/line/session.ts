import { resolve } from "node:path";

import type { SpawnResult } from "../core/types.js";
import { validate } from "../core/validate.js";
import { definePolicy, type Policy, realPath } from "../policy/internal.js";
import { type Approve, type KeyedQuestion, remembering } from "./approval.js";
import { RUN_OPTIONS, type RunOptions, withDefaults } from "./options.js";
import { moveTo, type State, stateAt } from "./state.js";

export interface Session extends AsyncDisposable {
  /** Runs a line once the earlier ones have ended. Its options override the session's. */
  run(line: string, options?: RunOptions): Promise<SpawnResult>;
  readonly cwd: string;
  /** Whether the last line ended with `exit`. The session can still be used. */
  readonly hasExited: boolean;
  /** Aborts the running line, rejects those that wait, and ends every job. */
  close(): Promise<void>;
}

/** The options of one line, once the session has filled them in. */
export interface LineOptions extends Omit<RunOptions, "approve"> {
  policy: Policy;
  approve?: Approve<KeyedQuestion> | undefined;
  /** Open descriptors in the place of `stdin` and the two captures, by position. */
  descriptors?: readonly (number | undefined)[] | undefined;
  /** No line follows, so the jobs end with this one: at once, or after the time that leftovers get. */
  endsJobs?: "now" | "leftovers" | undefined;
  /** Called if the line leaves jobs. They may call `approve` and `onDecision` until `ended`. */
  onJobs?: ((ended: Promise<void>) => void) | undefined;
}

/** Runs a line from `state`, and leaves there what the next line should start from. */
export type Runner = (line: string, options: LineOptions, state: State) => Promise<SpawnResult>;

export function sessionOn(runner: Runner, options: RunOptions): Session {
  const { state, defaults } = begin(options);
  const always = new Set<string>();
  const closing = new AbortController();
  let queue: Promise<unknown> | undefined;
  let closed: Promise<void> | undefined;

  const close = async (): Promise<void> => {
    closing.abort(new Error("The session is closed"));
    await queue;
    if (!state.hasJobs) return;
    // This fails only if their sandbox is gone, and they with it.
    await Promise.try(runner, "", { policy: defaults.policy, endsJobs: "now" }, state).catch(() => {});
  };

  return {
    get cwd() {
      return state.logicalCwd;
    },
    get hasExited() {
      return state.hasExited;
    },
    async run(line, overrides = {}) {
      checkIsText(line);
      validate(overrides, RUN_OPTIONS);
      const merged = withDefaults(defaults, overrides as typeof defaults);
      const signal = merged.signal ? AbortSignal.any([merged.signal, closing.signal]) : closing.signal;
      const start = (): Promise<SpawnResult> => {
        signal.throwIfAborted();
        if (overrides.cwd !== undefined) {
          moveTo(state, realPath(resolve(state.logicalCwd, overrides.cwd)) ?? overrides.cwd);
        }
        return runner(line, { ...merged, signal, approve: remembering(always, merged.approve) }, state);
      };
      const result = queue ? turnAfter(queue, merged.signal).then(start) : start();
      queue = Promise.allSettled([queue, result]).then(() => {});
      return result;
    },
    close: () => (closed ??= close()),
    [Symbol.asyncDispose]: () => (closed ??= close()),
  };
}

/** Runs a line with no session. */
export async function runOnce(runner: Runner, line: string, options: RunOptions): Promise<SpawnResult> {
  const { state, defaults } = begin(options);
  checkIsText(line);
  const approve = remembering(new Set(), defaults.approve);
  return runner(line, { ...defaults, approve, endsJobs: "leftovers" }, state);
}

function begin(options: RunOptions): { state: State; defaults: RunOptions & { policy: Policy } } {
  validate(options, RUN_OPTIONS);
  const { cwd = ".", policy = definePolicy({ roots: [resolve(cwd)] }), ...rest } = options;
  return { state: stateAt(realPath(cwd) ?? resolve(cwd)), defaults: { ...rest, policy } };
}

function checkIsText(line: unknown): void {
  if (typeof line !== "string") throw new TypeError("The line must be a string");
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
