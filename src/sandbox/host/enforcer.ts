import type { Subprocess } from "bun";

import type { Encoding, SpawnOptions } from "../../core/types.js";
import type { LineOptions } from "../../line/session.js";
import type { Policy } from "../../policy/internal.js";
import type { BunCommand } from "../helper-command.js";
import type { Plan } from "../plan.js";
import type { Setup, Task } from "../protocol/messages.js";
import type { Result } from "../protocol/outcome.js";

/** The options of a line, or those of a spawn. */
export type TaskOptions = Omit<LineOptions, "policy"> & Partial<SpawnOptions<Encoding>>;

/** A mechanism of the kernel that holds a helper to the plan. It outlives each helper. */
export interface Enforcer {
  readonly name: "bubblewrap" | "landlock";
  /** Unset: the helper stays, since daemons and the private network would end with it. */
  readonly endsWhenIdle?: boolean;
  /** The policy as the helper applies it, with what the sandbox adds to the roots. */
  readonly policy: Policy;
  readonly plan: Plan;
  /** Starts a helper on these descriptors. `hasJobs` tells whether it is at work between tasks. */
  confine(command: BunCommand, stdio: readonly (number | "pipe")[], hasJobs: () => boolean): Confined;
  /** For an approved command: it applies the same policy, within the walls of a wider one. Unset: within none. */
  widen?: ((wider: Policy) => Promise<Enforcer>) | undefined;
  close(): Promise<void>;
}

export interface Confined {
  child: Subprocess;
  setup: Setup;
  /** Every task goes through this. `variables` are for that task's commands alone. */
  guard(
    task: Task,
    options: TaskOptions,
    run: (options: TaskOptions, variables?: Record<string, string>) => Promise<Result>,
  ): Promise<Result>;
  /** Whether the host has changed in a way that only a new helper would follow. */
  isStale(): boolean;
  /** Settles when every process inside is gone. */
  end(): Promise<void>;
}
