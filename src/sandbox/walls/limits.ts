// Enforces a plan's bounds on memory and processes. The ground bounds scratch space.
import { existsSync, readFileSync, writeFileSync } from "node:fs";

import type { Policy } from "../../policy/internal.js";
import { SandboxError } from "../errors.js";
import type { SandboxLimits } from "../limits.js";
import { findTool } from "./ground.js";

/** The helper lives under the same limits, and Bun needs this much. */
const LEAST = { memoryBytes: 128 * 2 ** 20, processes: 16 };

/** Bun sets 1 GiB aside for compiled code. Under a lower bound it would run slowly, and the helper not at all. */
export const limitVariables = ({ memoryBytes }: SandboxLimits): Record<string, string> =>
  memoryBytes ? { BUN_JSC_jitMemoryReservationSize: String(Math.min(memoryBytes / 8, 2 ** 27) >>> 0) } : {};

/** The kernel exempts the machine's root from RLIMIT_NPROC, but not the root of an ordinary user's container. */
const isRealRoot = (): boolean =>
  process.getuid!() === 0 && /^\s*0\s+0\s/.test(readFileSync("/proc/self/uid_map", "latin1"));

/** Sets up the cgroup, if there is one, and gives the words to put before a command for the rest. */
export function enforceLimits(limits: SandboxLimits, policy: Policy): string[] {
  const { memoryBytes, processes, cgroup } = limits;
  for (const name of ["memoryBytes", "processes"] as const) {
    if ((limits[name] ?? Infinity) >= LEAST[name]) continue;
    throw new SandboxError(
      `limits.${name} must be at least ${LEAST[name]}, which the sandbox's helper needs`,
    );
  }
  if (cgroup !== undefined && !existsSync(`${cgroup}/cgroup.procs`)) {
    throw new SandboxError(`limits.cgroup must be the folder of a cgroup, and ${cgroup} is not one`);
  }
  if (processes && isRealRoot() && !existsSync(`${cgroup}/pids.max`)) {
    throw new SandboxError(
      "limits.processes cannot be enforced for root by an rlimit; give limits.cgroup, with the pids controller, or run as another user",
    );
  }
  if (cgroup && processes) lower(`${cgroup}/pids.max`, processes);
  if (cgroup && memoryBytes) {
    for (const name of ["max", "limit_in_bytes"]) lower(`${cgroup}/memory.${name}`, memoryBytes);
  }

  // RLIMIT_AS would count what runtimes such as Node only reserve.
  const rlimits = [memoryBytes && `--data=${memoryBytes}`, processes && `--nproc=${processes}`];
  const given = rlimits.filter((word) => typeof word === "string");
  return given.length > 0 ? [findTool("prlimit", policy), ...given, "--"] : [];
}

/** A cgroup has only the files of its own controllers, and a bound that the caller has set is never raised. */
function lower(file: string, bound: number): void {
  if (!existsSync(file) || Number(readFileSync(file, "latin1")) <= bound) return;
  try {
    writeFileSync(file, String(bound));
  } catch (error) {
    throw new SandboxError(`Cannot set ${file}: ${(error as Error).message}`);
  }
}
