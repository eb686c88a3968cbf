// Landlock as the enforcer. The helper is an ordinary child, which confines itself before it takes a task.
import type { Subprocess } from "bun";

import { GRACE_MS } from "../../core/group.js";
import { start } from "../../core/launch.js";
import { after } from "../../core/timers.js";
import { Policy, statOf } from "../../policy/internal.js";
import type { BunCommand } from "../helper-command.js";
import { rulesetFor, settingsFilesFor } from "../landlock/rules.js";
import { makeScratch, removeScratch } from "../landlock/scratch.js";
import { type Plan, planFor, type PlanOptions } from "../plan.js";
import type { Confined, Enforcer } from "./enforcer.js";

export interface LandlockOptions extends Pick<PlanOptions, "readOnly"> {
  /**
   * Landlock only backs the check up. The check allows what it would unconfined, and so does a person's yes. The
   * helper follows the host's variables and folders, and ends when it is idle.
   */
  isBackstop?: boolean;
  /** For an approved command: the policy whose plan is enforced, and the sandbox's scratch folder. */
  wider?: { policy: Policy; scratch: string | undefined };
}

export class Landlock implements Enforcer {
  readonly name = "landlock";
  readonly endsWhenIdle: boolean;
  readonly policy: Policy;
  plan: Plan;
  readonly widen: Enforcer["widen"];
  readonly #options: LandlockOptions;
  /** A sandbox's outlives each helper. */
  readonly #scratch: string | undefined;
  /** A sandbox keeps the variables that it began with. */
  readonly #env: Record<string, string> | undefined;
  #isUsed = false;

  constructor(policy: Policy, options: LandlockOptions) {
    const { isBackstop = false, wider } = options;
    this.#options = options;
    this.endsWhenIdle = isBackstop;
    this.policy = policy;
    this.plan = planFor(wider?.policy ?? policy, options);
    if (isBackstop) return;
    const scratch = (this.#scratch = wider ? wider.scratch : makeScratch(policy));
    this.widen = async (next) => new Landlock(this.policy, { ...options, wider: { policy: next, scratch } });
    if (wider) return;
    this.policy = new Policy(policy.config, {
      ...policy.surroundings,
      confinement: {
        readable: this.plan.files.readOnly,
        scratch: scratch ? [scratch] : [],
        hasOwnLoopback: false,
      },
      variables: scratch ? { TMPDIR: scratch } : {},
    });
    this.#env = this.policy.environment();
  }

  confine({ argv, env }: BunCommand, stdio: readonly (number | "pipe")[]): Confined {
    const { policy } = this;
    const { isBackstop } = this.#options;
    if (isBackstop && this.#isUsed && policy.config.roots.every(statOf)) this.plan = planFor(policy);
    this.#isUsed = true;
    const settings = settingsFilesFor(policy);
    // A rule holds for a file and not for its name, and git saves its config as a new file.
    const watched = [...this.plan.files.workspace, ...settings];
    const fingerprint = (): string =>
      (isBackstop ? JSON.stringify(policy.environment()) : "") + watched.map(identityOf).join();
    const first = fingerprint();

    const child = start({ program: argv[0]!, argv, cwd: "/", env }, stdio);
    child.unref();
    const temporaryFolder = isBackstop ? makeScratch(policy) : undefined;
    return {
      child,
      setup: {
        config: policy.config,
        surroundings: { ...policy.surroundings, temporaryFolder },
        env: this.#env ?? policy.environment(),
        reach: isBackstop ? "unconfined" : "landlock",
        ruleset: rulesetFor(this.plan, settings, temporaryFolder ?? this.#scratch),
      },
      guard: (_, options, run) => run(options),
      isStale: () => fingerprint() !== first,
      end: () => endHelper(child).then(() => removeScratch(temporaryFolder)),
    };
  }

  async close(): Promise<void> {
    if (!this.#options.wider) removeScratch(this.#scratch);
  }
}

/** A folder's time changes with its entries, which no rule depends on. */
function identityOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.isFile() ? stats.mtimeMs : stats.birthtimeMs}` : "";
}

/** Its commands end with it, either way. A signal leaves the scratch folder, which it removes only if the host has gone. */
async function endHelper(child: Subprocess): Promise<void> {
  const timer = after(GRACE_MS, () => child.kill("SIGKILL"));
  child.ref();
  child.kill();
  await child.exited;
  timer.close();
}
