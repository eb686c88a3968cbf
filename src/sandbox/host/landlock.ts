// Landlock as the enforcer. The helper is an ordinary child, which confines itself before it takes a task.
import { readFileSync, rmSync } from "node:fs";

import type { Subprocess } from "bun";

import { GRACE_MS, signalGroup } from "../../core/group.js";
import { start } from "../../core/launch.js";
import { after } from "../../core/timers.js";
import { Policy, statOf } from "../../policy/internal.js";
import type { BunCommand } from "../helper-command.js";
import { makeScratch, rulesetFor, settingsFilesFor } from "../landlock/rules.js";
import { type Plan, planFor, type PlanOptions } from "../plan.js";
import type { Confined, Enforcer } from "./enforcer.js";

export interface LandlockOptions extends Pick<PlanOptions, "readOnly"> {
  /** Landlock only backs the check up. The check allows what it would unconfined, and so does a person's yes. */
  isBackstop?: boolean;
}

export class Landlock implements Enforcer {
  readonly name = "landlock";
  readonly policy: Policy;
  plan: Plan;
  readonly widen: Enforcer["widen"];
  readonly #walled: Policy;
  readonly #options: LandlockOptions;

  /** `walled` is the policy whose plan is enforced. */
  constructor(policy: Policy, options: LandlockOptions, walled = policy) {
    [this.#walled, this.#options] = [walled, options];
    this.plan = planFor(walled, options);
    const confinement = { readable: this.plan.files.readOnly, scratch: [], hasOwnLoopback: false };
    this.policy = options.isBackstop
      ? policy
      : new Policy(policy.config, { ...policy.surroundings, confinement });
    this.widen = options.isBackstop ? undefined : async (wider) => new Landlock(policy, options, wider);
  }

  confine({ argv, env }: BunCommand, stdio: readonly (number | "pipe")[]): Confined {
    const { policy, plan } = this;
    const settings = settingsFilesFor(policy);
    // A rule holds for a file and not for its name, and git saves its config as a new file.
    const watched = [...plan.files.workspace, ...settings];
    const fingerprint = (): string =>
      JSON.stringify(policy.environment()) + watched.map((path) => identityOf(path)).join();
    const first = fingerprint();

    const child = start({ program: argv[0]!, argv, cwd: "/", env }, stdio);
    child.unref();
    const scratch = makeScratch();
    const { config, surroundings } = policy;
    return {
      child,
      setup: {
        config,
        surroundings,
        env: { ...policy.environment(), ...(scratch && { TMPDIR: scratch }) },
        reach: this.#options.isBackstop ? "unconfined" : "landlock",
        ruleset: rulesetFor(plan, settings, scratch),
      },
      guard: (_, options, run) => run(options),
      isStale: () => {
        if (fingerprint() === first) return false;
        this.plan = planFor(this.#walled, this.#options);
        return true;
      },
      async end() {
        await endHelper(child);
        // One that was killed has not removed it.
        if (scratch) rmSync(scratch, { recursive: true, force: true });
      },
    };
  }

  async close(): Promise<void> {}
}

/** A folder's time changes with its entries, which no rule depends on. */
function identityOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.isFile() ? stats.mtimeMs : stats.birthtimeMs}` : "";
}

/** Once its sockets are closed, a helper ends its commands and exits. One that does not is ended with them. */
async function endHelper(child: Subprocess): Promise<void> {
  const timer = after(4 * GRACE_MS, () => {
    const children = statOf(`/proc/${child.pid}/task/${child.pid}/children`)
      ? readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8")
      : "";
    for (const leader of children.match(/\d+/g) ?? []) signalGroup(Number(leader), "SIGKILL");
    child.kill("SIGKILL");
  });
  child.ref();
  await child.exited;
  timer.close();
}
