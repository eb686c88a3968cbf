import { objectOf, shape } from "../core/shape.js";
import type { Encoding, SpawnOptions, SpawnResult } from "../core/types.js";
import { TEXT, validate } from "../core/validate.js";
import type { PolicyConfig } from "./config/config.js";
import { type Decision, refusal } from "./decision.js";
import { checkExamples } from "./examples.js";
import { judge } from "./judge/judge.js";
import { Permissions, type Surroundings } from "./permissions.js";
import { spawnJudged } from "./spawn.js";

export const POLICY = shape<Policy>(
  "a policy from definePolicy or loadPolicy",
  (value) => value instanceof Policy,
);
const CHECK_OPTIONS = objectOf<{ cwd?: string }>({ cwd: TEXT });

/** With no config: read-only, inside the current folder. */
export function definePolicy(config: PolicyConfig = {}): Policy {
  return new Policy(config);
}

/** It cannot be changed once it is made. */
export class Policy extends Permissions {
  /** @internal */
  constructor(config: PolicyConfig, surroundings?: Surroundings) {
    super(config, surroundings);
    if (this.config.programs) checkExamples(this.config.programs);
  }

  /** Judges an argv. It starts nothing. */
  check(argv: readonly string[], options: { cwd?: string | undefined } = {}): Decision {
    validate(options, CHECK_OPTIONS);
    if (!Array.isArray(argv) || argv.findIndex((word) => typeof word !== "string") >= 0) {
      throw new TypeError("The argv must be an array of strings");
    }
    if (!argv[0]) return refusal("command", "", "is not the name of a program");
    const broken = argv.find((word) => word.includes("\0"));
    if (broken !== undefined) return refusal("value", broken, "holds a NUL, which no argument can");
    return judge(this, argv, { cwd: options.cwd ?? process.cwd() }).decision;
  }

  /** Like `safeSpawn`, with the policy's environment. A refusal is a `PolicyError`. */
  spawn<As extends Encoding = "utf8">(options: SpawnOptions<As>): Promise<SpawnResult<NoInfer<As>>> {
    return spawnJudged(this, options);
  }
}
