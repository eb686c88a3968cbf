// The kernel behind the defaults. A catalogue can be wrong about a program, and a check races with the files, so the
// tool and the command run under Landlock wherever that takes nothing away from what their policy allows.
import { Policy, statOf } from "../policy/internal.js";
import { hasHelper } from "./helper-command.js";
import type { Supervisor } from "./host/supervisor.js";
import { confineTo } from "./landlock/confine.js";
import { rulesetFor, settingsFilesFor, whyNotLandlock } from "./landlock/rules.js";
import { makeScratch } from "./landlock/scratch.js";
import { planFor } from "./plan.js";

/** Undefined if Landlock stands behind this policy by default. */
export function whyCheckAlone(policy: Policy): string | undefined {
  if (!hasHelper()) return "this bundle lacks the sandbox's helper";
  // A rule can only name what exists.
  return (
    whyNotLandlock(policy) ?? (policy.config.roots.every(statOf) ? undefined : "a root does not exist yet")
  );
}

/**
 * Confines this process for good, if Landlock applies, and gives the policy to run under. It is for a program's own
 * main thread, never a library's.
 */
export function confineSelf(policy: Policy): Policy {
  if (whyCheckAlone(policy)) return policy;
  const scratch = makeScratch(policy);
  const rules = rulesetFor(planFor(policy), settingsFilesFor(policy), scratch);
  // Commands may open the streams that they were given again, by names such as /dev/stdout.
  const streams = (...fds: number[]): string[] =>
    fds.map((fd) => `/proc/self/fd/${fd}`).filter((path) => !statOf(path)?.isDirectory());
  confineTo({
    ...rules,
    readable: [...rules.readable, ...streams(0)],
    writable: [...rules.writable, ...streams(1, 2)],
  });
  return new Policy(policy.config, { ...policy.surroundings, temporaryFolder: scratch });
}

/** Runs lines under Landlock, in a helper that is there only while it is needed. */
export function backstopFor(policy: Policy): Pick<Supervisor, "runLine" | "close"> {
  const { Landlock } = require("./host/landlock.js") as typeof import("./host/landlock.js");
  const { Supervisor } = require("./host/supervisor.js") as typeof import("./host/supervisor.js");
  return new Supervisor(new Landlock(policy, { isBackstop: true }));
}
