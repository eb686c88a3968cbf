import { createSession } from "../line/index.js";
// The kernel behind the defaults. A catalogue can be wrong about a program, and a check races with the files, so the
// tool and the command run under Landlock wherever that takes nothing away from what their policy allows.
import type { RunOptions } from "../line/options.js";
import { type Session, sessionOn } from "../line/session.js";
import { type Policy, statOf } from "../policy/internal.js";
import { hasHelper } from "./helper-command.js";
import type { Supervisor } from "./host/supervisor.js";
import { confineTo } from "./landlock/confine.js";
import { makeScratch, rulesetFor, settingsFilesFor, suitsLandlock } from "./landlock/rules.js";
import { planFor } from "./plan.js";

/** A rule can only name what exists, so a root that a command has yet to make rules Landlock out. */
export const landlockApplies = (policy: Policy): boolean =>
  suitsLandlock(policy) && hasHelper() && policy.config.roots.every(statOf);

/** Confines this process for good, if Landlock applies. It is for a program's own main thread, never a library's. */
export function confineSelf(policy: Policy): boolean {
  if (!landlockApplies(policy)) return false;
  const scratch = makeScratch();
  if (scratch) process.env["TMPDIR"] = scratch;
  const rules = rulesetFor(planFor(policy), settingsFilesFor(policy), scratch);
  // Commands may open the streams that they were given again, by names such as /dev/stdout.
  const streams = (...fds: number[]): string[] =>
    fds.map((fd) => `/proc/self/fd/${fd}`).filter((path) => !statOf(path)?.isDirectory());
  confineTo({
    ...rules,
    readable: [...rules.readable, ...streams(0)],
    writable: [...rules.writable, ...streams(1, 2)],
  });
  return true;
}

/** As `createSession`. If Landlock applies, its lines run in a helper, which is there only while it is needed. */
export function guardedSession(options: RunOptions & { policy: Policy }): Session {
  if (!landlockApplies(options.policy)) return createSession(options);
  let supervisor: Supervisor | undefined;
  const session = sessionOn(
    async (line, lineOptions, state) =>
      (supervisor ??= supervise(options.policy)).runLine(line, lineOptions, state),
    options,
  );
  const close = (): Promise<void> => session.close().then(() => supervisor?.close());
  return Object.create(session, { close: { value: close }, [Symbol.asyncDispose]: { value: close } });
}

function supervise(policy: Policy): Supervisor {
  const { Landlock } = require("./host/landlock.js") as typeof import("./host/landlock.js");
  const { Supervisor } = require("./host/supervisor.js") as typeof import("./host/supervisor.js");
  return new Supervisor(new Landlock(policy, { isBackstop: true }));
}
