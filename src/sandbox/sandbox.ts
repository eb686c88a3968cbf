// A sandbox is one helper process that runs calls under a policy, and an enforcer that confines the helper.
//   plan.ts     what the policy lets it touch: files, network, limits
//   walls/      bubblewrap's enforcement of that plan, and landlock/ is Landlock's
//   network/    the proxy and the published ports
//   host/       starts and watches the helper, and does what it may not; helper/ is the other side
//   protocol/   what the two say to each other
import { resolve } from "node:path";

import type { Encoding, SpawnOptions, SpawnResult } from "../core/types.js";
import { validate, validateSpawn } from "../core/validate.js";
import type { RunOptions } from "../line/options.js";
import { type Runner, runOnce, type Session, sessionOn } from "../line/session.js";
import { definePolicy, type Policy, realPath, type SpawnExtras } from "../policy/internal.js";
import { asSandboxError, SandboxError } from "./errors.js";
import { helperCommand } from "./helper-command.js";
import { Bubblewrap } from "./host/bubblewrap.js";
import type { Enforcer } from "./host/enforcer.js";
import { Landlock } from "./host/landlock.js";
import { Supervisor } from "./host/supervisor.js";
import { whyNotLandlock } from "./landlock/rules.js";
import { SANDBOX_OPTIONS, type SandboxOptions } from "./options.js";

/** Starts a sandbox in which the kernel enforces the policy. If it cannot, it throws. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  validate(options, SANDBOX_OPTIONS);
  const { policy = definePolicy(), ...rest } = options;
  // A bundle with no helper fails here, and so is not taken for a failure of bubblewrap.
  helperCommand();
  try {
    return new Sandbox(policy, await started(await Bubblewrap.open(policy, rest)));
  } catch (error) {
    const failure = asSandboxError(error);
    const needsBubblewrap = Object.values(rest.limits ?? {}).some(Boolean);
    if (!(failure instanceof SandboxError) || needsBubblewrap || whyNotLandlock(policy)) throw failure;
    return new Sandbox(policy, await started(new Landlock(policy, rest)));
  }
}

async function started(enforcer: Enforcer): Promise<Supervisor> {
  const supervisor = new Supervisor(enforcer);
  try {
    await supervisor.start();
    return supervisor;
  } catch (error) {
    await supervisor.close();
    throw error;
  }
}

export class Sandbox implements AsyncDisposable {
  readonly policy: Policy;
  /** `"landlock"` only where bubblewrap cannot run. */
  readonly enforcer: "bubblewrap" | "landlock";
  readonly #supervisor: Supervisor;

  /** @internal */
  constructor(policy: Policy, supervisor: Supervisor) {
    this.policy = policy;
    this.enforcer = supervisor.enforcer.name;
    this.#supervisor = supervisor;
  }

  /** As `policy.spawn`. */
  spawn<As extends Encoding = "utf8">(options: SpawnOptions<As>): Promise<SpawnResult<NoInfer<As>>> {
    return this.spawnWith(options, {});
  }

  /** @internal */
  async spawnWith<As extends Encoding = "utf8">(
    options: SpawnOptions<As>,
    { mergeStreams, learned }: SpawnExtras,
  ): Promise<SpawnResult<As>> {
    validateSpawn(options, { allowPath: true });
    const { cwd } = options;
    return (await this.#supervisor.perform(
      { kind: "spawn", mergeStreams, learned: learned && { ...learned, options: [...learned.options] } },
      // The links that lead to the folder may not be there inside.
      { ...options, cwd: cwd === undefined ? process.cwd() : (realPath(cwd) ?? resolve(cwd)) },
    )) as SpawnResult<As>;
  }

  /** As `safeRun`. */
  async run(line: string, options: RunOptions = {}): Promise<SpawnResult> {
    return runOnce(this.#runLine, line, this.#withOwnPolicy(options));
  }

  /** As `createSession`. Its folder, variables and functions outlive the helper. */
  createSession(options: RunOptions = {}): Session {
    return sessionOn(this.#runLine, this.#withOwnPolicy(options));
  }

  /** Ends everything inside, daemons included. Pending calls fail. */
  close(): Promise<void> {
    return this.#supervisor.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  readonly #runLine: Runner = async (line, options, state) =>
    this.#supervisor.runLine(line, this.#withOwnPolicy(options), state);

  #withOwnPolicy<Options extends { policy?: Policy | undefined }>(
    options: Options,
  ): Options & { policy: Policy } {
    const { policy = this.policy } = options;
    if (policy !== this.policy && !Bun.deepEquals(policy?.config, this.policy.config)) {
      throw new TypeError('Option "policy" must be the one that the sandbox was made with');
    }
    return { ...options, policy: this.policy };
  }
}
