import { objectOf, shape } from "../core/shape.js";
import { TEXT } from "../core/validate.js";

export interface SandboxLimits {
  /** The memory that each process may write to. With `cgroup`, also the total. Unset: no bound. */
  memoryBytes?: number | undefined;
  /** Processes and threads at one time, in the whole sandbox. Root needs `cgroup` for it. Unset: no bound. */
  processes?: number | undefined;
  /** What /tmp, /dev/shm and the private HOME hold together. They are kept in memory. Unset: 4 GiB. */
  scratchBytes?: number | undefined;
  /** The folder of an existing cgroup, which every process inside joins. */
  cgroup?: string | undefined;
}

export const DEFAULT_SCRATCH_BYTES = 4 * 2 ** 30;

const AMOUNT = shape<number>(
  "a whole number above 0",
  (value) => Number.isSafeInteger(value) && (value as number) > 0,
);

export const LIMITS = objectOf<SandboxLimits>({
  memoryBytes: AMOUNT,
  processes: AMOUNT,
  scratchBytes: AMOUNT,
  cgroup: TEXT,
});
